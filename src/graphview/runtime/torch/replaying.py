"""Keeps the latest call of a training loop, so that a pass that goes wrong can be made again."""

from __future__ import annotations

import logging
import math
import random
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

from ...ir import Model
from ...readers.pytorch.live.calling import ModuleArguments
from ...readers.pytorch.live.containers import named_tensors
from ...readers.pytorch.live.restoring import same_random_numbers
from ..executing import run_backward
from ..run import Run
from ..training.diagnoses import Diagnosis
from ..training.watcher import REPLAY_BUDGET
from .held import held
from .training import call_of, drawn_for_training, execute_backward

_MOST_LOSS_STEPS = 48
"""A loss has a handful, unless it also sums over all the weights."""


class RandomState:
    """What dropout and its like are about to draw from."""

    def __init__(self) -> None:
        self._python, self._processor = random.getstate(), torch.get_rng_state()
        self._gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []

    def restore(self) -> None:
        random.setstate(self._python)
        torch.set_rng_state(self._processor)
        for device, state in enumerate(self._gpus):
            torch.cuda.set_rng_state(state, device)


class KeptCall:
    """A call's arguments and results, and after `following`, the gradients at those results."""

    def __init__(self, args: Any, kwargs: Any, result: Any, random_state: RandomState) -> None:
        self._arguments, self._random = (args, kwargs), random_state
        self._outputs = {n: x for n, x in named_tensors(result).items() if x.requires_grad}
        devices = {tensor.device.type for tensor in self._outputs.values()}
        self._casts = {
            d: torch.get_autocast_dtype(d) for d in devices if torch.is_autocast_enabled(d)
        }
        self._seeds: dict[str, torch.Tensor] = {}
        self._loss_steps: list[tuple[str, Any]] = []

    @contextmanager
    def following(self, ends: list[torch.Tensor]) -> Iterator[None]:
        """Notes what a backward pass does between the loss and the call's results."""
        with ExitStack() as hooks:
            for name, tensor in self._outputs.items():
                hooks.enter_context(tensor.register_hook(partial(self._seeds.__setitem__, name)))
            seen = {None, *(tensor.grad_fn for tensor in self._outputs.values())}
            pending = [end.grad_fn for end in ends]
            for step in pending:
                if step not in seen and len(seen) < _MOST_LOSS_STEPS + len(self._outputs):
                    seen.add(step)
                    hooks.enter_context(step.register_hook(partial(self._after, step.name())))
                    pending += [following for following, _ in step.next_functions]
            yield

    def _after(self, name: str, made: Any, _: Any) -> None:
        self._loss_steps.append((name, made))

    @property
    def has_finite_seeds(self) -> bool:
        return all(held(seed).is_finite for seed in self._seeds.values())

    def fault_in_loss(self, loss: float | None) -> Diagnosis | None:
        """The diagnosis, if the model's results were finite and the loss spoilt them."""
        is_finite = self.has_finite_seeds and math.isfinite(loss or 0)
        if is_finite or not all(held(self._outputs[name]).is_finite for name in self._seeds):
            return None
        steps = self._loss_steps
        spoilt = (n for n, made in steps if not all(g is None or held(g).is_finite for g in made))
        where = f", in the backward step of its {_operator(n)}" if (n := next(spoilt, "")) else ""
        what = "makes a NaN or an infinity" if math.isfinite(loss or 0) else f"is {loss}"
        sentence = f"The model's outputs are finite, but the loss {what}{where}."
        advice = "Check its targets. To see its operators, pass it to view.run(inputs, loss=...)."
        return Diagnosis("non-finite", sentence, advice=advice)

    def replay(self, model: Model, scale: float | None) -> Run | None:
        """Makes the pass again, operator by operator. None if that does not work."""
        if not self._seeds:
            return None
        seeds = {
            name: (seed / (scale or 1)).nan_to_num(1, 1, -1) for name, seed in self._seeds.items()
        }
        try:
            with same_random_numbers(), ExitStack() as casting:
                self._random.restore()
                for device, dtype in self._casts.items():
                    casting.enter_context(torch.autocast(device, dtype, cache_enabled=False))
                arguments = ModuleArguments.of(call_of(model).arguments.signature, self._arguments)
                drawn, feeds = drawn_for_training(model, arguments, seeds=seeds)
                return run_backward(execute_backward, drawn, feeds, REPLAY_BUDGET, [])
        except Exception:  # The user's loop must go on, even if memory ran out.
            logging.getLogger("graphview").debug("Could not replay a step", exc_info=True)
            return None


def _operator(step_name: str) -> str:
    """`log_softmax` for `LogSoftmaxBackward0`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub(r"Backward\d*$", "", step_name)).lower()
