"""A comparison in an exported page."""

from playwright.sync_api import expect
from support.edited_models import edited_pair

from graphview import GraphView, compare


def test_a_fused_operator_opens_and_keys_step_through_the_changes(lab, tmp_path):
    GraphView(compare(*edited_pair()), depth=0).save(tmp_path / "changes.html")
    with lab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "changes.html").as_uri())
        expect(page.locator('[aria-label^="block,"]')).to_contain_text("2 changes")

        page.get_by_role("button", name="1 × MatMul + Add → Gemm").click()
        inspector = page.get_by_label("Inspector")
        expect(inspector).to_contain_text("Fused from MatMul + Add")
        expect(page.locator('[aria-label^="MatMul,"]')).to_have_count(0)
        inspector.get_by_role("button", name="Open").click()
        expect(page.locator('[aria-label^="MatMul,"]')).to_be_visible()
        expect(page.locator('[aria-label^="Add,"]')).to_be_visible()

        page.get_by_role("button", name="Step through every kind").click()
        page.keyboard.press("n")
        expect(inspector).to_contain_text("0.25→ 0.5")
        page.keyboard.press("p")
        expect(inspector).to_contain_text("Fused from")
        expect(page.get_by_label("Comparison")).to_contain_text("1 / 4")
