"""What a run puts on the picture, and what of it is sent and exported."""

import base64
import io
import json
import re

import numpy as np
import pytest
import torch
from PIL import Image
from support import language
from support.front_end import FrontEnd, unpack
from support.language import picture, to_tensor

from graphview import GraphView
from graphview.scene.exhibits.pictures import as_seen


def pixels_of(address):
    file = io.BytesIO(base64.b64decode(address.partition(",")[2]))
    return np.asarray(Image.open(file).convert("RGBA"))


def names_at(front, box, side="outputs"):
    value = box[side][0]["value"]
    return front.ask(method="heatMap", box=box["id"], value=value, plane=None)["result"].get(
        "names"
    )


def page_of(view, path, **options):
    view.save(path, **options)
    part = lambda name: re.search(f'id="{name}"[^>]*>(.*?)<', path.read_text())[1]  # noqa: E731
    return unpack(json.loads(part("traits"))["_decorations"]), unpack(part("answers"))


def test_only_the_attention_on_show_is_painted_and_a_long_text_stays_small():
    view = GraphView(language.gpt2(), processor=language.tokenizer(), inputs="the cat")
    front = FrontEnd(view)
    view.run("the cat sat on " * 256)
    (first,) = front.decorations["sprites"]
    assert front.bytes_heard < 60_000
    view.insets = []
    view.inset("transformer.h.1")
    (second,) = front.decorations["sprites"]
    assert first["box"] != second["box"]
    found = front.ask(method="head", box=second["box"], head=0)["result"]
    assert (found["keys"]["size"], found["keys"]["block"]) == (1024, 4)
    # Nothing looks ahead, so the upper right of each head is clear.
    alpha = pixels_of(second["picture"])[:82, :82, 3]
    assert alpha[40:, :30].any() and not alpha[:30, 40:].any()


def test_no_sheet_paints_a_nan_as_zero():
    model = language.cnn()
    view = GraphView(model, processor=to_tensor, inputs=picture())
    front = FrontEnd(view)
    first = next(b["id"] for b in front.boxes.values() if b.get("slab", {}).get("maps"))
    with torch.no_grad():
        model[0].bias[2] = torch.nan
    view.run(picture())
    assert front.ask(method="sheet", box=first, page=0)["result"] is None


def test_a_sheet_has_every_channel_and_a_first_layer_its_kernels():
    model = language.cnn()
    with torch.no_grad():
        model[0].weight[1] = torch.tensor([1.0, 0, -1])[:, None, None]
        model[0].weight[2], model[0].bias[2] = 0, 0
    front = FrontEnd(GraphView(model, processor=to_tensor, inputs=picture()))
    first, _, second, _ = (b["id"] for b in front.boxes.values() if b.get("slab", {}).get("maps"))
    sheet = front.ask(method="sheet", box=first, page=0)["result"]
    maps, kernels = (pixels_of(sheet[name]["picture"]) for name in ("maps", "kernels"))
    assert kernels[50, 250].tolist() == [255, 127, 0, 255]
    assert maps[..., 3].any() and not maps[:170, 370:, 3].any()
    pages = [front.ask(method="sheet", box=second, page=at)["result"] for at in (0, 1)]
    assert [(p["first"], p["maps"]["count"], "kernels" in p) for p in pages] == [
        (0, 64, False),
        (64, 6, False),
    ]


@pytest.mark.parametrize(
    "normalise",
    [
        lambda x: x,
        lambda x: x * 255,
        lambda x: x * 2 - 1,
        lambda x: (x - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
        lambda x: x[..., ::-1] * 255 - [103.939, 116.779, 123.68],
    ],
)
def test_an_input_is_shown_in_its_own_colours(normalise):
    original = np.asarray(picture(size=(32, 32)))
    assert abs(as_seen(normalise(original / 255), 32) - original.astype(int)).max() <= 1


def test_axes_are_named_where_the_graph_shows_them():
    view = GraphView(language.llama("eager"), processor=language.tokenizer(), inputs="the cat sat")
    view.plumbing = True
    view._controller.finish()
    front = FrontEnd(view)
    by_op = {box.get("op"): box for box in reversed(front.boxes.values())}
    assert names_at(front, by_op["softmax"]) == ["batch", "head", "token", "token"]
    assert names_at(front, by_op["silu"]) == ["batch", "token", "channel"]
    output = next(box for box in front.boxes.values() if box["kind"] == "output")
    assert names_at(front, output, "inputs") == ["batch", "token", ""]

    front = FrontEnd(GraphView(language.cnn(), processor=to_tensor, inputs=picture()))
    by_op = {box.get("op"): box for box in front.boxes.values()}
    assert names_at(front, by_op["max_pool2d"]) == ["batch", "channel", "row", "column"]
    assert names_at(front, by_op["linear"]) == ["batch", ""]


def test_without_a_processor_the_maps_are_numbered():
    view = GraphView(language.gpt2())
    view.run({"input_ids": language.ids_of("the cat sat")})
    front = FrontEnd(view)
    (sprite,) = front.decorations["sprites"]
    assert front.ask(method="head", box=sprite["box"], head=0)["result"]["keys"] == {
        "size": 3,
        "block": 1,
    }


def test_a_page_holds_what_is_on_show_or_asked_for(tmp_path):
    view = GraphView(language.gpt2(), processor=language.tokenizer(), inputs="the <b>& 猫")
    decorations, answers = page_of(view, tmp_path / "shown.html")
    assert len(decorations["sprites"]) == len(answers["maps"]) == 1
    assert "values" not in answers and not decorations["prompt"]["takes"]
    decorations, answers = page_of(view, tmp_path / "all.html", values="transformer.h")
    assert len(decorations["sprites"]) == 2

    view.save(tmp_path / "view.svg")
    svg = (tmp_path / "view.svg").read_text(encoding="utf-8")
    assert ">&lt;b&gt;&amp;<" in svg and ">猫<" in svg and svg.count("<image") == 1
    view.insets = []
    assert "maps" not in page_of(view, tmp_path / "closed.html")[1]
    view.save(tmp_path / "layer.svg", focus="transformer.h.1")
    assert "<image" in (tmp_path / "layer.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("make", [language.gpt2, language.llama, language.bert])
def test_a_sentence_of_another_length_leaves_the_titles(make):
    view = GraphView(make(), processor=language.tokenizer())
    before = [box.title for box in view.boxes(insets=True)]
    view.run("the cat sat")
    assert [box.title for box in view.boxes(insets=True)] == before


def test_a_single_convolution_shows_its_maps_too():
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Flatten())
    front = FrontEnd(GraphView(model, processor=to_tensor, inputs=picture()))
    assert front.decorations["sprites"][-1]["channels"] == [0, 1, 2, 3]
