"""Search and tracing in the picture give what Python gives. The tests share one view."""

import pytest
from playwright.sync_api import expect

from browser.test_widget import SELECTED

SETUP = """
from browser.models import nested_encoder
from graphview import GraphView
v = GraphView(nested_encoder(), height=700, insets=False)
v
"""
MODULE = "encoder.layer.2.attention"


@pytest.fixture(scope="module")
def shown(lab):
    with lab.notebook() as notebook:
        lab.errors.clear()
        yield notebook, notebook.show(SETUP)
        assert lab.errors == []


def search(view, text):
    view.get_by_role("searchbox").fill(text)
    view.get_by_role("searchbox").press("Enter")


@pytest.mark.parametrize(
    ("start", "key", "direction"),
    [("/head/Reshape_1", "u", "upstream"), ("/sizer/Relu_1", "d", "downstream")],
)
def test_a_trace_passes_through_folded_shapes(shown, start, key, direction):
    notebook, view = shown
    notebook.run(f"returned = set(v.trace({start!r}, {direction!r})); v.clear_highlights()")
    assert notebook.value("{'/head/Reshape_1', '/sizer/Relu_1'} <= {n.name for n in returned}")
    notebook.run(f"v.collapse_all(); v.select({start!r})")
    expect(view.locator(".gv-dimmed")).to_have_count(0)
    expect(view.locator("aside")).to_contain_text(start)
    for pressed in (key, "f"):
        notebook.ready(view).get_by_role("tree").press(pressed)
    notebook.ready(view)
    lit = "[(b.id, not returned.isdisjoint(b.nodes)) for b in v.boxes() if b.nodes]"
    drawn = "all => all.map(e => [e.dataset.id, !e.matches('.gv-dimmed')])"
    expected = dict(notebook.value(lit))
    assert expected.items() <= dict(view.locator("[data-id]").evaluate_all(drawn)).items()
    notebook.run("v.clear_highlights()")


def test_search_finds_a_tensor_that_only_a_folded_operator_reads(shown):
    notebook, view = shown
    search(view, "head.weight_quantized")
    notebook.wait_for(SELECTED, ["/head/MatMul_1", "/head/DequantizeLinear_1"])


def test_a_module_is_all_of_its_boxes_and_its_note_is_pinned_once(shown):
    notebook, view = shown
    notebook.run(f"v.select({MODULE!r}); boxes = v.selected_boxes; v.select([]); v.collapse_all()")
    expected = notebook.value("[box.id for box in boxes]")
    assert len(expected) > 1
    expect(view.locator("[data-id][aria-selected=true]")).to_have_count(0)
    search(view, MODULE)
    notebook.wait_for("v.selection", expected)

    notebook.run(f"v.note({MODULE!r}, 'Mixes the tokens')")
    largest = notebook.value("max(boxes, key=lambda box: len(box.nodes)).id")
    expect(view.locator("[data-note]")).to_have_attribute("data-note", largest)


def test_a_list_of_modules_is_its_stack(shown):
    notebook, view = shown
    search(view, "encoder.layer")
    notebook.wait_for("[box.repeat for box in v.selected_boxes]", [3])
