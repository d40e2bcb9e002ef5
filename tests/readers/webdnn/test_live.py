"""WebDNN 1.2.11 does not import on today's Python, so these classes stand in for its own."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from graphview import GraphView, load


class Graph:
    def __init__(self, inputs, outputs):
        self.inputs, self.outputs = inputs, outputs


class Variable:
    def __init__(self, name):
        self.name, self.shape = name, (2, 3)
        self.order = SimpleNamespace(axes=[SimpleNamespace(name=axis) for axis in "NC"])
        self.attributes, self.input_to, self.output_from = set(), set(), None


class ConstantVariable(Variable):
    data = np.arange(6, dtype=np.float32).reshape(2, 3)


class TextureShape:
    height, width = 1, 6


class ChannelMode:
    mode = SimpleNamespace(name="RGBA")


def apply(op, result, **inputs):
    operator, y = type(op, (), {})(), Variable(result)
    vars(operator).update(name=f"{op}0", parameters={}, inputs=inputs, outputs={"y": y})
    y.output_from = operator
    for variable in inputs.values():
        variable.input_to.add(operator)
    return y


@pytest.fixture(autouse=True)
def webdnn(monkeypatch):
    monkeypatch.setitem(sys.modules, "webdnn.graph.graph", SimpleNamespace(Graph=Graph))


@pytest.fixture
def fused():
    dummies = [Variable("dummy0"), ConstantVariable("dummy1")]
    total = apply("ElementwiseAdd", "total", x0=dummies[0], x1=dummies[1])
    x = Variable("x")
    x.attributes |= {TextureShape(), ChannelMode()}
    y = apply("FusedElementwise", "y", x1=ConstantVariable("bias"), x0=x)
    y.output_from.sub_graph = Graph(dummies, [apply("Relu", "dummy2", x0=total)])
    return Graph([x], [y])


def test_variables_keep_their_facts_and_stay_untouched(fused):
    model = load(fused)
    x, bias, y = map(model.value, ("x", "bias", "y"))
    assert (model.main.inputs, model.main.outputs, bias.role) == ((x,), (y,), "weight")
    assert x.attrs == {"Order": "[N, C]", "TextureShape": (1, 6), "ChannelMode": "RGBA"}
    assert y.attrs == {"Order": "[N, C]"} and not fused.outputs[0].attributes
    np.testing.assert_array_equal(bias.numpy(), ConstantVariable.data)
    assert not np.shares_memory(bias.numpy(), ConstantVariable.data)


def test_a_fused_operator_opens_onto_the_real_variables(fused):
    (add,) = load(fused).find("ElementwiseAdd")
    assert [(v.name, v.role) for v in add.inputs] == [("x", "activation"), ("bias", "activation")]
    boxes = {box.label: box for box in GraphView(fused, depth=9).boxes()}
    assert boxes["Relu"].parent == boxes["ElementwiseAdd"].parent == boxes["FusedElementwise"].id


def test_the_graph_ends_at_its_inputs_and_outputs():
    x = apply("Abs", "x", x0=Variable("before"))
    hidden = apply("Relu", "hidden", x0=x)
    apply("Sin", "dead end", x0=hidden)
    y = apply("Exp", "y", x0=hidden)
    apply("Log", "after", x0=y)
    assert {node.op for node in load(Graph([x], [y])).nodes()} == {"Relu", "Sin", "Exp"}


def test_a_long_chain():
    x = y = Variable("x")
    for index in range(2000):
        y = apply("Relu", f"h{index}", x0=y)
    assert len(load(Graph([x], [y])).nodes()) == 2000
