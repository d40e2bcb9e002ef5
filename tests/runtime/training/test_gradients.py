"""A run with a loss gives PyTorch's own gradients, and leaves the module as it was."""

import gc
import weakref

import numpy as np
import pytest
import torch
from support.front_end import connect, unpack
from support.training import Between, batch, small_cnn, small_gpt, true_gradients
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.utils.checkpoint import checkpoint

from graphview import GraphView, ModelError, describe
from graphview.analysis.statistics import statistics_of
from graphview.runtime.torch.held import held

IDS = torch.arange(24).reshape(2, 12)


class Halved(torch.autograd.Function):
    forward = staticmethod(lambda _, x: (x * 2).round())
    backward = staticmethod(lambda _, gradient: gradient / 2)


def written_through_a_view(h):
    result = h.clone()
    result[:, :4] *= 3
    return result


CASES = {
    "batch norm and dropout": lambda: (small_cnn(), *batch(4, 3, 8, 8)),
    "tied weights": lambda: (small_gpt(), {"input_ids": IDS, "labels": IDS}, lambda o: o.loss),
    "custom function": lambda: (Between(Halved.apply), *batch()),
    "write through a view": lambda: (Between(written_through_a_view), *batch()),
    "branch on a value": lambda: (Between(lambda h: h.tanh() if h.sum() > -1e9 else h), *batch()),
    "checkpoint": lambda: (
        Between(lambda h: checkpoint(torch.sin, h, use_reentrant=False)),
        *batch(),
    ),
    "reentrant": lambda: (
        Between(lambda h: checkpoint(torch.sin, h, use_reentrant=True)),
        *batch(),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_gradients_equal_pytorchs(case):
    module, inputs, loss = CASES[case]()
    view = GraphView(module, inputs=IDS if isinstance(inputs, dict) else inputs)
    value, gradients = true_gradients(module, inputs, loss)
    run = view.run(inputs, loss=loss)
    assert run.loss == pytest.approx(value, rel=1e-5)
    for name, gradient in gradients.items():
        np.testing.assert_allclose(run.gradient(name), gradient, rtol=1e-4, atol=1e-6)
    assert (run.without_gradient, run.first_non_finite_gradient) == ({}, None)
    assert run.verdict.startswith("Gradients are finite")


def test_values_keep_their_names_and_have_gradients():
    module, (x, loss) = small_cnn().eval(), batch(4, 3, 8, 8)
    view = GraphView(module, inputs=x)
    drawn = {node.name: (node.op, node.scope) for node in view.model.nodes()}
    module.train()
    run = view.run(x, loss=loss)
    assert drawn.items() < {n.name: (n.op, n.scope) for n in view.model.nodes()}.items()
    assert list(run.outputs) == ["output"]

    kept = {}
    module[1].register_forward_hook(lambda _, __, result: kept.update(result=result))
    value = loss(module(x.requires_grad_()))
    of_input, of_block = torch.autograd.grad(value, [x, kept["result"]])
    np.testing.assert_allclose(run.gradient("input"), of_input, atol=1e-7)
    np.testing.assert_allclose(run.gradient("1"), of_block, atol=1e-7)
    view.run(x.detach())
    assert {node.name for node in view.model.nodes()} == drawn.keys()


def test_a_run_leaves_everything_as_it_was():
    module, (x, loss) = small_cnn(), batch(4, 3, 8, 8)
    module[0].weight.grad = earlier = torch.ones(8, 3, 3, 3)
    outside = torch.ones((), requires_grad=True)
    view = GraphView(module, inputs=x)
    state = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    random = torch.get_rng_state()
    with torch.no_grad():
        view.run(x, loss=lambda scores: loss(scores) * outside)
    assert all(torch.equal(state[name], tensor) for name, tensor in module.state_dict().items())
    assert module[0].weight.grad is earlier and bool((earlier == 1).all())
    assert (module[0].bias.grad, outside.grad, module.training) == (None, None, True)
    assert torch.equal(random, torch.get_rng_state())


def test_a_closed_view_frees_the_backward_graph():
    seen = []
    module = Between(
        lambda h: seen.append(weakref.ref((kept := h.exp()).untyped_storage())) or kept
    )
    x, loss = batch()
    view = GraphView(module, inputs=x)
    view.run(x, loss=loss)
    view.close()
    gc.collect()
    assert [each() for each in seen] == [None] * len(seen)


@pytest.mark.parametrize(
    ("target", "said"),
    [
        (torch.full((16,), 3), "The target names the class 3, and the model scores 3 classes."),
        (torch.zeros(16, 1).long(), "The loss needs a target of 16 for scores of 16×3"),
        (torch.zeros(16), "The loss needs class numbers as int64, and got float32."),
    ],
)
def test_a_wrong_target_is_blamed_on_the_loss(target, said):
    x, loss = batch()
    view = GraphView(Between(), inputs=x)
    run = view.run(x, loss=lambda scores: cross_entropy(scores, target))
    assert (run.failed_node.op, run.loss) == ("cross_entropy_loss", None)
    assert view.selected_nodes == [run.failed_node]
    report = unpack(view._decorations)["reports"][-1]
    assert said in report["headline"]
    assert report["code"]["place"].startswith("test_gradients.py")
    assert view.run(x, loss=loss).error is None


def test_a_loss_must_be_one_number():
    x, _ = batch()
    view = GraphView(Between(), inputs=x)
    with pytest.raises(ModelError, match=r"shape \[16, 3\]"):
        view.run(x, loss=lambda scores: scores)
    with pytest.raises(ModelError, match=r"without \.item"):
        view.run(x, loss=lambda scores: scores.sum().item())
    with pytest.raises(ModelError, match="had no loss"):
        view.run(x).gradient("head.weight")
    assert "Gradients were not checked" in repr(view.run(x))


def test_a_backward_step_that_raises_is_blamed():
    x, loss = batch()
    run = GraphView(Between(lambda h: h.sigmoid().add_(1)), inputs=x).run(x, loss=loss)
    assert run.failed_node.op == "sigmoid"
    assert "backward" in run.error


def test_the_picture_shows_gradients():
    module = nn.Sequential(nn.Linear(6, 6), Between(), nn.Linear(3, 1))
    module[0].requires_grad_(False)
    x, _ = batch()
    view = GraphView(module, inputs=x, depth=9)
    page = connect(view)
    run = view.run(x, loss=lambda out: mse_loss(out, torch.ones(16, 1)))
    boxes = {box.nodes[0].metadata.get("module"): box for box in view.boxes() if box.nodes}
    (overlay,) = unpack(view._decorations)["overlays"]
    true = np.hypot(*(np.linalg.norm(run.gradient(f"2.{name}")) for name in ("weight", "bias")))
    assert dict(overlay["values"])[boxes["2"].id] == pytest.approx(true)
    assert dict(overlay["flags"])[boxes["0"].id] == "frozen"

    weight, _ = page.ask(method="gradients", box=boxes["2"].id)["result"]
    shown = page.ask(method="captured", box=boxes["2"].id, value=weight["value"], isGradient=True)
    assert (
        dict(shown["result"]["stats"]["rows"])["maximum"] == f"{run.gradient('2.weight').max():.4g}"
    )

    module[1].head.bias.requires_grad_(False)
    view.color_by("trainable")
    shares = next(o for o in unpack(view._decorations)["overlays"] if o["name"] == "trainable")
    assert dict(shares["values"])[boxes["1.head"].id] == pytest.approx(100 * 24 / 27)
    assert "84 (65.1%)" in str(describe(module, inputs=x))


def test_time_includes_the_backward_pass_after_a_loss():
    x, loss = batch(4, 3, 8, 8)
    view = GraphView(small_cnn(), inputs=x)
    for has_loss in (False, True):
        view.run(x, loss=loss if has_loss else None)
        view.color_by("time")
        timed = next(o for o in unpack(view._decorations)["overlays"] if o["name"] == "time")
        top = {box.id for box in view.boxes() if box.parent is None}
        assert sum(v for box, v in timed["values"] if box in top) == pytest.approx(timed["total"])
        assert ("backward" in timed["title"], "remarks" in timed) == (has_loss, has_loss)


@pytest.mark.parametrize("seed", range(12))
def test_statistics_on_the_device_equal_numpys(seed):
    random = np.random.default_rng(seed)
    array = (random.normal(size=500) * 10.0 ** random.integers(-30, 30)).astype(np.float32)
    array[random.integers(500, size=seed)] = random.choice([0, np.nan, np.inf], seed)
    ours, true = held(torch.from_numpy(array)).statistics, statistics_of(array)
    for name in ("size", "zeros", "nans", "infinities", "minimum", "maximum", "mean", "deviation"):
        assert getattr(ours, name) == pytest.approx(getattr(true, name), rel=1e-4, abs=0)
    assert np.abs(np.subtract(ours.histogram, true.histogram)).sum() <= 2
