"""A reader follows a tour and reads notes in JupyterLab."""

from playwright.sync_api import expect

from browser.test_widget import OPEN, box

SETUP = """
from browser.models import stacked_layers
from graphview import GraphView, Step
v = GraphView(stacked_layers(), depth=0, height=500)
last = v.model.find(op="Tanh")[-1]
v.note(last, "Squashes <b>everything</b>.")
v.tour([(None, "The **whole**"), ("layer.0", "First"), Step(last, "Last", highlights=last)])
v
"""


def assert_inside(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    assert b["x"] <= a["x"] <= b["x"] + b["width"] - a["width"]
    assert b["y"] <= a["y"] <= b["y"] + b["height"] - a["height"]


def test_a_tour_runs_while_the_kernel_is_busy(notebook, tmp_path):
    view = notebook.show(SETUP)
    bar, picture = view.get_by_role("region", name="Tour"), view.locator(".gv-surface")
    expect(bar.locator("strong")).to_have_text("whole")
    expect(view.locator(".gv-holds-notes")).to_have_text("1")

    done = tmp_path / "done"
    notebook.start_cell(
        f"import os, time\nwhile not os.path.exists({str(done)!r}): time.sleep(0.05)"
    )
    try:
        bar.get_by_label("Next step").click()
        expect(box(view, "layer.0")).to_have_attribute("aria-expanded", "true")
        notebook.page.keyboard.press("ArrowRight")
        expect(bar).to_contain_text("3 / 3")
        expect(view.locator(".gv-highlighted")).to_contain_text("Tanh")
        notebook.ready(view)
        assert_inside(view.locator(".gv-highlighted"), picture)
        expect(view.locator(".gv-note")).to_have_text("Squashes <b>everything</b>.")
        assert_inside(view.locator(".gv-note rect"), picture)
    finally:
        done.touch()
    notebook.wait_for("v.step", 2)
    assert notebook.value(OPEN) == ["layer ×4", "layer.3"]

    bar.get_by_label("Close the tour").click()
    expect(view.locator(".gv-highlighted")).to_have_count(0)
    view.get_by_role("button", name="Start the tour").click()
    expect(bar).to_contain_text("1 / 3")
    notebook.wait_for("v.step", 0)

    notebook.run("v.step = 2")
    expect(view.locator(".gv-highlighted")).to_contain_text("Tanh")
    view.get_by_role("button", name="1 note").click()
    expect(view.locator("aside")).to_contain_text("Squashes")
    notebook.ready(view)
    assert_inside(view.locator(".gv-highlighted"), picture)


def test_a_linked_slider_does_the_whole_step_and_a_note_keeps_its_list_and_link(notebook):
    note = "It does:\n- one\n- [two](https://example.org/a_(b))\n\n[three](javascript:alert(1))"
    view = notebook.show(f"{SETUP}v.note(last, {note!r})\nv")
    slider = notebook.cell(
        "import ipywidgets\nslider = ipywidgets.IntSlider(max=2)\n"
        "ipywidgets.jslink((slider, 'value'), (v, 'step'))\nslider"
    ).get_by_role("slider")
    slider.press("ArrowRight")
    notebook.wait_for(OPEN, ["layer ×4", "layer.0"])
    slider.press("ArrowRight")
    notebook.wait_for(OPEN, ["layer ×4", "layer.3"])
    notebook.ready(view)
    assert_inside(view.locator(".gv-highlighted"), view.locator(".gv-surface"))

    card = view.locator(".gv-note")
    expect(card.locator("text")).to_have_text(["It does:", "• one", "• two", "three"])
    expect(card.locator("a")).to_have_attribute("href", "https://example.org/a_(b)")

    # The browser must not open the step again over what Python did next.
    notebook.run("v.step = 1; v.collapse_all()")
    expect(view.get_by_role("region", name="Tour")).to_contain_text("2 / 3")
    notebook.ready(view)
    assert notebook.value(OPEN) == []
