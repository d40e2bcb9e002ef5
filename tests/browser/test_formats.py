"""Other formats than ONNX, opened in JupyterLab."""

from playwright.sync_api import expect

SETUP = """
from support.hlo_modules import NESTED
from graphview import GraphView
v = GraphView(NESTED, depth=0, height=600)
v
"""


def box(view, label):
    return view.locator(f'[data-id][aria-label^="{label},"]')


def open_box(view, label, inside):
    expect(box(view, inside)).to_have_count(0)
    box(view, label).locator(".gv-label").dblclick()
    expect(box(view, label)).to_have_attribute("aria-expanded", "true")
    expect(box(view, inside)).to_be_visible()


def test_a_fusion_and_a_nested_function_open(notebook):
    view = notebook.show(SETUP)
    open_box(view, "negate + exponential", inside="exponential")
    notebook.wait_for("[box.kind for box in v.boxes() if box.is_open]", ["fusion"])
    notebook.run("v.collapse_all()")
    expect(box(view, "exponential")).to_have_count(0)
    open_box(view, "outer", inside="inner")
    open_box(view, "inner", inside="tanh")
    notebook.wait_for("[box.label for box in v.boxes() if box.is_open]", ["outer", "inner"])


CHECKPOINT = """
import numpy as np
from safetensors.numpy import save
from graphview import GraphView
names = [f"layers.{layer}.{name}" for layer in range(4) for name in ("up", "down", "norm")]
ramp = np.arange(200, dtype=np.float16).reshape(20, 10)
v = GraphView(save(dict.fromkeys(["embedding", "output", *names], ramp)), height=600)
v
"""


def test_a_checkpoint_is_a_column_whose_tensors_give_statistics(notebook):
    view = notebook.show(CHECKPOINT)
    first, last = (box(view, label).bounding_box() for label in ("embedding", "output"))
    assert (first["x"], first["width"]) == (last["x"], last["width"])
    assert first["y"] < last["y"]
    box(view, "embedding").click()
    view.get_by_role("button", name="statistics").click()
    expect(view.get_by_label("Histogram from 0 to 199")).to_be_visible()
