"""Whatever can be called is drawn, truly, and is the same afterwards."""

import copy
import dataclasses
import io
import types

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support.torch_modules import Function
from torch import nn
from torch.ao import quantization

from graphview import GraphView, cost, load
from graphview.readers.pytorch.live.containers import named_tensors
from graphview.runtime.executing import run_model

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = torch.randn(3, 4, generator=torch.Generator().manual_seed(0))


def perceptron():
    return nn.Sequential(nn.Linear(4, 6), nn.Sequential(nn.Tanh(), nn.Linear(6, 4)))


def around(inner):
    return Function(lambda m, x: m.inner(m.layer(x)), inner=inner)


def reloaded(module):
    torch.jit.save(module, file := io.BytesIO())
    return torch.jit.load(io.BytesIO(file.getvalue()))


def slope(m, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(m.layer(x).tanh().sum(), x, create_graph=True)[0]


def filled(m, x):
    result = x.new_zeros(3, 8)
    result[:, :4].copy_(m.layer(x))
    result.data[:, 4:] = x
    return result


@dataclasses.dataclass(frozen=True, slots=True)
class Batch:
    rows: torch.Tensor
    more: types.SimpleNamespace


class Shadowing(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, x):
        return self.layer(x)

    def train(self, loader, epochs):
        raise AssertionError

    parameters = modules = children = named_modules = named_parameters = buffers = eval = train


class Adapting(nn.Linear):
    def __call__(self, a, b):
        return super().__call__(a + b)


CASES = {
    "scripted": lambda: (around(torch.jit.script(perceptron())), ROWS),
    "traced": lambda: (around(torch.jit.trace(perceptron(), ROWS)), ROWS),
    "loaded": lambda: (reloaded(torch.jit.trace(around(perceptron()), ROWS)), ROWS),
    "compiled": lambda: (around(torch.compile(perceptron(), backend="eager")), ROWS),
    "fx": lambda: (around(torch.fx.symbolic_trace(perceptron())), ROWS),
    "parallel": lambda: (nn.DataParallel(perceptron()), ROWS),
    "gradient": lambda: (Function(slope), ROWS),
    "vmap": lambda: (Function(lambda m, x: torch.vmap(m.layer)(x)), ROWS),
    "grad": lambda: (
        Function(lambda m, x: torch.func.grad(lambda y: m.layer(y).sin().sum())(x)),
        ROWS,
    ),
    "jacobian": lambda: (
        Function(lambda m, x: torch.vmap(torch.func.jacrev(lambda y: m.layer(y).sin()))(x)),
        ROWS,
    ),
    "jvp": lambda: (Function(lambda m, x: torch.func.jvp(m.layer, (x,), (x.cos(),))), ROWS),
    "functional": lambda: (
        Function(lambda m, x: torch.func.functional_call(m.layer, {"bias": m.layer.bias * 2}, x)),
        ROWS,
    ),
    "filled": lambda: (Function(filled), ROWS),
    "object": lambda: (
        Function(lambda m, x: m.layer(x.rows) + x.more.list[0]),
        Batch(ROWS, types.SimpleNamespace(list=[ROWS + 1])),
    ),
    "list": lambda: (Function(lambda m, x: m.layer(x[0]["a"])), [{"a": ROWS}]),
    "tuple": lambda: (Function(lambda m, x: m.layer(x[0]) * x[1]), (ROWS, ROWS + 1)),
    "sparse": lambda: (
        Function(lambda m, x: torch.sparse.mm(x[1], m.layer(x[0]))),
        [ROWS, torch.eye(3).to_sparse()],
    ),
    "distribution": lambda: (
        Function(lambda m, x: torch.distributions.Categorical(logits=m.layer(x)).entropy()),
        ROWS,
    ),
    "shadowing": lambda: (Shadowing(), ROWS),
}


def upstream(model):
    nodes, waiting = set(), [value.producer for value in model.main.outputs]
    while waiting:
        if (node := waiting.pop()) and node not in nodes:
            nodes.add(node)
            waiting += [*node.control_inputs, *(value.producer for value in node.inputs if value)]
    return {value for node in nodes for value in node.inputs}


@pytest.mark.parametrize("case", CASES)
def test_it_draws_with_its_weights_and_runs_to_its_own_results(case):
    module, inputs = CASES[case]()
    model = load(module, inputs=inputs)
    with torch.compiler.set_stance("force_eager"):
        truth = [tensor.detach() for tensor in named_tensors(module(inputs)).values()]
    weights = [value for value in model.main.values.values() if value.role == "weight"]
    count = sum(p.numel() for m in walk(module) for p in dict(m._parameters.items()).values())
    assert cost(model).parameters == sum(np.prod(value.shape) for value in weights) == count
    assert [value.shape for value in model.main.outputs] == [tensor.shape for tensor in truth]
    assert upstream(model) >= {*model.main.inputs, *weights}
    assert not model.idle_layers
    run = run_model(model, inputs)
    assert run.error is None
    for found, expected in zip(run.outputs.values(), truth, strict=True):
        assert_allclose(found, expected, atol=1e-6)


def walk(module):
    yield module
    for child in dict(module._modules.items()).values():
        yield from walk(child)


@pytest.mark.parametrize("case", ["scripted", "traced", "loaded", "compiled"])
def test_layers_inside_a_wrapper_have_their_scopes(case):
    module, inputs = CASES[case]()
    model = load(module, inputs=inputs)
    scopes = [("layer",), ("inner", "0"), ("inner", "1", "0"), ("inner", "1", "1")]
    assert [node.scope for node in model.nodes()] == scopes
    assert model.main.scope_classes["inner", "1", "0"] == "Tanh"


def test_a_module_that_is_entered_through_another_method_is_a_scope():
    class Coder(nn.Sequential):
        def encode(self, x):
            return self[0].forward(x).relu()

    model = load(
        Function(lambda m, x: m.coder.encode(x), coder=Coder(nn.Linear(4, 2))), inputs=ROWS
    )
    assert [node.scope for node in model.nodes()] == [("coder", "0"), ("coder",)]


def test_a_call_of_its_own_may_take_other_arguments():
    assert [node.op for node in load(Adapting(4, 2), inputs=(ROWS, ROWS)).nodes()] == [
        "add",
        "linear",
    ]


def test_quantised_layers_have_the_weights_of_the_float_ones():
    class Reader(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.head = nn.LSTM(4, 5, 2, bidirectional=True), nn.Linear(10, 2)

        def forward(self, x):
            return self.head(self.lstm(x)[0])

    static = nn.Sequential(quantization.QuantStub(), nn.Conv1d(3, 5, 3, 2), nn.Linear(1, 2)).eval()
    static.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    observed = quantization.prepare(static)
    observed(ROWS[None])
    dynamic = Reader().eval()
    for original, packed, x in (
        (static, quantization.convert(observed), ROWS[None]),
        (dynamic, quantization.quantize_dynamic(dynamic), ROWS[:, None]),
    ):
        model, truth = load(packed, inputs=x), cost(load(original, inputs=x))
        assert cost(model).parameters == truth.parameters
        assert truth.flops <= cost(model).flops < 1.5 * truth.flops
        assert not model.idle_layers
        assert run_model(model, x).error is None


def test_a_sparse_product_costs_what_it_stores():
    module = Function(lambda m, x: x[0] @ x[1])
    assert cost(load(module, inputs=[torch.eye(3).to_sparse(), ROWS])).flops == 2 * 3 * 4


def test_lazy_layers_are_sized_in_a_copy():
    module = nn.Sequential(nn.LazyLinear(5), nn.LazyBatchNorm1d())
    assert cost(load(module, inputs=ROWS)).parameters == 25 + 10
    assert all(layer.has_uninitialized_params() for layer in module)
    assert module(torch.ones(2, 7)).shape == (2, 5)


def test_layers_that_never_ran_are_listed():
    spare = nn.ModuleList([nn.Linear(4, 4), nn.Sequential(nn.ReLU(), nn.Linear(4, 2))])
    attention = nn.MultiheadAttention(4, 2)  # It reads `out_proj` without calling it.
    module = Function(lambda m, x: m.spare[0](m.heads(x, x, x)[0]), spare=spare, heads=attention)
    model = load(module, inputs=ROWS)
    found = [(layer.path, layer.kind, layer.parameters) for layer in model.idle_layers]
    assert found == [(("layer",), "Linear", 20), (("spare.1",), "Sequential", 10)]
    assert [(x.name, x.detail) for x in model.idle_layers[1].inner] == [("spare.1.1", "4 → 2")]


def test_a_model_without_data_may_ask_for_values():
    def routed(m, x):
        assert x.tolist() == ROWS.tolist() and (torch.arange(3, device=x.device) < 3).all()
        chosen = m.layer(x).argmax(1)
        for expert in chosen.unique().tolist():
            x = x.index_add(0, rows := torch.where(chosen == expert)[0], m.layer(x[rows]))
        return x

    model = load(Function(routed).to("meta"), inputs=ROWS)
    assert (model.main.outputs[0].shape, len(model.find("linear"))) == ((3, 4), 2)
    assert any("zeros stood in" in warning for warning in model.warnings)


def test_a_model_built_on_meta_may_hold_tensors_that_ignored_the_device():
    with torch.device("meta"):
        module = Function(lambda m, x: (m.layer(x) * m.scale.exp()).add_(m.shift))
        module.scale = nn.Parameter(torch.Tensor(4))
        module.register_buffer("shift", torch.from_numpy(np.ones(4, "float32")))
    assert not module.scale.is_meta and not module.shift.is_meta
    assert load(module, inputs=ROWS).main.outputs[0].shape == (3, 4)


def test_one_layer_left_on_meta_is_a_mistake():
    module = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), nn.GroupNorm(2, 4, device="meta"))
    assert GraphView(module, inputs=ROWS).model.failure.layer == "2"


def test_large_layers_are_not_computed():
    module = nn.Sequential(*(nn.Conv2d(64, 64, 3, padding=1) for _ in range(3)))
    images = torch.ones(8, 64, 32, 32)
    with torch.profiler.profile(record_shapes=True) as profile:
        model = load(module, inputs=images)
    kernels = [event for event in profile.events() if event.name == "aten::_convolution"]
    assert {event.input_shapes[0][0] for event in kernels} == {0}
    assert model.main.outputs[0].shape == images.shape


def test_what_a_model_prints_is_true_and_printed_once(capsys):
    def printing(m, x):
        print(y := m.layer(x).detach())
        return y.relu()

    module, x = Function(printing), torch.randn(20_000, 4)
    assert [node.op for node in load(module, inputs=x).nodes()] == ["linear", "detach", "relu"]
    assert capsys.readouterr().out == f"{module.layer(x).detach()}\n"


@pytest.mark.parametrize("ending", ["returns", "branches", "raises"])
def test_a_call_leaves_no_mark(ending):
    outside = torch.zeros(2)

    def meddling(m, x):
        m.state.history[0].append(x)
        m.steps += 1
        m.added = nn.ReLU()
        m.layer.register_forward_hook(lambda *_: None)
        m.layer.bias.data = m.layer.bias.data + 1
        m.layer.weight.data.mul_(2)
        m.norm.bias.requires_grad_(False)
        outside.add_(1)
        y = m.norm(m.layer(x)) + torch.rand(4, generator=m.generator) + torch.rand(4)
        m.eval()
        if ending == "branches":
            y.sum().backward()
        return y @ y if ending == "raises" else y

    members = {"state": types.SimpleNamespace(history=[[]]), "generator": torch.Generator()}
    module = Function(meddling, norm=nn.BatchNorm1d(4), steps=0, **members)
    module.layer.weight.grad = torch.ones(4, 4)
    pending = module.layer(ROWS.clone().requires_grad_()).sum()
    state, random = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    view = GraphView(module, inputs=ROWS)
    assert bool(view.model.failure) == (ending == "raises")
    if not view.model.failure:
        view.run(ROWS)
    torch.testing.assert_close(module.state_dict(), state, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random) and not outside.any()
    assert torch.equal(module.generator.get_state(), torch.Generator().get_state())
    assert (module.state.history, module.steps, hasattr(module, "added")) == ([[]], 0, False)
    assert module.norm.training and module.norm.bias.requires_grad
    assert not module.layer._forward_hooks and not torch.compiler.is_exporting()
    assert module.layer.bias.grad is None and module.layer.weight.grad.eq(1).all()
    pending.backward()


def test_an_operator_has_pytorchs_documentation():
    model = load(Function(lambda m, x: m.layer(x)[1:].relu_().permute(1, 0)), inputs=ROWS)
    linear, part, relu, permute = (node.spec.doc() for node in model.nodes())
    assert "Applies a linear transformation" in linear and ":math:" not in linear
    assert "x[start:end:step]" in part and "rectified" in relu and "**Args:**" in permute
