"""A run in JupyterLab: the first NaN, the heat map, and what an export keeps."""

from playwright.sync_api import expect


def test_the_first_nan_and_its_heat_map(lab, notebook, tmp_path):
    view = notebook.show(
        "from support.faulty_models import ramp, rooted\n"
        "from graphview import GraphView\n"
        "view = GraphView(rooted(), depth=0, height=640)\n"
        "view"
    )
    notebook.run("view.run(ramp(negative_at=(1, 2, 0, 3)))")
    root = view.locator('[aria-label^="Sqrt,"]')
    expect(root).to_have_attribute("aria-selected", "true")
    expect(root).to_contain_text("first NaN")
    expect(view.locator('[aria-label^="third,"]')).to_contain_text("NaN")

    heat, reading = view.locator(".gvp-heat canvas"), view.locator(".gvp-heat output")
    size = heat.bounding_box()
    heat.hover(position={"x": size["width"] - 5, "y": 5})
    expect(reading).to_have_text("[1, 2, 0, 3] = NaN")
    pixel = "(canvas) => [...canvas.getContext('2d').getImageData(canvas.width - 2, 2, 1, 1).data]"
    assert heat.evaluate(pixel) == [255, 31, 191, 255]
    view.get_by_label("Index on axis 1").press("ArrowLeft")
    expect(reading).to_have_text(f"[1, 1, 0, 3] = {(2 * 67) ** 0.5:.4g}")
    heat.press("ArrowDown")
    expect(reading).to_have_text(f"[1, 1, 1, 3] = {(2 * 71) ** 0.5:.4g}")

    notebook.run(f"view.selection = []; view.collapse_all(); view.save(r'{tmp_path}/run.html')")
    with lab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "run.html").as_uri())
        expect(page.locator('[aria-label^="second,"]')).to_contain_text("first NaN inside")
        page.get_by_role("button", name="Go there").click()
        expect(page.locator('[aria-label^="Sqrt,"]')).to_have_attribute("aria-selected", "true")
        expect(page.get_by_label("Inspector")).to_contain_text("values stay in the notebook")

        notebook.run(f"view.save(r'{tmp_path}/values.html', values='/second/Sqrt')")
        page.goto((tmp_path / "values.html").as_uri())
        page.get_by_role("button", name="Go there").click()
        expect(page.get_by_label("Index on axis 1")).to_have_value("2")
        page.get_by_label("Index on axis 1").press("ArrowLeft")
        page.locator(".gvp-heat canvas").press("ArrowDown")
        expect(page.locator(".gvp-heat")).to_contain_text(f"[1, 1, 1, 0] = {(2 * 68) ** 0.5:.4g}")
