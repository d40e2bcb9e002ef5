"""The edit mode in JupyterLab, judged by what ONNX Runtime makes of the saved model."""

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


def test_editing_by_pointer_and_by_keyboard(lab, notebook):
    view, page = notebook.show(SETUP), lab.page
    view.get_by_role("button", name="More").click()
    view.get_by_role("menuitemcheckbox", name="Edit the model").click()
    status = view.get_by_role("region", name="Editing").get_by_role("status")
    expect(status).to_contain_text("Drag from an output")

    def box(label):
        return view.locator(f'[data-id][aria-label^="{label},"]')

    def port(label, which):
        return view.locator(f'[data-port="{which} {box(label).get_attribute("data-id")}"]')

    def drag(source, target):
        notebook.ready(view)
        source.hover()
        page.mouse.down()
        target.hover()

    place = box("Neg").bounding_box()
    drag(port("LeakyRelu", "out 0"), port("Neg", "in 0"))
    expect(port("Neg", "in 0")).to_contain_class("gv-unfit")
    expect(port("Add", "in 1")).to_contain_class("gv-fits")
    page.mouse.up()
    expect(status).to_contain_text("That would make a cycle")
    assert box("Neg").bounding_box() == place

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
