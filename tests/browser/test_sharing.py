"""Exported pages, embedded outputs and the toolbar's downloads."""

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect
from support.networks import Network, ones, transformer

from browser.browsers import SYSTEM_THEMES
from graphview import GraphView

SETUP = "from graphview import GraphView; from support.networks import transformer"


@pytest.fixture
def offline(lab):
    """A page without a network. The test fails if it logs an error."""
    with lab.page.context.browser.new_context(offline=True, color_scheme="dark") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.errors = errors
        yield page


def drawn(place):
    view = place.locator(".graphview")
    expect(view).to_have_attribute("data-state", "ready")
    return view


def search(view, text):
    view.locator("input[type=search]").fill(text)
    view.locator("input[type=search]").press("Enter")


def export(lab, view, format):
    view.locator("[aria-haspopup=menu]").last.click()
    with lab.download(view.page) as files:
        view.get_by_role("menuitem", name=f"Export as {format}").click()
    return files[0]


def test_an_exported_page_works_offline(lab, offline, tmp_path):
    source = GraphView(transformer(3))
    source.note("embed", "Starts here")
    source.tour([("embed", "First the embedding"), ("layer.1.attention", "Then attention")])
    source.save(tmp_path / "a model.html")
    requests = []
    offline.on("request", lambda request: requests.append(request.url))
    offline.goto((tmp_path / "a model.html").as_uri())
    view = drawn(offline)
    expect(view).to_have_attribute("data-theme", SYSTEM_THEMES[-1])
    assert view.bounding_box() == {"x": 0, "y": 0, **offline.viewport_size}
    expect(view).to_contain_text("Starts here")

    expect(view).to_contain_text("First the embedding")
    view.get_by_role("button", name="Next step").click()
    expect(view).to_contain_text("Then attention")
    expect(view.locator('[aria-expanded=true][aria-label*="Self-attention"]').last).to_be_visible()
    view.get_by_role("button", name="Previous step").click()
    expect(view).to_contain_text("First the embedding")

    search(view, "MatMul")
    expect(view.locator("aside")).to_contain_text("Matrix product")
    view.get_by_role("button", name="Show statistics").click()
    expect(view.locator("aside")).to_contain_text("holds no weights")
    expect(view.get_by_role("button", name="All ops")).to_have_count(0)

    export(lab, view, "HTML").rename(tmp_path / "copy.html")
    offline.goto((tmp_path / "copy.html").as_uri())
    expect(drawn(offline).locator("aside")).to_contain_text("Matrix product")
    assert offline.errors == []
    assert all(url.startswith(("file:", "blob:", "data:")) for url in requests)


@pytest.mark.parametrize("selected", [[], "embed"])
def test_a_saved_tour_opens_at_its_step_with_live_keys(offline, tmp_path, selected):
    source = GraphView(transformer(2))
    source.tour([(None, "First"), ("embed", "Second"), ("layer.1.attention", "Third")])
    source.step = 2
    source.select(selected)
    source.save(tmp_path / "tour.html")
    offline.goto((tmp_path / "tour.html").as_uri())
    bar = drawn(offline).get_by_role("region", name="Tour")
    expect(bar).to_contain_text("3 / 3")
    offline.keyboard.press("ArrowLeft")
    expect(bar).to_contain_text("2 / 3")
    bar.get_by_role("button", name="Start again").click()
    expect(bar).to_contain_text("1 / 3")
    expect(bar.get_by_label("Next step")).to_be_focused()
    assert offline.errors == []


def test_embedded_outputs_survive_nbconvert_with_any_name(offline, tmp_path):
    name = '</script></title></iframe><!--"\\&amp;<b>模型'
    net = Network()
    model = net.finish({name: (1, 8)}, net.op("", "MatMul", name, ones(8, 8)))
    model.graph.name = name
    source = GraphView(model)
    source.select(name)
    bundles = [
        view.embed(weights=True)._repr_mimebundle_() for view in (source, GraphView(transformer(2)))
    ]
    assert all(any(kind.startswith("image/") for kind in bundle) for bundle in bundles)
    outputs = [nbformat.v4.new_output("display_data", bundle) for bundle in bundles]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])
    converted, _ = HTMLExporter().from_notebook_node(notebook)
    (tmp_path / "notebook.html").write_text(converted, encoding="utf-8")
    offline.goto((tmp_path / "notebook.html").as_uri())

    first, second = (drawn(offline.locator("iframe").nth(n).content_frame) for n in range(2))
    expect(first.locator("aside")).to_contain_text(name)
    assert offline.frames[1].title() == f"{name} · GraphView"
    expect(second).to_contain_text("layer ×2")
    expect(second).to_have_attribute("data-theme", "light")
    expect(offline.locator("img:visible")).to_have_count(0)
    search(first, "MatMul")
    first.get_by_role("button", name="Show statistics").click()
    expect(first.locator(".gvp-statistics")).to_contain_text("mean")


def test_a_notebook_downloads_every_format_and_embeds(lab, notebook):
    view = notebook.show(f"{SETUP}\nview = GraphView(transformer(2))\nview")
    marks = {"HTML": b"<!doctype", "SVG": b"<svg", "PNG": b"PNG", "PDF": b"%PDF", "DOT": b"digraph"}
    for format, mark in marks.items():
        download = export(lab, view, format)
        assert download.name.endswith(f".{format.lower()}")
        assert mark in download.read_bytes()[:500]

    frame = notebook.cell("view.embed()").locator("iframe")
    notebook.run("view.close()")
    frame.scroll_into_view_if_needed()
    embedded = drawn(frame.content_frame)
    search(embedded, "Softmax")
    expect(embedded.locator("aside")).to_contain_text("normalized exponential")
