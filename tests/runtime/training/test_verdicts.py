"""Each fault of a backward pass is named with its place, and a healthy model gets no alarm."""

import random

import pytest
import torch
from support.training import Between, batch, perceptron, small_cnn
from torch import nn
from torch.nn.functional import mse_loss, one_hot

from graphview import GraphView

FIRST = {"first.weight", "first.bias"}


def run_of(module, *shape):
    x, loss = batch(*shape)
    view = GraphView(module, inputs=x)
    return view, view.run(x, loss=loss)


def without_gradients(h):
    with torch.no_grad():
        return h * 2


def test_the_root_is_blamed_where_the_infinity_arises():
    view, run = run_of(Between(lambda h: (h * 0).sqrt()))
    assert run.first_non_finite is None
    assert run.first_non_finite_gradient.op == "sqrt"
    assert view.selected_nodes == [run.first_non_finite_gradient]
    assert run.verdict.startswith("An infinity first arises in the backward step of sqrt")


def test_a_nan_that_where_hides_spoils_the_gradients():
    _, run = run_of(Between(lambda h: torch.where(h > 0, h.sqrt(), 0)))
    assert run.first_non_finite_gradient.op == "sqrt"
    assert "NaN first arises in the backward step" in run.verdict
    assert "does not reach" not in repr(run)


def test_an_infinity_that_a_relu_stops_is_no_alarm():
    _, run = run_of(Between(lambda h: h.relu().sqrt()))
    assert run.gradients.verdict.kind == "fine"
    assert "reaches no parameter" in run.verdict


HARMLESS = (torch.tanh, torch.sin, lambda h: h + h.flip(1), lambda h: (h.abs() + 1).log())
PLANTED = {
    "sqrt": lambda h: h + (h - h.detach()).sqrt(),
    "acos": lambda h: h + (h - h.detach() + 1).acos(),
    "pow": lambda h: h + (h - h.detach()) ** 0.3,
    "log": lambda h: torch.where(h > 1e9, (h - h.detach()).log(), h),
}


@pytest.mark.parametrize("seed", range(16))
def test_a_planted_backward_fault_is_the_one_blamed(seed):
    choose = random.Random(seed)
    functions = [choose.choice(HARMLESS) for _ in range(choose.randint(2, 6))]
    op, at = choose.choice(list(PLANTED)), choose.randrange(len(functions))
    functions[at] = PLANTED[op]
    layers = [nn.Sequential(Between(function), nn.Linear(3, 6)) for function in functions]
    _, run = run_of(nn.Sequential(*layers, nn.Linear(6, 3)))
    blamed = run.first_non_finite_gradient
    assert (blamed.op, blamed.scope[0]) == (op, str(at))


@pytest.mark.parametrize(
    ("function", "how", "op"),
    [
        (lambda h: h.tanh().detach() * 2, "detach()", "detach"),
        (lambda h: h.data, "detach()", "detach"),
        (without_gradients, "no_grad()", "mul"),
        (lambda h: one_hot(h.argmax(1), 8).float(), "argmax, whose results are integers", "argmax"),
        (lambda h: torch.from_numpy(h.detach().numpy() * 2), "a trip through NumPy", "detach"),
        (lambda h: (h > 0).float(), "gt, whose results are true or false", "gt"),
        (lambda h: h.round(), "round, whose gradient is zero", "round"),
    ],
)
def test_a_cut_is_named_with_its_line(function, how, op):
    view, run = run_of(Between(function))
    assert run.without_gradient == dict.fromkeys(FIRST, "cut")
    assert run.verdict.startswith("first should train, but no gradient reaches it")
    assert f"cut by {how}" in run.verdict
    assert ".py, line" in run.verdict
    assert op in [node.op for node in view.selected_nodes]


def test_frozen_and_unused_parameters():
    module = Between()
    module.spare = nn.Linear(2, 2)
    module.first.requires_grad_(False)
    view, run = run_of(module)
    unused = dict.fromkeys(("spare.weight", "spare.bias"), "unused")
    assert run.without_gradient == dict.fromkeys(FIRST, "frozen") | unused
    assert run.verdict.startswith("spare should train")
    assert [box.label for box in view.selected_boxes] == ["spare"]


def test_a_layer_in_a_plain_list_is_found():
    module = Between(lambda h: module.hidden[0](h))
    module.hidden = [nn.Linear(8, 8)]
    _, run = run_of(module)
    assert run.verdict.startswith("An optimiser cannot see hidden[0],")
    assert run.gradient("hidden[0].weight").shape == (8, 8)


def test_a_layer_that_is_made_in_the_call_is_found():
    _, run = run_of(Between(lambda h: nn.Linear(8, 8)(h)))
    assert run.verdict.startswith("An optimiser cannot see linear_1,")


def scaled(module, factor):
    for layer in module[::2]:
        layer.weight.data *= factor
        layer.bias.data *= 0
    return module


@pytest.mark.parametrize(
    ("build", "word"),
    [
        (lambda: perceptron(8, nn.Sigmoid), "vanish"),
        (lambda: scaled(perceptron(8, nn.Tanh), 0.05), "vanish"),
        (lambda: scaled(perceptron(8, nn.ReLU), 30), "explode"),
    ],
)
def test_gradients_that_vanish_or_explode(build, word):
    assert run_of(build())[1].verdict.startswith(f"Gradients {word} with depth")


@pytest.mark.parametrize("dead", [32, 29])
def test_dead_units(dead):
    module = perceptron(3, nn.ReLU)
    module[0].bias.data[:dead] = -100
    count = "All 32" if dead == 32 else f"{dead} of 32"
    assert run_of(module)[1].verdict.startswith(f"{count} units of layer 0 are dead")


def test_a_loss_that_broadcasts():
    x, _ = batch()
    view = GraphView(nn.Linear(6, 1), inputs=x)
    run = view.run(x, loss=lambda out: mse_loss(out, torch.ones(16)))
    assert run.verdict.startswith("The loss compares 16×1 with 16")


@pytest.mark.parametrize(
    ("last", "loss", "verdict"),
    [
        (nn.Softmax(1), nn.CrossEntropyLoss(), "The softmax is applied twice"),
        (nn.Sigmoid(), nn.BCEWithLogitsLoss(), "The sigmoid is applied twice"),
        (nn.Softmax(1), nn.NLLLoss(), "The loss takes log-probabilities"),
        (nn.Identity(), nn.NLLLoss(), "The loss takes log-probabilities"),
        (nn.LogSoftmax(1), nn.NLLLoss(), "Gradients are finite"),
        (nn.LogSoftmax(1), nn.CrossEntropyLoss(), "Gradients are finite"),
        (nn.Sigmoid(), nn.BCELoss(), "Gradients are finite"),
        (nn.Identity(), nn.BCEWithLogitsLoss(), "Gradients are finite"),
    ],
)
def test_scores_of_the_kind_that_the_loss_takes(last, loss, verdict):
    x, _ = batch()
    is_binary = isinstance(loss, nn.BCELoss | nn.BCEWithLogitsLoss)
    target = torch.ones(16, 3) if is_binary else torch.arange(16) % 3
    view = GraphView(nn.Sequential(nn.Linear(6, 3), last), inputs=x)
    assert view.run(x, loss=lambda out: loss(out.view(-1, 3), target)).verdict.startswith(verdict)


def new_adapter():
    module = Between(lambda h: h + module.up(module.down(h)))
    module.down, module.up = nn.Linear(8, 2, bias=False), nn.Linear(2, 8, bias=False)
    nn.init.zeros_(module.up.weight)
    return module


@pytest.mark.parametrize("size", [1, 2, 16, 256])
@pytest.mark.parametrize(
    "build",
    [
        lambda: perceptron(3, nn.Sigmoid),
        lambda: perceptron(6, nn.ReLU, 64),
        lambda: perceptron(6, nn.Tanh),
        lambda: Between(lambda h: h + (h.round() - h).detach()),
        new_adapter,
    ],
)
def test_a_healthy_model_gets_no_alarm(build, size):
    _, run = run_of(build(), size, 6)
    assert (run.gradients.diagnoses, run.without_gradient) == ([], {})


def test_a_healthy_cnn_gets_no_alarm():
    assert run_of(small_cnn(), 4, 3, 8, 8)[1].gradients.diagnoses == []
