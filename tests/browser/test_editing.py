"""The edit mode in JupyterLab, judged by what ONNX Runtime makes of the saved model."""

import pytest
from playwright.sync_api import expect

SETUP = '''
import numpy as np, onnx.parser, onnxruntime
from graphview import GraphView

model = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["" : 18]>
    chain (float[2] x) => (float[2] y) {
        [neg] a = Neg(x)
        [leaky] b = LeakyRelu<alpha = 0.5>(a)
        [add] y = Add(b, a)
    }""")

def results():
    view.save("edited.onnx")
    session = onnxruntime.InferenceSession("edited.onnx")
    return [y.tolist() for y in session.run(None, {"x": np.float32([2, -4])})]

view = GraphView(model, height=640, depth=9)
view
'''
ORIGINAL = [[-3, 8]]


def start_editing(view):
    view.get_by_role("button", name="More").click()
    view.get_by_role("menuitemcheckbox", name="Edit the model").click()
    status = view.get_by_role("region", name="Editing").get_by_role("status")
    expect(status).to_contain_text("Drag from an output")
    return status


def test_editing_by_pointer_and_by_keyboard(lab, notebook):
    view, page = notebook.show(SETUP), lab.page
    status = start_editing(view)

    def box(label):
        return view.locator(f'[data-id][aria-label^="{label},"]')

    def port(label, which):
        return view.locator(f'[data-port="{which} {box(label).get_attribute("data-id")}"]')

    def drag(source, target):
        notebook.ready(view)
        source.hover()
        page.mouse.down()
        target.hover()

    def place():
        """In the view, since hovering may scroll the notebook."""
        own, outer = box("Neg").bounding_box(), view.bounding_box()
        return own["x"] - outer["x"], own["y"] - outer["y"]

    before = place()
    drag(port("LeakyRelu", "out 0"), port("Neg", "in 0"))
    expect(port("Neg", "in 0")).to_contain_class("gv-unfit")
    expect(port("Add", "in 1")).to_contain_class("gv-fits")
    page.mouse.up()
    expect(status).to_contain_text("That would make a cycle")
    assert place() == before

    drag(port("x", "out 0"), port("Add", "in 1"))
    expect(view.locator(".gv-lead")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(view.locator(".gv-lead")).to_have_count(0)
    page.mouse.up()
    assert notebook.value("results()") == ORIGINAL

    drag(port("x", "out 0"), port("Add", "in 1"))
    page.mouse.up()
    expect(status).to_have_text("Edit 1: connect x to Add")
    assert notebook.value("results()") == [[1, 0]]
    page.keyboard.press("Control+z")
    expect(status).to_contain_text("Drag from an output")
    assert notebook.value("results()") == ORIGINAL
    assert notebook.value("onnx.load('edited.onnx') == model")

    notebook.run("view.select('neg')")
    expect(view.get_by_role("heading", name="Neg", exact=True)).to_be_visible()
    view.get_by_role("button", name="Connect from here").press("Enter")
    notebook.run("view.select('add')")
    expect(view.get_by_role("button", name="Connect here")).to_have_count(2)
    view.get_by_role("button", name="Connect here").first.press("Enter")
    expect(status).to_have_text("Edit 1: connect a to Add")
    assert notebook.value("results()") == [[-4, 8]]

    notebook.run("view.edit.undo(); view.select('leaky')")
    expect(status).to_contain_text("Drag from an output")
    view.get_by_label("alpha", exact=True).fill("2")
    page.keyboard.press("Enter")
    expect(status).to_have_text("Edit 1: set alpha of LeakyRelu")
    view.get_by_role("button", name="Mark as output").click()
    expect(status).to_have_text("Edit 2: mark b as an output")
    notebook.run("view.select('neg')")
    expect(box("Neg")).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Delete")
    expect(status).to_have_text("Edit 3: remove Neg")
    assert notebook.value("results()") == [[4, -12], [2, -8]]

    view.get_by_role("button", name="Done").click()
    expect(view.locator("[data-port]")).to_have_count(0)


CONVOLUTIONS = '''
import onnx.parser
from graphview import GraphView, compare

def network(op):
    return onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        net (float[1,3,8,8] x, float[4,3,1,1] w1, float[4,4,1,1] w2) => (float[1,4,8,8] y) {
            [first] a = Conv(x, w1)
            [act] b = OP(a)
            [second] y = Conv(b, w2)
        }""".replace("OP", op))
'''


def test_quick_presses_undo_and_redo_every_edit(lab, notebook):
    view = notebook.show(SETUP)
    status = start_editing(view)
    notebook.run("for a in (1.0, 2.0, 3.0, 4.0): view.edit.set_attribute('leaky', 'alpha', a)")
    expect(status).to_contain_text("Edit 4")
    # Slow answers make sure that the presses overtake them.
    notebook.run("import time; view.observe(lambda _: time.sleep(0.2), '_edits')")
    view.locator('[data-id][aria-label^="Neg,"]').click()
    for _ in range(4):
        lab.page.keyboard.press("Control+z")
    expect(status).to_contain_text("Drag from an output")
    assert notebook.value("results()") == ORIGINAL
    for _ in range(4):
        lab.page.keyboard.press("Control+Shift+z")
    expect(status).to_contain_text("Edit 4")


def test_too_few_channels_are_refused_with_the_reason(lab, notebook):
    view = notebook.show(
        CONVOLUTIONS + "view = GraphView(network('Relu'), height=640, depth=9)\nview"
    )
    status = start_editing(view)
    x, second = notebook.value(
        "[b.id for b in view.boxes() if b.label == 'x' or view.model.main.nodes[2] in b.nodes]"
    )
    target = view.locator(f'[data-port="in 0 {second}"]')
    notebook.ready(view)
    view.locator(f'[data-port="out 0 {x}"]').hover()
    lab.page.mouse.down()
    target.hover()
    expect(target).to_contain_class("gv-unfit")
    lab.page.mouse.up()
    expect(status).to_contain_text("it needs 4 input channels, and 'x' has 3")
    assert notebook.value("view.model.main.nodes[2].inputs[0].name") == "b"


@pytest.mark.parametrize("has_versions", [True, False])
def test_versions_stay_and_a_comparison_comes_back(lab, notebook, has_versions):
    sides = "network('Relu'), network('Tanh')"
    made = (
        f"GraphView([{sides}]); view.version = 1"
        if has_versions
        else f"GraphView(compare({sides}))"
    )
    view = notebook.show(f"{CONVOLUTIONS}view = {made}\nview.expand_all()\nview")
    status = start_editing(view)
    changes, versions = (
        view.locator(".gvp-changes:not(.gvp-editing)"),
        view.get_by_role("region", name="Versions"),
    )
    marks = changes.text_content()
    view.locator('[data-id][aria-label^="Tanh,"]').click()
    lab.page.keyboard.press("Delete")
    expect(status).to_have_text("Edit 1: remove Tanh")
    if has_versions:
        expect(changes).to_contain_text("Undo the edits to see its changes again")
    lab.page.keyboard.press("Control+z")
    expect(changes).to_have_text(marks)
    if has_versions:
        versions.get_by_role("slider").press("Home")
        expect(view.locator('[data-id][aria-label^="Relu,"]')).to_have_count(1)
