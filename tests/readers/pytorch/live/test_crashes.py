"""A call that fails gives the graph up to the failure."""

import pytest
import torch
from support.torch_modules import Function
from torch import nn

from graphview import GraphView, ModelError, load
from graphview.readers.registry import read_source

ROWS = torch.ones(3, 4)


def test_the_failing_operator_is_the_last_node_with_its_real_inputs():
    def forward(m, x):
        return m.head(m.narrow(m.layer(x)))

    module = Function(forward, narrow=nn.Linear(5, 2), head=nn.Linear(2, 2))
    model = GraphView(module, inputs=ROWS).model
    failure = model.failure
    assert (failure.node, failure.node.name) == (model.main.nodes[-1], "linear_1")
    assert [value.shape for value in failure.node.inputs] == [(3, 4), (2, 5), (2,)]
    assert (failure.layer, failure.file) == ("narrow", __file__)
    assert failure.line == forward.__code__.co_firstlineno + 1
    with pytest.raises(RuntimeError) as plain:
        module(ROWS)
    assert failure.message == str(plain.value)
    assert ([layer.name for layer in model.idle_layers], model.main.outputs) == (["head"], ())
    with pytest.raises(ModelError, match=rf"in narrow \(test_crashes.py, line {failure.line}\)"):
        load(module, inputs=ROWS)


def test_an_index_out_of_range_is_found():
    failure = read_source(nn.Embedding(5, 2), inputs=torch.tensor([1, 9])).failure
    assert (failure.node.op, failure.arguments[1].extremes) == ("embedding", (1, 9))


@pytest.mark.parametrize(("winner", "fails"), [(1, False), (3, True)])
def test_an_index_that_a_large_layer_computes_is_checked(winner, fails):
    module = Function(lambda m, x: m.table(m.layer(x).argmax(1)), table=nn.Embedding(2, 2))
    module.layer.bias.data[winner] = 100
    assert bool(read_source(module, inputs=torch.ones(30_000, 4)).failure) == fails


@pytest.mark.parametrize(
    ("layer", "x"),
    [
        (nn.Linear(4, 2), torch.ones(30_000, 4).double()),
        (nn.Conv2d(3, 2, 3), torch.ones(2, 4, 200, 200)),
        (nn.Conv2d(3, 2, 5), torch.ones(9_000, 3, 4, 4)),
        (nn.BatchNorm2d(3), torch.ones(2, 4, 200, 200)),
        (nn.LayerNorm(5), torch.ones(30_000, 4)),
    ],
)
def test_a_large_layer_fails_as_in_a_plain_call(layer, x):
    with pytest.raises(RuntimeError) as plain:
        layer(x)
    assert read_source(layer, inputs=x).failure.message == str(plain.value)


def test_an_unrelated_exception_is_placed_where_it_arose():
    inner = Function(lambda m, x: {}["missing"])
    model = read_source(Function(lambda m, x: m.inner(m.layer(x)), inner=inner), inputs=ROWS)
    node = model.failure.node
    assert (node.op, node.scope, model.failure.in_operator) == ("KeyError", ("inner",), False)
    assert [value.name for value in node.inputs] == ["linear"]


def test_an_error_that_the_model_catches_is_no_failure():
    def forward(m, x):
        try:
            return x @ x
        except RuntimeError:
            return m.layer(x)

    assert [node.op for node in load(Function(forward), inputs=ROWS).nodes()] == ["linear"]


@pytest.mark.filterwarnings("ignore")
def test_a_failure_inside_torchscript_and_among_lazy_layers():
    inner = torch.jit.script(nn.Sequential(nn.ReLU(), nn.Linear(5, 2)))
    module = Function(lambda m, x: m.late(m.inner(x)), inner=inner, late=nn.LazyLinear(2))
    model = read_source(module, inputs=ROWS)
    assert model.failure.layer == "inner.1" and model.failure.message.startswith("mat1 and mat2")
    assert [(x.name, x.parameters) for x in model.idle_layers] == [("layer", 20), ("late", None)]


def test_of_two_readings_of_a_list_the_further_is_drawn():
    module = Function(lambda m, x: m.layer(x[0]["rows"]) @ x[0]["rows"])
    assert read_source(module, inputs=[{"rows": ROWS}]).failure.node.op == "matmul"


def test_an_interrupt_passes_and_leaves_pytorch_as_it_was():
    def interrupted(m, x):
        raise KeyboardInterrupt

    compile_ = torch.compile
    with pytest.raises(KeyboardInterrupt):
        load(Function(interrupted), inputs=ROWS)
    assert torch.compile is compile_ and not torch.compiler.is_compiling()
