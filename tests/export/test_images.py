import io
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pypdfium2
import pytest
from fontTools.ttLib import TTFont
from IPython.core.formatters import DisplayFormatter
from onnx import helper
from PIL import Image
from playwright.sync_api import sync_playwright
from support.networks import transformer
from support.onnx_text import parse
from support.random_models import make_model, random_model, tensor_info
from support.sample_models import scoped_chain, two_blocks

from graphview import Builder, GraphView, Step
from graphview.export import FORMATS, images, painting, preview, render, worker
from graphview.export.focusing import focused

NAMES = {
    name: name
    for name in ('say "hi"', "<b>x</b>", "</script><img src=x>", "a\\", "\\N \\G \\l", "&lt; &")
} | {"a:b:n": "a:b:n", "注意力层": "注意力层", "nul\0 \x1b\n": "nul\\x00 \\x1b\\n"}
"""Each name, and how it reads in a picture."""


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def odd_files(tmp_path_factory):
    names = [*NAMES, "W" * 100_000]
    nodes = [helper.make_node("Sum", names, ["y"])]
    model = make_model(nodes, [tensor_info(name) for name in names], [tensor_info("y")])
    model.graph.name = "</title>\0"
    view = GraphView(model, direction="right")
    view.expand_all()
    folder = tmp_path_factory.mktemp("odd")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        for format in FORMATS:
            view.save(folder / f"odd.{format}")
    return {format: folder / f"odd.{format}" for format in FORMATS}


def test_any_name_stays_text_in_every_format(odd_files):
    shown = set(NAMES.values())
    assert shown <= set(texts(odd_files["svg"].read_bytes()))
    graph = pygraphviz.AGraph(string=odd_files["dot"].read_text("utf-8"))
    assert shown <= set(texts(graph.draw(format="svg", prog="dot")))
    svg = ElementTree.parse(odd_files["svg"]).getroot()
    size = [images.PNG_SCALE * int(svg.get(side)) for side in ("width", "height")]
    assert Image.open(odd_files["png"]).size == pytest.approx(size, abs=4)
    assert odd_files["pdf"].read_bytes().startswith(b"%PDF")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto(odd_files["html"].as_uri())
        page.wait_for_selector(".graphview[data-state=ready]")
        assert "</script><img src=x>" in page.locator(".gv-label").all_text_contents()
        assert not page.locator("img[src=x]").count()
        page.goto(odd_files["svg"].as_uri())
        overflowing = page.evaluate(
            """() => [...document.querySelectorAll("text[font-weight]")].filter((text) => {
              const t = text.getBBox();
              return ![...document.querySelectorAll("rect[stroke]")].some((rect) => {
                const r = rect.getBBox();
                return r.x < t.x && t.x + t.width < r.x + r.width
                  && r.y < t.y && t.y + t.height < r.y + r.height;
              });
            }).map((text) => text.textContent)"""
        )
        browser.close()
    assert overflowing == []


def test_a_pdf_holds_the_names_as_text(odd_files):
    text = pypdfium2.PdfDocument(odd_files["pdf"])[0].get_textpage().get_text_range()
    assert [name for name in NAMES.values() if name.isascii() and name not in text] == []


def test_a_legend_and_notes_are_drawn():
    view = GraphView(two_blocks(), depth=0)
    view.color_by(lambda node: "early" if node is view.model.main.nodes[0] else "late")
    view.note(view.model.main.nodes[0], "Start **here**")
    shown = texts(render(view._controller.capture(), "svg"))
    assert {"early", "late"} <= set(shown)
    assert "Start here" in shown


def product_model():
    net = Builder("net")
    x, w = net.input("x", "float32[1000, 1700]"), net.weight("w", "float32[1700, 850]")
    product = net.node("MatMul", [x, w], "float32[1000, 850]", name="product")
    net.output(net.node("Relu", [product], "float32[1000, 850]", name="relu"))
    return net


def svg_of(view):
    return render(view._controller.capture(), "svg").decode()


def test_amounts_have_the_units_of_the_page():
    view = GraphView(product_model())
    view.color_by("flops")
    assert texts(svg_of(view)).count("2.89 GFLOP") == 2  # On the box, and in the legend.


def test_a_tour_step_shows_its_highlights_and_caption():
    view = GraphView(product_model())
    view.tour([Step(None, "First."), Step("relu", "Look **here**.", {"tomato": "relu"})])
    assert "#ff6347" not in svg_of(view)
    view.step = 1
    assert 'stroke="#ff6347"' in svg_of(view)
    assert texts(svg_of(view))[-2:] == ["Step 2 of 2", "Look here."]
    view.step = None
    assert svg_of(view) == svg_of(GraphView(product_model()))


def test_a_note_too_long_for_its_card_is_whole_beneath_the_picture():
    view = GraphView(product_model())
    note = " ".join(f"word{index}" for index in range(200))
    view.note("relu", note)
    assert note in " ".join(texts(svg_of(view)))


def test_styles_are_plain_attributes():
    view = GraphView(two_blocks())
    view.color_by("parameters")
    view.highlight(view.model.main.nodes[0], "rgb(255 0 0 / 50%)")
    svg = svg_of(view)
    assert not re.search(r"class=|[ <]style|var\(|currentcolor|dominant-baseline|NaN", svg)
    paints = re.findall(r'(?:fill|stroke|stop-color)="([^"]*)"', svg)
    assert all(re.fullmatch(r"#[0-9a-f]{6}|none|url\(#[\w-]+\)", paint) for paint in paints)
    assert 'stroke="#ff0000" stroke-opacity="0.5"' in svg


@pytest.mark.parametrize("format", ["svg", "png", "pdf"])
def test_saving_is_repeatable_from_any_thread(format):
    state = GraphView(two_blocks())._controller.capture()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(render, [state] * 2, [format] * 2)
    assert first == second


def test_still_pictures_equal_saved_ones_from_any_thread():
    views = [GraphView(two_blocks(), depth=depth) for depth in (0, 1)]
    states = [view._controller.capture() for view in views]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(preview.preview_svg, states * 4)) == [*map(svg_of, views)] * 4


def test_our_own_signs_are_in_our_font():
    """One sign from another font would set its whole line in that font."""
    root = Path(painting.__file__).parents[1]
    files = [*root.glob("scene/**/*.py"), *root.glob("outline/**/*.py")]
    signs = {sign for file in files for sign in file.read_text("utf-8") if not sign.isascii()}
    glyphs = TTFont(painting._FONTS / "Arimo-Regular.ttf").getBestCmap()
    assert "×" in signs and {sign for sign in signs if ord(sign) not in glyphs} == set()


def test_text_is_painted_without_the_machines_fonts(monkeypatch):
    svg = svg_of(GraphView(product_model()))
    monkeypatch.setattr(painting, "_BEYOND_OUR_FONTS", re.compile("(?!)"))
    assert painting.svg_to_png(svg) != painting.svg_to_png(re.sub("<text.*?</text>", "", svg))
    page = pypdfium2.PdfDocument(painting.svg_to_pdf(svg))[0]
    assert "MatMul" in page.get_textpage().get_text_range()
    assert page.get_size() == pytest.approx(painting.size_of(svg))


@pytest.mark.parametrize("weight", ["Regular", "Bold"])
def test_the_layout_measures_text_by_the_painted_font(weight):
    font = TTFont(painting._FONTS / f"Arimo-{weight}.ttf")
    glyphs = font.getBestCmap()
    source = (Path(__file__).parents[2] / "js/src/layout/widths.ts").read_text("utf-8")
    table = source.partition(weight.upper())[2].partition("\n};")[0]
    rows = re.findall(r"^  (\d+): .(.+).,$", table, re.MULTILINE)
    widths = {c: int(width) for width, row in rows for c in re.sub(r"\\(.)", r"\1", row)}
    assert set(map(chr, range(32, 127))) <= widths.keys()
    for letter, width in widths.items():
        real = 100 * font["hmtx"][glyphs[ord(letter)]][0] / font["head"].unitsPerEm
        assert real <= width < real + 2, letter
    ours = (code for code in range(0x3000) if not painting._BEYOND_OUR_FONTS.match(chr(code)))
    assert set(ours) <= glyphs.keys()


def places_within(svg, frame):
    """The corner of each box, from the corner of `frame`."""
    corners = {
        box.get("data-id"): complex(*map(float, re.findall(r"[-\d.]+", box.get("transform"))))
        for box in ElementTree.fromstring(svg).findall(".//*[@data-id]")
    }
    return {id: corner - corners[frame] for id, corner in corners.items()}


@pytest.mark.parametrize("name", ["layer.0.attention", "layer.1.attention", "layer.1"])
def test_a_focus_keeps_the_arrangement_of_the_whole_view(name):
    view = GraphView(transformer(3))
    view.expand_all()
    (place,) = view._controller.targets.places(name)
    state = view._controller.capture()
    part = places_within(render(focused(state, [place], "svg"), "svg"), place.id)
    whole = places_within(render(state, "svg"), place.id)
    shared = part.keys() & whole.keys()
    assert 5 < len(shared) < len(whole) / 2
    assert {id: part[id] for id in shared} == {id: whole[id] for id in shared}


def test_too_many_boxes_are_refused(monkeypatch):
    view = GraphView(two_blocks(), depth=1)
    monkeypatch.setattr(images, "MAX_BOXES", 3)
    with pytest.raises(ValueError, match=f"has {len(view.boxes())} boxes, and an image holds 3"):
        svg_of(view)


def test_a_large_pdf_is_scaled_to_fit(monkeypatch):
    monkeypatch.setattr(images, "MAX_PDF_SIDE", 100)
    pdf = render(GraphView(two_blocks())._controller.capture(), "pdf")
    assert max(pypdfium2.PdfDocument(pdf)[0].get_size()) == pytest.approx(100, abs=0.1)


def test_a_large_png_shrinks_and_then_is_refused(monkeypatch):
    state = GraphView(two_blocks())._controller.capture()
    monkeypatch.setattr(images, "MAX_PNG_SIDE", 700)
    assert max(Image.open(io.BytesIO(render(state, "png"))).size) <= 701
    monkeypatch.setattr(images, "MAX_PNG_SIDE", 50)
    with pytest.raises(ValueError, match=r"\.svg or \.pdf"):
        render(state, "png")


def test_a_slow_layout_is_stopped(monkeypatch, tmp_path):
    monkeypatch.setattr(worker, "TIME_LIMIT_SECONDS", 0)
    with pytest.raises(TimeoutError, match="Close some groups"):
        GraphView(two_blocks()).save(tmp_path / "model.svg")


def test_an_output_holds_the_widget_and_its_picture():
    view = GraphView(two_blocks(), depth=0)
    data, _ = DisplayFormatter().format(view)
    assert data["application/vnd.jupyter.widget-view+json"]["model_id"] == view.model_id
    assert {box.label for box in view.boxes()} <= set(texts(data["image/svg+xml"]))


@pytest.mark.parametrize("seed", range(20))
def test_any_view_gets_a_picture_in_silence(seed, capfd):
    direction = ("down", "right", "up", "left")[seed % 4]
    view = GraphView(random_model(random.Random(seed)), direction=direction)
    view.expand_all()
    assert len(texts(preview.preview_svg(view._controller.capture()))) > 1
    assert capfd.readouterr().err == ""


def test_a_large_view_is_pictured_by_its_upper_levels():
    view = GraphView(scoped_chain(20, 10))
    view.expand_all()
    svg = view._repr_mimebundle_()[0]["image/svg+xml"]
    assert 2 < svg.count("font-weight") <= preview.MAX_BOXES < len(view.boxes())


def test_a_crowded_top_level_gets_a_line_of_text(monkeypatch):
    monkeypatch.setattr(preview, "MAX_TOP_BOXES", 3)
    svg = preview.preview_svg(GraphView(product_model())._controller.capture())
    assert " ".join(texts(svg)).startswith("4 boxes are too many for a picture.")


def test_a_failure_to_draw_leaves_the_widget(monkeypatch):
    monkeypatch.setattr(preview, "_renderer", None)
    data, _ = GraphView(two_blocks())._repr_mimebundle_()
    assert set(data) == {"text/plain", "application/vnd.jupyter.widget-view+json"}


def test_a_slide_of_one_block_has_plain_ends_and_takes_the_name_that_is_drawn(tmp_path):
    model = parse("""net (float[2] x) => (float[2] y) {
        ["/net/a/Exp"] t0 = Exp(x)
        ["/net/mid/mid.0/Neg"] t1 = Neg(t0)
        ["/net/mid/mid.0/Sin"] t2 = Sin(t1)
        ["/net/b/Abs"] y = Abs(t2)
    }""")
    GraphView(model).save(tmp_path / "block.svg", focus="mid.0")
    texts = set(re.findall(r">([^<>]+)</text>", (tmp_path / "block.svg").read_text()))
    assert {"input", "Neg", "Sin", "output"} <= texts
    assert not {"t0", "t2", "Exp"} & texts
