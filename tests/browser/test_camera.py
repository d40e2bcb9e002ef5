"""The camera keeps the user's place, and shows what is selected elsewhere."""

import pytest
from playwright.sync_api import expect

from browser.test_teaching import assert_inside
from browser.test_widget import OPEN, box

SETUP = """
from browser.models import stacked_layers
from graphview import GraphView
v = GraphView(stacked_layers(12), depth=3, height=400)
"""

# The point of the picture that lies in the middle of the canvas, and the scale.
CENTRE = """(surface) => {
  const { a, e, f } = surface.querySelector("svg > g").transform.baseVal.consolidate().matrix;
  return [(surface.clientWidth / 2 - e) / a, (surface.clientHeight / 2 - f) / a, a * 100];
}"""


def centre(notebook, view):
    return notebook.ready(view).get_by_role("tree").evaluate(CENTRE)


def press(notebook, view, *keys):
    for key in keys:
        notebook.ready(view).get_by_role("tree").press(key)


def test_the_place_outlasts_a_reload_and_a_narrower_window(lab, notebook):
    view = notebook.show(f"{SETUP}v.select('/layer.2/Tanh'); v.reveal('/layer.9/Tanh'); v")
    press(notebook, view, "+", *["Shift+ArrowUp"] * 8, "Shift+ArrowLeft", "+")
    chosen = centre(notebook, view)
    notebook.wait_for(
        "round((v._bookmark or {}).get('place', {}).get('scale', 0) * 100)", round(chosen[2])
    )
    notebook.reload()
    assert centre(notebook, view) == pytest.approx(chosen, abs=1)

    size, wide = lab.page.viewport_size, view.bounding_box()["width"]
    try:
        lab.page.set_viewport_size({**size, "width": 560})
        lab.page.wait_for_function("document.querySelector('.graphview').clientWidth < 560")
        assert centre(notebook, view) == pytest.approx(chosen, abs=1)
    finally:
        lab.page.set_viewport_size(size)
    lab.page.wait_for_function(f"document.querySelector('.graphview').offsetWidth >= {wide - 1}")
    assert centre(notebook, view) == pytest.approx(chosen, abs=1)

    notebook.run("v.reveal('/Softmax')")
    expect(box(view, "Softmax")).to_be_in_viewport()


def test_a_selection_off_screen_is_panned_to_and_breadcrumbs_open_the_way(notebook):
    view = notebook.show(f"{SETUP}v")
    picture, selected = view.get_by_role("tree"), view.locator("[data-id][aria-selected=true]")
    press(notebook, view, "-", "-")
    scale = centre(notebook, view)[2]

    notebook.run("v.select('/layer.8/Tanh')")
    expect(selected).to_have_count(1)
    panned = centre(notebook, view)
    assert panned[2] == pytest.approx(scale)
    assert_inside(selected, picture)
    inner, outer = selected.bounding_box(), picture.bounding_box()
    assert outer["y"] + outer["height"] - inner["y"] - inner["height"] < 40

    notebook.run("v.select(['/layer.8/MatMul', '/layer.0/MatMul'])")
    expect(selected).to_contain_text("MatMul")
    assert centre(notebook, view) == pytest.approx(panned)

    # A linked view only writes the trait.
    notebook.run("v.selection = [[box.id for box in v.boxes() if box.label == 'Tanh'][1]]")
    expect(selected).to_contain_text("Tanh")
    assert centre(notebook, view)[2] == pytest.approx(scale)
    assert_inside(selected, picture)

    crumbs = view.get_by_role("navigation").get_by_role("button")
    for index, opened in [(1, ["layer ×12"]), (-1, ["layer ×12", "layer.1"])]:
        press(notebook, view, "[")
        notebook.wait_for(OPEN, [])
        crumbs.nth(index).click()
        notebook.wait_for(OPEN, opened)
    notebook.ready(view)
    assert_inside(selected, picture)


def test_the_notebook_keeps_its_chords_and_the_picture_its_plain_keys(lab, notebook):
    view = notebook.show(f"{SETUP}runs = globals().get('runs', 0) + 1\nv")
    cells = lab.page.locator(".jp-Cell")
    count = cells.count()
    press(notebook, view, "d", "d", "x", "b", "Control+s")
    notebook.wait_for(f"'stacked_layers' in open({notebook.name!r}).read()", True)
    assert cells.count() == count

    press(notebook, view, "Shift+Enter")
    notebook.wait_for("runs", 2)
    notebook.ready(view).get_by_role("searchbox").press("Shift+Enter")
    notebook.wait_for("runs", 3)
