"""The memory chart in an exported page."""

from playwright.sync_api import expect
from support.onnx_text import parse

from graphview import GraphView

MODEL = """g (float[256] x) => (float[1] y) <int64[1] n = {4}> {
    a = Relu(x)  wide = Tile(a, n)  total = ReduceSum(wide)  y = Neg(total) }"""


def test_the_chart_marks_the_peak_and_follows_the_selection(lab, tmp_path):
    view = GraphView(parse(MODEL))
    view.show_memory()
    view.save(tmp_path / "memory.html")
    with lab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "memory.html").as_uri())
        chart, inspector = page.get_by_label("Memory", exact=True), page.get_by_label("Inspector")
        expect(chart).to_contain_text("peak 5 KiB alive at step 1")
        expect(chart.locator(".gvp-choice")).to_have_text(["4 KiB wide", "1 KiB a"])

        plot = chart.locator(".gvp-plot")
        area = plot.bounding_box()
        assert plot.locator(".gvp-owned").first.bounding_box()["height"] > 10
        on_wide = {"x": area["width"] * 0.6, "y": area["height"] * 0.2}
        plot.hover(position=on_wide)
        expect(chart.get_by_role("tooltip")).to_contain_text("float32[1024] · 4 KiB")
        plot.click(position=on_wide)
        expect(inspector).to_contain_text("Tile")

        page.locator('[data-id][aria-label^="ReduceSum,"]').click()
        expect(chart.locator("[aria-current=true]")).to_have_text("4 B total")

        chart.get_by_role("slider").press("End")
        expect(chart).to_contain_text("Step 3, Neg: 8 B alive")
        page.keyboard.press("Enter")
        expect(inspector).to_contain_text("Neg")
