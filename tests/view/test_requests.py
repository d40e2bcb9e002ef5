import numpy as np
import onnx
from browser.models import nested_encoder
from support.front_end import FrontEnd, connect
from support.random_models import make_model, weight
from support.sample_models import multiplying_functions, node, two_blocks

from graphview import GraphView
from graphview.scene.search import search_unsent


def box_of(front, op):
    return next(id for id, box in front.boxes.items() if box.get("op") == op)


def test_documentation_comes_from_the_schema():
    front = connect(GraphView(two_blocks()))
    assert "exponential" in front.ask(method="doc", box=box_of(front, "Softmax"))["result"]


def test_statistics_of_a_weight():
    front = connect(GraphView(two_blocks()))
    stats = front.ask(method="tensor", box=box_of(front, "MatMul"), value="w")["result"]
    rows = dict(stats["rows"])
    assert (rows["minimum"], rows["maximum"], rows["mean"]) == ("0", "23", "11.5")
    assert rows["deviation"] == f"{np.arange(24).std():.4g}"
    assert sum(stats["histogram"]) == 24


def test_an_overwritten_file_never_shows_the_wrong_weights(tmp_path):
    def save(rows):
        proto = make_model([node("Add", ["x", "w"], "y")], ["x"], ["y"], [weight("w", (rows, 4))])
        onnx.save(proto, tmp_path / "m.onnx")

    save(5000)
    front = connect(GraphView(tmp_path / "m.onnx"))
    save(3)
    assert "view.update" in front.ask(method="tensor", box=box_of(front, "Add"), value="w")["error"]


def test_search_reaches_levels_that_were_not_sent():
    view = GraphView(multiplying_functions())
    hit = FrontEnd(view).ask(method="search", query="relu")["result"][0]
    view.expanded = hit["path"]
    assert [box.label for box in view.boxes() if box.id == hit["box"]] == ["Relu"]


def test_a_module_in_levels_that_were_not_sent_is_the_first_hit():
    view = GraphView(nested_encoder())
    view.select(path := "encoder.layer.2.attention")
    first, *_ = search_unsent(view._controller.scene, {""}, path)
    assert first["module"]["boxes"] == list(view.selection)
    assert first["box"] == max(view.selected_boxes, key=lambda box: len(box.nodes)).id
    view.expanded = first["module"]["open"]
    assert set(view.selection) <= {box.id for box in view.boxes()}
