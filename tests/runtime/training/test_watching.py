"""`watch` follows a loop without changing it."""

import copy
import pickle

import numpy as np
import pytest
import torch
from support.front_end import connect, unpack
from support.training import Between, batch, small_cnn
from torch import nn

from graphview import GraphView
from graphview.runtime.training import history as histories
from graphview.view.features import watching


def train(module, x, loss, steps, optimizer=None, after=lambda step: None):
    optimizer = optimizer or torch.optim.SGD(module.parameters(), 0.1)
    for step in range(steps):
        optimizer.zero_grad()
        loss(module(x)).backward()
        after(step)
        optimizer.step()


def hooks_of(module):
    of_modules = {
        k: dict(v)
        for k, v in vars(nn.modules.module).items()
        if k.startswith("_global_") and isinstance(v, dict)
    }
    of_weights = [dict(weight._backward_hooks or {}) for weight in module.parameters()]
    from torch.optim.optimizer import _global_optimizer_post_hooks as of_optimizers

    patched = torch.autograd.backward, torch.amp.GradScaler.scale
    return of_modules, of_weights, dict(of_optimizers), patched


def verdict_of(view):
    return unpack(view._decorations)["reports"][-1]


def test_norms_equal_the_loops_own_and_training_is_unchanged():
    module, (x, loss) = small_cnn(), batch(4, 3, 8, 8)
    twin, view, norms = copy.deepcopy(module), GraphView(module, inputs=x), []
    first = module[6].weight.detach().clone(), module[6].bias.detach().clone()
    with torch.random.fork_rng():
        train(twin, x, loss, 10)
    with view.watch(every=3) as history:
        train(module, x, loss, 10, after=lambda _: norms.append(module[0].weight.grad.norm()))
        pickle.dumps(module)
    assert history.steps == [0, 3, 6, 9]
    np.testing.assert_allclose(history.gradient_norm("0.weight"), norms[::3], rtol=1e-6)
    assert all(map(torch.equal, module.state_dict().values(), twin.state_dict().values()))
    assert verdict_of(view)["kind"] == "fine"

    view.color_by("change")
    change = next(o for o in unpack(view._decorations)["overlays"] if o["name"] == "change")
    start, end = (
        torch.cat([t.flatten() for t in each]) for each in (first, module[6].parameters())
    )
    box = next(box for box in view.boxes() if box.nodes and box.nodes[-1].op == "linear")
    true = float(100 * (end.detach() - start).norm() / start.norm())
    assert dict(change["values"])[box.id] == pytest.approx(true, rel=1e-4)


def test_every_hook_is_gone_after_an_interrupt():
    module, (x, loss) = Between(), batch()
    view, before = GraphView(module, inputs=x), hooks_of(module)

    def interrupt(gradient):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), view.watch() as history:
        train(module, x, loss, 2)
        scores = module(x)
        scores.register_hook(interrupt)
        loss(scores).backward()
    assert (hooks_of(module), history.steps) == (before, [0, 1])


def test_the_first_nan_is_kept_and_blamed_between_recorded_steps():
    shift = torch.ones(())
    module, (x, loss) = Between(lambda h: h + (h - h.detach() + shift).sqrt()), batch()
    view = GraphView(module, inputs=x)
    with view.watch(every=5) as history:
        train(module, x, loss, 12, after=lambda step: shift.fill_(step < 6))
    assert history.steps == [0, 5, 7, 10]
    assert verdict_of(view)["headline"].startswith("Step 7: An infinity first arises in the back")
    assert ([node.op for node in view.selected_nodes], view._watch_step) == (["sqrt"], 7)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda module, x, loss: loss(module(x / 0)), "input 'x' holds"),
        (lambda module, x, loss: (module(x) * 0).sqrt().sum(), "backward step of its sqrt"),
    ],
)
def test_a_nan_from_the_data_or_the_loss_is_told_apart(spoil, said):
    module, (x, loss) = Between(), batch()
    view = GraphView(module, inputs=x)
    with view.watch():
        train(module, x, loss, 2)
        spoil(module, x, loss).backward()
    assert said in verdict_of(view)["headline"]


def test_autocast_a_scaler_and_accumulation_raise_no_alarm():
    module, (x, loss) = Between(), batch()
    view, optimizer = GraphView(module, inputs=x), torch.optim.SGD(module.parameters(), 0.1)
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**24)
    with view.watch() as history:
        for step in range(48):
            with torch.autocast("cpu", torch.float16):
                value = loss(module(x))
            scaler.scale(value).backward()
            if step % 3 == 2:
                scaler.step(optimizer)
                scaler.update()
                last = float(module.head.weight.grad.norm())
                optimizer.zero_grad()
    assert scaler.get_scale() < 2.0**24
    assert verdict_of(view)["kind"] == "fine"
    assert history.gradient_norm("head.weight")[-1] == pytest.approx(last / 3, rel=1e-2)


def test_a_true_nan_is_found_under_a_scaler():
    module, (x, loss) = Between(lambda h: torch.where(h > 0, h.sqrt(), 0)), batch()
    view = GraphView(module, inputs=x)
    with view.watch():
        torch.amp.GradScaler("cpu").scale(loss(module(x))).backward()
    assert [node.op for node in view.selected_nodes] == ["sqrt"]


def test_mistakes_of_the_loop_are_named():
    module, (x, loss) = Between(), batch()
    view = GraphView(module, inputs=x)
    with view.watch():
        train(module, x, loss, 3, torch.optim.SGD(module.first.parameters(), 0.1))
    assert verdict_of(view)["headline"].startswith("head gets a gradient, but no optimiser")
    optimizer = torch.optim.SGD(module.parameters(), 0.01)
    with view.watch():
        for _ in range(3):
            loss(module(x)).backward()
            optimizer.step()
    assert "never calls zero_grad" in verdict_of(view)["headline"]
    module.function = torch.detach
    view.update(module)
    with view.watch():
        train(module, x, loss, 3)
    assert "cut by detach()" in verdict_of(view)["headline"]


def test_a_long_loop_is_thinned_and_streams_only_new_steps(monkeypatch):
    monkeypatch.setattr(histories, "MOST_STEPS", 64)
    monkeypatch.setattr(watching, "_SECONDS_BETWEEN", 0)
    monkeypatch.setattr(watching, "_PATIENCE", 0)
    module, (x, loss) = Between(), batch()
    view = GraphView(module, inputs=x)
    page, held = connect(view), []

    def look(step):
        steps = [*unpack(page.traits["_watch"])["steps"], *unpack(page.traits["_watch_tail"])]
        held.append(steps[-1]["number"] == step and len(steps) <= 64)

    with view.watch() as history:
        train(module, x, loss, 300, after=look)
    assert all(held)
    assert history.steps == [*range(0, 300, 8), 299]
    assert sum("_watch" in message.get("state", ()) for message in page.messages) < 30
