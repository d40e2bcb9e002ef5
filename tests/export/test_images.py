import io
import random
import re
import shutil
import subprocess
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import pytest
from IPython.core.formatters import DisplayFormatter
from onnx import helper
from PIL import Image
from playwright.sync_api import sync_playwright
from support.random_models import make_model, random_model, tensor_info
from support.sample_models import scoped_chain, two_blocks

from graphview import GraphView
from graphview.export import FORMATS, engine, images, palette, preview, render
from graphview.ir import Category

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
    assert shown <= set(texts(engine.run_apart(odd_files["dot"].read_text("utf-8"), "svg")))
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


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_a_pdf_holds_the_names_as_text(odd_files):
    text = subprocess.check_output(["pdftotext", "-raw", odd_files["pdf"], "-"]).decode()
    assert [name for name in NAMES.values() if name.isascii() and name not in text] == []


def test_the_palette_is_the_front_ends():
    css = (Path(__file__).parents[2] / "js/src/canvas/styles/colors.css").read_text()
    light = css.partition("}")[0]
    assert dict(re.findall(r"--gv-tone-(\w+): (#\w+)", light)) == palette.TONES
    assert dict(re.findall(r"--gv-link-(\w+): (#\w+)", light)) == palette.LINK_TONES
    assert re.findall(r"--gv-ramp-\w+: (#\w+)", light) == [palette.RAMP_LOW, palette.RAMP_HIGH]
    assert set(palette.TONES) == set(get_args(Category))


@pytest.mark.parametrize("css", ["Red", "#f00", "#ff0000ff", "rgb(100% 0 0)", "hsl(0,100%,50%)"])
def test_css_colours(css):
    assert palette.from_css(css) == "#ff0000"


def test_a_legend_and_notes_are_drawn():
    view = GraphView(two_blocks(), depth=0)
    view.color_by(lambda node: "early" if node is view.model.main.nodes[0] else "late")
    view.note(view.model.main.nodes[0], "Start **here**")
    shown = texts(render(view._controller.capture(), "svg"))
    assert {"early", "late"} <= set(shown)
    assert any(text.endswith("Start here") for text in shown)


def test_a_large_png_shrinks_and_then_is_refused(monkeypatch):
    state = GraphView(two_blocks())._controller.capture()
    monkeypatch.setattr(images, "MAX_PNG_SIDE", 700)
    assert max(Image.open(io.BytesIO(render(state, "png"))).size) <= 701
    monkeypatch.setattr(images, "MAX_PNG_SIDE", 50)
    with pytest.raises(ValueError, match=r"\.svg or \.pdf"):
        render(state, "png")


def test_a_slow_layout_is_stopped(monkeypatch, tmp_path):
    monkeypatch.setattr(engine, "TIME_LIMIT_SECONDS", 0)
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


def test_a_failure_to_draw_leaves_the_widget(monkeypatch):
    monkeypatch.setattr(engine, "run", None)
    data, _ = GraphView(two_blocks())._repr_mimebundle_()
    assert set(data) == {"text/plain", "application/vnd.jupyter.widget-view+json"}
