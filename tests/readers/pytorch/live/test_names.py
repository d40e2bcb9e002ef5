"""A recording has the names, operators, scopes and settings that `torch.export` gives."""

import pytest
import torch
from support.torch_modules import Function, exported, naming
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from graphview import load

ROWS = torch.randn(3, 4)
IMAGES = torch.randn(2, 4, 8, 8)


def indexing(m, x):
    y = torch.zeros(3, 6)
    y[:, :4] = m.layer(x)
    y[0, 5] = 1.0
    y[1] += 2
    return y[..., None][:, ::2].sum(0)[torch.tensor([0, 1])], x[:, :], x.T @ x, x.mT


def contexts(m, x):
    with torch.no_grad():
        scale = (x * 2).abs().max()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        y = m.layer(x)
    return y.float() * scale + (x > 0).__and__(x < 1).to(x.dtype)


def constants(m, x):
    torch.tensor(5.0), torch.arange(3), x.detach()
    return x * torch.tensor([1.0, 2, 3, 4]) + m.offset + torch.tensor(2) + m.unlisted[0](x)


def residual_dropout(m, x):
    y = m.layer(x)
    return F.dropout(y, 0.1, False).type_as(x).contiguous() + y


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x * 2

    @staticmethod
    def backward(_, gradient):
        return gradient * 2


class Clashing(nn.Module):
    def forward(self, t, mul, *rest):
        return (t.t() * mul.t()).t() * rest[0]["a b"][1]


def shared():
    relu, linear = nn.ReLU(), nn.Linear(4, 4)
    return nn.Sequential(linear, relu, nn.Sequential(relu, nn.Linear(4, 4)), linear, relu)


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(4, 4, 3, padding="same"), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2)),
        *(nn.Upsample(scale_factor=2), nn.GroupNorm(2, 4), nn.Dropout2d(), nn.InstanceNorm2d(4)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.LayerNorm(4), nn.Softmax(1)),
    )


CASES = {
    "indexing": lambda: (Function(indexing), ROWS),
    "contexts": lambda: (Function(contexts), ROWS),
    "constants": lambda: (
        Function(constants, offset=torch.ones(4), unlisted=[nn.Linear(4, 4)]),
        ROWS,
    ),
    "dropout": lambda: (Function(residual_dropout), ROWS),
    "function": lambda: (Function(lambda m, x: Doubling.apply(m.layer(x)).chunk(2)), ROWS),
    "checkpoint": lambda: (
        Function(lambda m, x: checkpoint(m.layer, x, use_reentrant=False)),
        ROWS,
    ),
    "shared": lambda: (shared(), ROWS),
    "training": lambda: (convolutional(), IMAGES),
    "inference": lambda: (convolutional().eval(), IMAGES),
    "recurrent": lambda: (nn.LSTM(4, 5, 2, bidirectional=True), ROWS),
    "normalised": lambda: (nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)), ROWS),
    "transformer": lambda: (
        nn.Transformer(4, 2, 1, 1, 8, batch_first=True).eval(),
        (ROWS[None], ROWS[None, :2]),
    ),
    "spared": lambda: (
        nn.Sequential(*(nn.TransformerEncoderLayer(64, 2, 256) for _ in range(2))).eval(),
        torch.randn(40, 30, 64),
    ),
    "meta": lambda: (convolutional().eval().to("meta"), IMAGES.to("meta")),
}


@pytest.mark.parametrize("case", CASES)
def test_a_recording_is_named_as_an_export_is(case):
    module, inputs = CASES[case]()
    model = load(module, inputs=inputs)
    assert model.native.is_recorded
    assert naming(model) == naming(exported(module, inputs), like=model)


def test_inputs_keep_their_names_where_an_operator_has_the_same():
    module = Clashing()
    inputs = (ROWS, ROWS + 1, {"a b": [3, ROWS + 2]})
    model = load(module, inputs=inputs)
    assert [value.name for value in model.main.inputs] == ["t", "mul", "rest_0_a_b_1"]
    assert naming(model) == naming(exported(module, inputs), like=model)


@pytest.mark.parametrize(
    "function",
    [lambda m, x: m.layer(x[x[:, 0] > 0]), lambda m, x: m.layer(x) * x.sum().item()],
    ids=["size", "number"],
)
def test_what_depends_on_values_stays_symbolic(function):
    module = Function(function)
    model = load(module, inputs=ROWS)
    assert not model.warnings
    assert naming(model) == naming(exported(module, ROWS), like=model)


def test_a_path_that_cannot_be_exported_keeps_its_names():
    model = load(Function(lambda m, x: m.layer(x) + 1 if x.sum() < 99 else x), inputs=ROWS)
    names = ["sum_default", "lt_scalar", "is_nonzero_default", "linear_default", "add_tensor"]
    assert [node.name for node in model.nodes()] == names
    model = load(Function(lambda m, x: m.layer(x).data.relu()), inputs=ROWS)
    assert [node.name for node in model.nodes()] == [
        "linear_default",
        "detach_default",
        "relu_default",
    ]
