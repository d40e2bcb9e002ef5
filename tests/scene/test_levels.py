import random

import numpy as np
import pytest
from onnx import numpy_helper
from support.front_end import connect
from support.random_models import make_model, random_model, weight
from support.sample_models import counting_loop, crossed_calls, node, two_blocks

from graphview import GraphView


def by_label(proto, **options):
    return {box["label"]: box for box in connect(GraphView(proto, **options)).boxes.values()}


def test_boxes_say_what_they_hold():
    boxes = by_label(two_blocks())
    assert boxes["x"]["detail"] == "f32[B,4]"
    assert (boxes["encoder"]["parameters"], boxes["encoder"]["ops"]) == (30, 3)
    assert (boxes["project"]["title"], boxes["project"]["detail"]) == ("Linear 4 → 6", "project")
    assert boxes["Div"]["detail"] == "by 2"
    assert boxes["Div"]["folded"] == [["Constant", "/head/Constant"]]
    assert boxes["Softmax"]["attrs"] == [["axis", "1"]]


def test_a_shared_weight_counts_once():
    nodes = [node("Add", ["x", "w"], "a"), node("Mul", ["a", "w"], "y")]
    scene = connect(GraphView(make_model(nodes, ["x"], ["y"], [weight("w")]))).scene
    assert scene["summary"]["parameters"] == 4


def test_numbers_that_json_cannot_hold_travel_as_text():
    constants = [
        numpy_helper.from_array(np.array([-1, 2**63 - 1]), "big"),
        numpy_helper.from_array(np.array([np.nan, -np.inf], np.float32), "odd"),
    ]
    proto = make_model([node("Custom", ["big", "odd"], "y", alpha=np.inf)], [], ["y"], constants)
    (level,) = connect(GraphView(proto)).scene["levels"]
    previews = {value["id"]: value.get("preview") for value in level["values"]}
    assert previews == {"big": "[-1, 9223372036854775807]", "odd": "[nan, -inf]", "y": None}
    assert level["boxes"][0]["attrs"] == [["alpha", "inf"]]


def test_a_closed_call_says_which_inputs_reach_which_outputs():
    first = next(b for b in connect(GraphView(crossed_calls())).boxes.values() if "reach" in b)
    assert first["reach"] == [["x", ["a"]], ["z", ["b"]]]


def test_a_loop_marks_its_back_edge_and_its_trip_count():
    levels = connect(GraphView(counting_loop())).scene["levels"]
    links = [link for level in levels for link in level["links"]]
    assert {link["port"].rpartition(":")[2] for link in links if "back" in link} == {"sum", "again"}
    assert [(link["port"], link["argument"]) for link in links if "steers" in link] == [
        ("trips", "M")
    ]


@pytest.mark.parametrize("seed", range(20))
def test_levels_are_whole(seed):
    view = GraphView(random_model(random.Random(seed)), tensors=seed % 2 == 0)
    levels = connect(view).scene["levels"]
    ids = [box["id"] for level in levels for box in level["boxes"]]
    assert len(ids) == len(set(ids))
    entering = {
        (link["target"], link.get("targetPort", link["port"]))
        for level in levels
        for link in level["links"]
    }
    for level in levels:
        ends = {"", *(box["id"] for box in level["boxes"])}
        values = {value["id"] for value in level["values"]}
        pins = [pin for box in level["boxes"] for pin in box["inputs"] + box["outputs"]]
        assert {pin["value"] for pin in pins if "value" in pin} <= values
        assert len({link["id"] for link in level["links"]}) == len(level["links"])
        for link in level["links"]:
            assert {link["source"], link["target"]} <= ends
            assert link["port"] in values
            assert link["source"] or (level["id"], link.get("sourcePort", link["port"])) in entering
