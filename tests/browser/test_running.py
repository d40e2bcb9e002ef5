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


def test_a_folded_culprit_is_shown_with_its_values(notebook):
    view = notebook.show(
        "from support.faulty_models import rooted_weight\n"
        "from graphview import GraphView\n"
        "view = GraphView(rooted_weight(), height=640)\n"
        "view"
    )
    notebook.run("view.run(); view.selection = []; view.collapse_all()")
    view.get_by_role("button", name="Go there").click()
    expect(view.locator('[aria-label^="Sqrt,"]')).to_have_attribute("aria-selected", "true")
    inspector = view.get_by_label("Inspector")
    expect(inspector).to_contain_text("[2.0, 3.0, nan, 4.0]")

    notebook.run("view.plumbing = False; view.selection = []")
    expect(view.locator('[aria-label^="Sqrt,"]')).to_have_count(0)
    view.get_by_role("button", name="Go there").click()
    expect(view.locator('[aria-label^="Div,"]')).to_contain_text("first NaN inside")
    expect(inspector.get_by_label("Tensor")).to_have_value("deviation")
    expect(inspector).to_contain_text("[2.0, 3.0, nan, 4.0]")


def test_the_table_of_a_drift_is_titled_by_what_it_ranks(notebook):
    view = notebook.show(
        "from support.faulty_models import ramp, rooted\n"
        "from graphview import GraphView\n"
        "other = rooted(); other.graph.node[4].op_type = 'Tanh'\n"
        "view = GraphView(rooted(), height=640)\n"
        "view"
    )
    notebook.run("view.color_by(view.run(ramp()).drift(GraphView(other).run(ramp())))")
    view.get_by_role("button", name="Furthest apart").click()
    expect(view.get_by_label("Furthest apart", exact=True)).to_contain_text("Drift")
    expect(view).not_to_contain_text("Heaviest")
