"""Stacks and folded operators, as a user meets them in JupyterLab."""

import pytest
from playwright.sync_api import expect

from browser.test_widget import box, click, place

SETUP = """
from browser.models import stacked_layers
from graphview import GraphView
v = GraphView(stacked_layers(), depth=0, height=800)
"""


def test_a_stack_opens_and_the_switch_unfolds_it_in_place(notebook):
    view = notebook.show(f"{SETUP}v")
    expect(box(view, "layer ×4").locator(".gv-shapes")).to_contain_text("×8 → ")
    for label in ["layer ×4", "layer.0", "Reshape → Neg"]:
        click(view, label, 2)
        expect(box(view, label)).to_have_attribute("aria-expanded", "true")
        notebook.ready(view)
    click(view, "Tanh")
    notebook.ready(view)
    expect(box(view, "Shape")).to_have_count(0)
    before = place(view, "Tanh")

    switch = view.get_by_role("button", name="All ops")
    switch.click()
    expect(box(view, "Shape")).to_have_count(1)
    notebook.ready(view)
    assert notebook.value("v.plumbing")
    assert place(view, "Tanh") == pytest.approx(before, abs=2)

    switch.click()
    expect(box(view, "Shape")).to_have_count(0)


def test_a_selection_made_before_display_starts_in_view(notebook):
    view = notebook.show(f"{SETUP}v.select('/layer.3/Reshape')\nv")
    expect(view.locator("aside")).to_be_visible()
    notebook.ready(view)
    selected = view.locator("[data-id][aria-selected=true]")
    assert selected.evaluate(
        """(box) => {
            const body = box.querySelector(".gv-body");
            const {left, right, top, bottom} = body.getBoundingClientRect();
            return [[left + 4, top + 4], [right - 4, bottom - 4]].every(
                ([x, y]) => box.contains(document.elementFromPoint(x, y)));
        }"""
    )
