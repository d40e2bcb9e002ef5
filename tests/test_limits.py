"""Long, deep, recursive and multiplying models neither hang nor overflow the stack."""

import pytest
from support.front_end import connect
from support.networks import Network
from support.onnx_text import parse

from graphview import GraphView, ModelError
from graphview.readers.common.limits import MAX_NESTING
from graphview.scene.search import search_unsent

MAIN = "net (float[2] x) => (float[2] y) { y = local.F0(x) }"


def nested(levels, body="q = local.F{}(p)"):
    callers = [f"F{n} (p) => (q) {{ {body.replace('{}', str(n + 1))} }}" for n in range(levels - 1)]
    return parse(MAIN, *callers, f"F{levels - 1} (p) => (q) {{ q = Relu(p) }}")


def chain(length):
    net, x = Network(named=False), "x"
    for _ in range(length):
        x = net.op("", "Relu", x)
    return net.finish({"x": (2,)}, x)


def test_a_chain_longer_than_the_stack():
    view = GraphView(chain(5000))
    assert len(view.boxes()) <= 40
    assert len(view.trace(view.model.nodes()[-1], "upstream")) >= 4999


def test_the_deepest_nesting_can_be_explored():
    view = GraphView(nested(MAX_NESTING))
    connect(view)
    (relu,) = view.model.find(op="Relu")
    view.highlight(relu)
    view.select(relu)
    view.trace(relu, "upstream")
    view.expand_all()
    assert view.selected_nodes == [relu]
    assert relu.outputs[0].shape == (2,)
    assert view.links()
    assert [hit["label"] for hit in search_unsent(view._controller.scene, (), "relu")] == ["ReLU"]


def test_deeper_nesting_is_refused():
    with pytest.raises(ModelError, match="limit of 100 levels"):
        GraphView(nested(MAX_NESTING + 1))


def test_functions_that_call_each_other():
    calls = [f"F{n} (p) => (q) {{ r = Neg(p) q = local.F{1 - n}(r) }}" for n in (0, 1)]
    view = GraphView(parse(MAIN, *calls))
    connect(view)
    view.expand_all()
    view.highlight(view.model.find(op="Neg"))
    view.trace(view.model.find(op="Neg"), "downstream")
    assert len(view.boxes()) < 20
    assert "calls itself" in view.model.warnings[0]


def test_functions_that_double_at_each_level():
    view = GraphView(nested(60, "r = local.F{}(p) q = local.F{}(r)"))
    front = connect(view)
    (relu,) = view.model.find(op="Relu")
    view.highlight(relu)
    assert "ReLU" in str(front.ask(method="search", query="relu"))
    for too_much in (view.expand_all, lambda: view.select(relu)):
        with pytest.raises(ValueError, match="limit"):
            too_much()
