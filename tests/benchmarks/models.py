"""The models that the benchmark opens. Add a line to PUBLISHED to measure another."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from support.networks import Network

PUBLISHED = {
    "MiniLM": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", 5),
    "Kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", 8),
    "Piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", 8),
}
NAMES = [*PUBLISHED, "MoE"]


@dataclass(frozen=True)
class Sample:
    name: str
    path: Path
    speedup: float
    """The target, against the faster peer."""


def sample(name, folder, moe=None):
    if name in PUBLISHED:
        repository, file, speedup = PUBLISHED[name]
        # The hub's cache holds links, and a viewer that follows one loses the suffix.
        path = folder / f"{name}.onnx"
        path.write_bytes(Path(hf_hub_download(repository, file)).read_bytes())
        return Sample(name, path, speedup)
    if moe:
        return Sample(moe.stem, moe.absolute(), 8)
    onnx.save(mixture_of_experts(), folder / "moe.onnx")
    return Sample("Generated mixture of experts", folder / "moe.onnx", 8)


def mixture_of_experts(layers=32, experts=64):
    net = Network()
    x = "x"
    for layer in range(layers):
        scope = f"/layers.{layer}"
        attended = net.attention(f"{scope}/attention", net.layer_norm(f"{scope}/ln1", x), "mask")
        x = net.op(scope, "Add", x, attended)
        normed = net.layer_norm(f"{scope}/ln2", x)
        results = [net.feed_forward(f"{scope}/moe/experts.{n}", normed) for n in range(experts)]
        for result in results:
            x = net.op(f"{scope}/moe", "Add", x, result)
    return net.finish({"x": ("batch", "tokens", 8), "mask": ("tokens", "tokens")}, x)
