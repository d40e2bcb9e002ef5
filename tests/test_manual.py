"""The manual's code runs. Each page gets the models and files that its text takes for granted."""

import copy
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import nbformat
import onnx
import onnxruntime
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import quantize_static
from support import language
from torch import nn

import graphview
from graphview import GraphView, load

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
# Signatures and excerpts. test_extending runs its own page.
NOT_RUN = {"api", "architecture", "contributing", "extending"}


def blocks_of(page):
    return re.findall(r"```python\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def minilm(name):
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), name)
    return {"view": GraphView(name)}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer3 = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU())
        self.layer4 = nn.Conv2d(4, 4, 3)
        self.head = nn.Linear(4, 5)

    def forward(self, x):
        return self.head(self.layer4(self.layer3(x)).mean((2, 3)))


def comparing():
    x = torch.rand(1, 3, 8, 8)
    torch.onnx.export(net := Net().eval(), (x,), "model.onnx", dynamo=False)
    dim = iter([{load("model.onnx").main.inputs[0].name: x.numpy() / 2}])
    quantize_static(
        "model.onnx", "model.int8.onnx", SimpleNamespace(get_next=lambda: next(dim, None))
    )
    return {"net": net, "x": x, "model": "model.onnx", "train": lambda m: m.head.bias.data.add_(1)}


def cost():
    names = minilm("model.onnx")
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    session = onnxruntime.InferenceSession("model.onnx", options)
    session.run(None, GraphView("model.onnx").run().inputs)
    shutil.move(session.end_profiling(), "onnxruntime_profile.json")
    return names


def debugging():
    inputs = dict(language.tokenizer()("the cat", return_tensors="pt"))
    names = {"ids": inputs["input_ids"], "mask": inputs["attention_mask"]}
    return [{"Net": Net}, {"view": GraphView(language.bert(), inputs=inputs), **names}]


def editing():
    text = """<ir_version: 9, opset_import: ["": 18]>
    net (float[1, 2] x) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
        ["/block/Add"] "/block/Add_output_0" = Add(x, x)
        ["/block/Relu"] "/block/Relu_output_0" = Relu("/block/Add_output_0")
        ["/block/Dropout"] dropped = Dropout("/block/Relu_output_0")
        ["/head/Gemm"] scores = Gemm(dropped, w)
        ["/head/Softmax"] y = Softmax(scores)
    }"""
    return [{"view": GraphView(onnx.parser.parse_model(text))}, minilm("model.onnx")]


def formats():
    import equinox
    import jax
    import keras
    import tensorflow as tf
    from flax import linen, nnx

    class Linen(linen.Module):
        @linen.compact
        def __call__(self, x, train):
            return linen.Dropout(0.5)(linen.Dense(2)(x), deterministic=not train)

    language.bert().config.save_pretrained("checkpoints/step-900")
    step, module, key = tf.function(lambda x: {"y": x * 2}), tf.Module(), jax.random.key(0)
    classify = tf.function(lambda x: {"y": x + 1}).get_concrete_function(tf.TensorSpec([4]))
    tf.saved_model.save(module, "exported", signatures={"classify": classify})
    return minilm("model.onnx") | {
        "keras_model": keras.Sequential([keras.Input((28, 28, 1)), keras.layers.Conv2D(2, 3)]),
        "cnn": Net(),
        "two_towers": nn.Bilinear(128, 64, 2),
        "bert": language.bert(),
        "nnx_model": nnx.Conv(1, 2, (3, 3), rngs=nnx.Rngs(0)),
        "linen_model": Linen(),
        "variables": Linen().init(key, jax.numpy.ones((1, 128)), False),
        "equinox_model": equinox.nn.Linear(128, 2, key=key),
        "step": step,
        "tf": tf,
    }


def hosts():
    nbformat.write(nbformat.v4.new_notebook(), "lesson.ipynb")
    return {}


def training():
    x, y = torch.rand(8, 3, 8, 8), torch.arange(8) % 5
    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    return {"model": model, "x": x, "y": y, "batches": [(x, y)] * 3, "optimizer": optimizer}


def words_and_images():
    language.picture().save("photo.jpg")
    text = {"model": language.gpt2(), "tokenizer": language.tokenizer()}
    views = {
        "language_view": GraphView(text["model"], processor=text["tokenizer"]),
        "image_view": GraphView(Net(), processor=language.to_tensor, inputs=language.picture()),
    }
    image = {"model": Net(), "image_processor": language.to_tensor}
    return [text, image, {**views, "photo": language.picture()}]


SETUPS = {
    "README": lambda: minilm("model.onnx") | {"model": Net()},
    "blocks": lambda: minilm("model.onnx"),
    "comparing": comparing,
    "cost": cost,
    "debugging": debugging,
    "editing": editing,
    "facts": lambda: {
        "gpt2": language.gpt2(),
        "mixtral": language.with_sinks(),
        "ids": language.ids_of("the cat"),
    },
    "figure": lambda: {"model": (model := language.llama().model), "view": GraphView(model)},
    "formats": formats,
    "gallery": dict,
    "hosts": hosts,
    "pytorch": lambda: {"model": Net(), "bert": language.bert(), "tokenizer": language.tokenizer()},
    "sharing": lambda: minilm("model.onnx"),
    "teaching": lambda: minilm("model.onnx"),
    "training": training,
    "words-and-images": words_and_images,
}


@pytest.mark.parametrize("page", sorted(page for page in PAGES.keys() - NOT_RUN if blocks_of(page)))
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    """A setup gives the names for the whole page, or a list with those for each block."""
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    modules = {each.__name__: each for each in (copy, graphview, onnx, torch, transformers)}
    names = {name: getattr(graphview, name) for name in graphview.__all__}
    names |= modules | {"F": nn.functional, "Image": Image}
    given, blocks = SETUPS[page](), blocks_of(page)
    each = given if isinstance(given, list) else [given, *[{}] * (len(blocks) - 1)]
    for block, own in zip(blocks, each, strict=True):
        names.update(own)
        exec(compile(block, str(PAGES[page]), "exec"), names)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_a_pages_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}

    text = re.sub(r"```.*?```|`.*?`", "", PAGES[page].read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)


def test_the_excerpts_for_contributors_are_in_the_code():
    files = [*ROOT.glob("src/graphview/**/*.py"), *ROOT.glob("tests/outline/*.py")]
    code = "\n".join(path.read_text(encoding="utf-8") for path in files)
    for block in blocks_of("contributing"):
        for excerpt in block.split("    ...\n"):
            assert excerpt in code


def test_every_picture_is_shown():
    text = "".join(path.read_text(encoding="utf-8") for path in PAGES.values())
    assert [each.name for each in ROOT.glob("docs/images/*") if each.name not in text] == []
