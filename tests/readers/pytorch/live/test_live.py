"""Live PyTorch models, drawn and run, against PyTorch's own results."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from graphview import GraphView, ModelError, cost, load
from graphview.runtime.executing import run_model

IMAGES = torch.randn(2, 3, 8, 8, generator=torch.Generator().manual_seed(0))
ROWS = torch.ones(2, 4)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 3, 3, padding=1)
        self.norm = nn.BatchNorm2d(3)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        return self.relu(x + self.relu(self.norm(self.conv(x))))


class Net(nn.Module):
    def __init__(self, branches=False):
        super().__init__()
        self.blocks = nn.Sequential(Block(), Block())
        self.drop = nn.Dropout()
        self.branches = branches
        self.calls = []

    def forward(self, images):
        self.calls.append(1)
        if self.branches and images.sum() > 1000:
            images = -images
        return self.drop(self.blocks(images)).mean((2, 3))


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.layer = nn.Linear(4, 4)
        self.function = function

    def forward(self, x):
        return self.function(self.layer, x)


def parameters(model):
    return sum(np.prod(v.shape) for v in model.main.values.values() if v.role == "weight")


def outputs(model, inputs):
    run = run_model(model, inputs)
    assert run.fault is None, run
    return list(run.outputs.values())


both_routes = pytest.mark.parametrize("branches", [False, True], ids=["exported", "recorded"])


@both_routes
def test_modules_give_scopes_lines_shapes_and_weights(branches, capfd):
    net = Net(branches).eval()
    model = load(net, inputs=IMAGES)
    assert ["path that ran" in warning for warning in model.warnings] == [True] * branches
    assert capfd.readouterr() == ("", "")
    conv = model.find("conv2d")[1]
    assert conv.scope == ("blocks", "1", "conv")
    assert model.main.scope_classes["blocks", "1"] == "Block"
    assert conv.metadata["source"].startswith(__file__)
    assert "self.conv(x)" in conv.metadata["code"]
    assert (conv.outputs[0].shape, conv.spec.category) == ((2, 3, 8, 8), "conv")
    assert [node.scope[-1] for node in model.find("relu_")] == ["relu", "relu@1"] * 2
    assert [value.name for value in model.main.inputs] == ["images"]
    assert parameters(model) == sum(p.numel() for p in net.parameters())
    assert_array_equal(conv.inputs[1].numpy(), net.blocks[1].conv.weight.detach())

    run = run_model(model, IMAGES * 2)
    assert_allclose(run.outputs["output"], net(IMAGES * 2).detach(), atol=1e-6)
    assert run[model.find("batch_norm")[0].outputs[0]].min() < 0  # From before the in-place ReLU.


@both_routes
def test_drawing_and_running_change_nothing(branches):
    net = Net(branches).train()
    net.blocks[1].eval()
    state, random = copy.deepcopy(net.state_dict()), torch.get_rng_state()
    modes = [module.training for module in net.modules()]
    assert GraphView(net, inputs=IMAGES).run(IMAGES).fault is None
    torch.testing.assert_close(net.state_dict(), state, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random)
    assert [module.training for module in net.modules()] == modes
    assert net.calls == []
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in net.modules())
    net(IMAGES).sum().backward()


def test_writes_to_weights_and_inputs_are_undone():
    def scribble(layer, x):
        layer.weight.data[0].zero_()
        return layer(x.mul_(2)) if x.sum() > 0 else x

    net, x = Function(scribble), ROWS.clone()
    before = net.layer.weight.clone()
    outputs(load(net, inputs=x), x)
    assert torch.equal(net.layer.weight, before) and torch.equal(x, ROWS)


@both_routes
def test_a_run_finds_a_planted_nan(branches):
    net = Net(branches).eval()
    model = load(net, inputs=IMAGES)
    net.blocks[1].norm.running_var.fill_(-1)
    assert run_model(model, IMAGES).first_non_finite.scope == ("blocks", "1", "norm")


def test_a_run_on_another_path_says_so():
    model = load(Net(branches=True), inputs=IMAGES)
    assert "another path" in run_model(model, IMAGES + 100).error


def test_a_failing_operator_is_named():
    model = load(nn.Embedding(5, 2), inputs=torch.tensor([1]))
    assert run_model(model, torch.tensor([9])).failed_node.op == "embedding"


def test_keyword_inputs_tied_weights_and_results_in_objects():
    @dataclasses.dataclass
    class Cache:
        keys: list

    class Language(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.head = nn.Embedding(9, 4), nn.Linear(4, 9, bias=False)
            self.head.weight = self.embed.weight

        def forward(self, ids, scale=1, mask=None):
            hidden = self.embed(ids) * scale
            with torch.no_grad():
                keys, _ = (hidden * mask).chunk(2, -1)
            return {"logits": self.head(hidden), "cache": Cache([keys]), "loss": None}

    net, tensors = Language(), {"mask": torch.ones(3, 1), "ids": torch.arange(3)}
    model = load(net, inputs=tensors | {"scale": 2})
    assert (model.warnings, parameters(model)) == ((), 36)
    assert [value.name for value in model.main.outputs] == ["logits", "cache.keys.0"]
    expected = net(**tensors, scale=2)
    logits, keys = outputs(model, tensors)
    assert_allclose(logits, expected["logits"].detach())
    assert_allclose(keys, expected["cache"].keys[0])


def test_branches_and_loops_open_and_run():
    def control(layer, x):
        x = torch.cond(x.sum() > 0, lambda x: layer(x), lambda x: x.cos(), (x,))
        start = torch.zeros((), dtype=torch.int64)
        return torch.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), (start, x))[1]

    net = Function(control)
    model = load(net, inputs=ROWS)
    (cond,), (loop,) = model.find("cond"), model.find("while_loop")
    assert [[n.op for n in body.nodes] for body in cond.bodies.values()] == [["linear"], ["cos"]]
    assert loop.bindings["body"].carried == ((0, 0), (1, 1))
    assert_allclose(outputs(model, ROWS)[0], net.layer(ROWS).detach() * 8)
    run = GraphView(model).run(-ROWS)
    assert_allclose(run[cond.bodies["false"].outputs[0]], ROWS.cos())


def test_a_write_through_a_view_comes_before_later_reads():
    def assign(layer, x):
        y = torch.zeros(2, 4)
        y[0] = layer(x)[1]
        return y.exp()

    (exp,) = load(Function(assign), inputs=ROWS).find("exp")
    assert [node.op for node in exp.control_inputs] == ["copy_"]
    assert not exp.inputs[0].is_constant


def test_checks_and_unread_constants_are_left_out():
    def select(layer, x):
        torch.arange(3).unsqueeze(0)
        return x[x > 0]

    assert [node.op for node in load(Function(select), inputs=ROWS).nodes()] == ["gt", "index"]


def test_an_exported_program_keeps_its_symbolic_sizes():
    net = Function(lambda layer, x: layer(torch.cat([x, x])).view(x.shape[0], -1))
    exported = torch.export.export(net, (ROWS,), dynamic_shapes=({0: torch.export.Dim("n")},))
    for source in (exported, exported.module()):
        model = load(source)
        batch = model.main.inputs[0].shape[0]
        assert model.find("linear")[0].outputs[0].shape == (f"2*{batch}", 4)
        assert_allclose(outputs(model, torch.ones(5, 4))[0], net(torch.ones(5, 4)).detach())


def test_an_fx_graph_keeps_its_own_nodes():
    net = torch.fx.symbolic_trace(Block())
    state = copy.deepcopy(net.state_dict())
    assert load(net).main.outputs[0].shape is None
    model = load(net, inputs=IMAGES)
    assert [(node.op, node.spec.category) for node in model.nodes()[:4]] == [
        ("Conv2d", "conv"),
        ("BatchNorm2d", "norm"),
        ("ReLU", "activation"),
        ("add", "math"),
    ]
    assert (model.main.outputs[0].shape, parameters(model)) == ((2, 3, 8, 8), 90)
    (result,) = outputs(model, IMAGES)
    torch.testing.assert_close(net.state_dict(), state, rtol=0, atol=0)
    assert_allclose(result, net(IMAGES).detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("layer", "x"),
    [
        (nn.Conv2d(3, 6, 3, stride=2, groups=3), IMAGES),
        (nn.ConvTranspose2d(3, 5, 3, stride=2), IMAGES),
        (nn.Linear(8, 5), IMAGES),
        (Function(lambda layer, x: torch.addmm(x[0, :2], x, x.T)), ROWS),
    ],
)
def test_flops_are_those_that_pytorch_counts(layer, x):
    with FlopCounterMode(display=False) as counter:
        layer(x)
    assert cost(load(layer, inputs=x)).flops == counter.get_total_flops()


def test_narrow_floats_and_models_without_data():
    net = nn.Linear(4, 2, dtype=torch.bfloat16)
    (result,) = outputs(load(net, inputs=ROWS.bfloat16()), ROWS.bfloat16())
    assert_array_equal(result.astype("float32"), net(ROWS.bfloat16()).detach().float())
    hollow = load(nn.Linear(4, 2, device="meta"), inputs=ROWS.to("meta"))
    assert parameters(hollow) == 10
    with pytest.raises(ModelError, match="holds no data"):
        run_model(hollow)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (None, "Pass example inputs"),
        ((-2, 4), "negative size"),
        ((ROWS, ROWS), r"does not fit Linear.forward\(input\)"),
        (torch.ones(2, 5), "cannot be multiplied"),
    ],
)
def test_inputs_that_do_not_fit_are_explained(inputs, message):
    with pytest.raises(ModelError, match=message):
        load(nn.Linear(4, 2), inputs=inputs)
