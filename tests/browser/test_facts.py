"""The Facts panel, the status line and the inspector's explanations, live and in a page."""

import re

import pytest
from playwright.sync_api import expect
from support.networks import transformer

from graphview import GraphView

SETUP = "from graphview import GraphView, describe; from support.networks import transformer"


@pytest.fixture(params=["widget", "page"])
def view(request, lab, tmp_path):
    """Three layers, open down to the first one's parts."""
    if request.param == "widget":
        notebook = request.getfixturevalue("notebook")
        yield notebook.show(
            f"{SETUP}; view = GraphView(transformer(3)); view.expand('layer.0'); view"
        )
        return
    source = GraphView(transformer(3))
    source.expand("layer.0")
    source.save(tmp_path / "model.html")
    size = {"width": 700, "height": 800}
    with lab.page.context.browser.new_context(offline=True, viewport=size) as context:
        page = context.new_page()
        page.goto((tmp_path / "model.html").as_uri())
        expect(page.locator(".graphview")).to_have_attribute("data-state", "ready")
        yield page.locator(".graphview")


def test_facts_and_roles_are_explained(view):
    expect(view.locator(".gvp-summary")).to_contain_text(
        "1.92 k parameters · 3 layers · width 8 · 2 heads · ONNX"
    )
    button, panel = view.get_by_role("button", name="Facts", exact=True), view.locator("aside")
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")
    expect(panel.locator(".gvp-fact", has_text="Head size")).to_have_text("Head size4")
    expect(panel.locator(".gvp-share", has_text="Attention")).to_contain_text("864 (45%)")
    button.click()
    expect(panel).to_have_count(0)

    attention = view.locator('[data-id][aria-label*="Self-attention"]').first
    attention.hover()
    expect(
        view.get_by_text(re.compile(r"^Self-attention\s.*attention.*2 heads of 4", re.S)).last
    ).to_be_visible()
    attention.click()
    expect(panel.locator("h2")).to_have_text("Self-attention")
    expect(panel.locator(".gvp-name").first).to_contain_text("attention")
    expect(panel.get_by_role("list", name="Settings")).to_contain_text("2 heads of 4")
    expect(panel.locator(".gvp-formula")).to_contain_text("softmax(Q·Kᵀ / √d) · V")
    expect(panel).to_contain_text("A softmax lies between two products")
    expect(view.locator("[aria-current=location]")).to_have_text("Self-attention attention")

    view.locator('[data-id][aria-label^="Add,"]').first.click()
    expect(panel.locator(".gvp-formula")).to_have_text("y = a + b")

    toolbar = view.locator(".gvp-toolbar")
    assert toolbar.evaluate("(bar) => bar.scrollWidth <= bar.clientWidth")
    assert view.locator(".gvp-crumbs").bounding_box()["width"] > 200


def test_two_descriptions_are_one_table(notebook):
    cell = notebook.cell(f"{SETUP}; describe(transformer(3)) | describe(transformer(2))")
    expect(cell.locator("tr", has_text="Layers").first.locator("td")).to_have_text(
        ["Layers", "3", "2"]
    )
