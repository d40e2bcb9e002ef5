import random

import onnx.inliner
import pytest
from support.random_models import random_model
from support.sample_models import counting_loop, crossed_calls

from graphview import GraphView


def names(nodes):
    return {node.name for node in nodes}


def test_a_trace_follows_only_the_path_taken_through_each_call():
    view = GraphView(crossed_calls())
    assert names(view.trace("x", "downstream")) == {"first", "second", "left", "right", "end_x"}
    view.expand_all()
    first_left = next(box for box in view.boxes() if box.label == "Relu")
    assert names(view.trace(first_left, "upstream")) == {"left"}
    assert "end_z" not in names(view.trace(first_left, "downstream"))


def test_a_trace_crosses_captures_and_conditions():
    view = GraphView(counting_loop())
    assert "make_step" in names(view.trace("accumulate", "upstream"))
    assert names(view.trace("make_step", "downstream")) == {"make_step", "repeat", "accumulate"}
    assert "accumulate" in names(view.trace("trips", "downstream"))


@pytest.mark.parametrize("seed", range(25))
def test_upstream_agrees_with_the_inlined_model(seed):
    proto = random_model(random.Random(seed))
    for node in proto.graph.node:
        if node.op_type in ("If", "Loop"):
            node.op_type = "Sum"
            del node.attribute[:]
    flat = onnx.inliner.inline_local_functions(proto)
    producer = {name: node for node in flat.graph.node for name in node.output}
    pending, needed = [proto.graph.output[0].name], set()
    while pending:
        if (name := pending.pop()) in producer and name not in needed:
            needed.add(name)
            pending += producer[name].input
    view = GraphView(proto)
    traced = view.trace(view.model.main.outputs[0], "upstream")
    plain = [node for node in view.model.main.nodes if not node.bodies]
    assert [n for n in plain if n in traced] == [n for n in plain if n.outputs[0].name in needed]
