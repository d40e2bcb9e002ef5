"""Compares attention and predictions on published models with transformers' own eager call.

Usage: python -m sweeps.pretrained [NAME ...]
"""

import sys

import numpy as np
import torch
import transformers
from PIL import Image

from graphview import GraphView, ModelError
from graphview.scene.exhibits.attentions import sites_in

MODELS = [
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M",
    "google-t5/t5-small",
    "google/vit-base-patch16-224",
]
TEXT = "The capital of France is"
TOLERANCE = 1e-4


def check(name):
    kind = getattr(transformers, transformers.AutoConfig.from_pretrained(name).architectures[0])
    processor = transformers.AutoProcessor.from_pretrained(name)
    model = kind.from_pretrained(name, dtype=torch.float32)
    given = f"{TEXT} {getattr(processor, 'mask_token', None) or ''}".strip()
    if model.main_input_name == "pixel_values":
        given = Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 30).convert("RGB")
    view = GraphView(model, processor=processor, inputs=given)
    run = view.run(given)
    ours = [run.attention_at(site) for site in sites_in([view._controller.scene.root])]

    eager = kind.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
    with torch.no_grad():
        result = eager(
            **{k: torch.tensor(x) for k, x in run.inputs.items()}, output_attentions=True
        )
    theirs = [x.numpy() for key, own in result.items() if key.endswith("attentions") for x in own]
    errors = [min(abs(x - y).max() for y in ours if y.shape == x.shape) for x in theirs]
    try:
        label, share = run.top(1)[0]
        shares = result.logits[0].softmax(-1).max(-1).values.reshape(-1)
        errors.append(abs(shares - share).min().item())
        top = f"{label!r} {share:.3f}"
    except ModelError as reason:
        top = str(reason)
    error = np.max(errors, initial=0)
    print(f"{name}: {len(ours)} of {len(theirs)} attentions, error {error:.1e}. {top}", flush=True)
    return error < TOLERANCE and len(ours) == len(theirs)


if __name__ == "__main__":
    sys.exit(not all([check(name) for name in sys.argv[1:] or MODELS]))  # noqa: C419
