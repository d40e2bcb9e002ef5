"""Insets in JupyterLab: they are live, they step, and a narrow view hides them."""

import pytest
from playwright.sync_api import expect

from browser.test_widget import box, drawn_ids

SETUP = """
from graphview import GraphView
from support.networks import transformer
v = GraphView(transformer(12))
v.layout.width = "1000px"
scopes = lambda ids: [".".join(v._controller.scene.find(id).part.scope) for id in ids]
"""
LISTED = "sorted(box.id for box in v.boxes(insets=True))"
SELECTED = "'.'.join(v.selected_nodes[0].scope)"
SCALE = "(world) => world.transform.baseVal.consolidate().matrix.a"


def insets_of(member):
    return [f"layer.{member}{part}" for part in ("", ".attention", ".mlp")]


@pytest.fixture
def view(notebook):
    return notebook.show(f"{SETUP}v")


def test_insets_step_and_take_the_selection_with_them(notebook, view):
    assert drawn_ids(view) == notebook.value(LISTED)
    view.get_by_text("Key", exact=True).click(force=True)
    notebook.ready(view).locator("[data-action=next]").click(click_count=2)
    notebook.wait_for("scopes(v.insets)", insets_of(2))
    assert notebook.value(SELECTED) == "layer.2.attention.key"
    for key in "<<<":
        notebook.ready(view).get_by_role("tree").press(key)
    notebook.wait_for("scopes(v.insets)", insets_of(11))

    view.get_by_role("searchbox").fill("layer.5.mlp.down")
    view.get_by_role("searchbox").press("Enter")
    notebook.wait_for("scopes(v.insets)", insets_of(5))
    assert notebook.value(f"[v.expanded, {SELECTED}]") == [[], "layer.5.mlp.down"]
    expect(notebook.ready(view).locator("[data-id][aria-selected=true]")).to_be_in_viewport()


def test_insets_close_and_open_by_mouse_and_by_key(notebook, view):
    view.locator("[data-inset][data-id] [data-action=close]").click()
    notebook.wait_for("v.insets", [])
    stack = notebook.ready(view).locator("[data-id].gv-kind-repeat")
    stack.hover()
    stack.locator("[data-action=inset]").click()
    notebook.wait_for("scopes(v.insets)", ["layer.0"])

    box(notebook.ready(view), "mlp").click()
    view.get_by_role("tree").press("s")
    notebook.wait_for("scopes(v.insets)", ["layer.0", "layer.0.mlp"])
    expect(notebook.ready(view).locator("[data-inset]")).to_have_count(2)
    view.get_by_role("tree").press("Enter")
    expect(view.locator("[data-inset]")).to_have_count(1)
    assert drawn_ids(notebook.ready(view)) == notebook.value(LISTED)


def test_a_narrow_view_hides_insets_and_keeps_its_text_size(notebook, view):
    frames, world = view.locator("[data-inset]"), view.locator(".gv-surface > svg > g").first
    for width, count in [(1000, 3), (620, 1), (320, 0), (1000, 3), (320, 0)]:
        notebook.run(f"v.layout.width = '{width}px'")
        expect(frames).to_have_count(count)
        notebook.ready(view)
        assert world.evaluate(SCALE) > 0.96
    assert notebook.value("scopes(v.insets)") == insets_of(0)
    notebook.run("v.inset('layer.0.mlp')")
    expect(view.locator("[data-inset]", has_text="Feed-forward")).to_be_in_viewport(ratio=0.9)


def test_an_inset_stays_when_a_box_that_opens_in_it_makes_it_too_wide(notebook, view):
    notebook.run("v.layout.width = '620px'")
    expect(view.locator("[data-inset]")).to_have_count(1)
    box(notebook.ready(view), "attention").dblclick()
    expect(box(notebook.ready(view), "attention")).to_have_attribute("aria-expanded", "true")


def test_the_toolbar_exports_the_selected_block(lab, notebook, view):
    box(view, "mlp").click()
    notebook.ready(view).get_by_role("button", name="More").click()
    with lab.download() as files:
        view.get_by_role("menuitem", name="Export selection as SVG").click()
    svg = files[0].read_text()
    assert "GELU" in svg
    assert "attention" not in svg
