"""Follows a user's own training loop. Nothing is attached to the module, so it copies as usual."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...ir import Model
from ...readers.pytorch.live.containers import tensors_within
from ...readers.pytorch.live.internals import (
    after_every_module,
    is_intercepting,
    patched,
    uncompiled,
)
from ...readers.pytorch.live.modules import ModuleTree
from ...readers.pytorch.live.tensors import is_plain, tensors_in
from ..paths import results_at
from ..training.history import NONE
from ..training.watcher import Watcher
from .optimizers import OptimizerChecks
from .replaying import KeptCall, RandomState
from .training import call_of

_SAMPLED_ACTIVATIONS = 4096


@contextmanager
def watching(model: Model, watcher: Watcher) -> Iterator[None]:
    loop = _Loop(model, watcher)
    watcher.see_weights(loop.sample())
    modules = torch.nn.modules.module
    with ExitStack() as undoing:
        undoing.callback(lambda: watcher.see_weights(loop.sample()))
        undoing.enter_context(modules.register_module_forward_pre_hook(loop.before_module))
        undoing.enter_context(after_every_module(loop.after_module))
        undoing.enter_context(loop.optimizers.listening())
        undoing.enter_context(_wrapped(torch.autograd, "backward", loop.backward))
        undoing.enter_context(_wrapped(torch.amp.GradScaler, "scale", loop.scale))
        yield


def _wrapped(owner: object, name: str, wrapper: Callable[..., Any]) -> Any:
    usual = getattr(owner, name)

    @wraps(usual)
    def call(*args: Any, **kwargs: Any) -> Any:
        return wrapper(usual, *args, **kwargs)

    return patched(owner, name, call)


class _Loop:
    def __init__(self, model: Model, watcher: Watcher) -> None:
        self._model, self._watcher = model, watcher
        self._root = call_of(model).tree.root
        self._weights = [each.live for each in watcher.parameters]
        self._positions = list(map(torch.from_numpy, watcher.positions))
        self.optimizers = OptimizerChecks(watcher)
        self._slots = _slots_of(model, ModuleTree(self._root), watcher)
        self._calls: Counter[int] = Counter()
        self._activations: dict[int, torch.Tensor] = {}
        self._random: RandomState | None = None
        self._call: KeptCall | None = None
        self._scale: float | None = None
        self._skips = 0
        self._is_in_backward = False

    def _is_training(self) -> bool:
        is_ours = torch.compiler.is_compiling() or self._is_in_backward or is_intercepting()
        return torch.is_grad_enabled() and not is_ours

    def before_module(self, module: torch.nn.Module, _: object) -> None:
        if self._is_training() and uncompiled(module) is self._root:
            self._random = RandomState()
            self._calls.clear()

    def after_module(self, module: torch.nn.Module, args: Any, kwargs: Any, result: Any) -> None:
        if not self._is_training():
            return
        if self._random and uncompiled(module) is self._root:
            self._call = KeptCall(args, kwargs, result, self._random)
        if self._watcher.is_due and (slots := self._slots.get(id(module))):
            turn = self._calls[id(module)] % len(slots)
            self._calls[id(module)] += 1
            _, tensor = next(tensors_within(result), (None, None))
            if tensor is not None and is_plain(tensor) and tensor.numel():
                self._activations[slots[turn]] = _summary(tensor)

    def scale(self, usual: Callable[..., Any], scaler: Any, outputs: Any) -> Any:
        scaled = usual(scaler, outputs)
        self._scale = float(scaler.get_scale()) if scaler.is_enabled() else None
        return scaled

    def backward(self, usual: Callable[..., Any], tensors: Any, *args: Any, **kwargs: Any) -> Any:
        if self._is_in_backward:  # A checkpoint runs a pass of its own within the user's.
            return usual(tensors, *args, **kwargs)
        scale, self._scale = self._scale, None
        norms: dict[int, torch.Tensor] = {}
        self.optimizers.before_backward()
        with ExitStack() as hooks:
            for index, weight in enumerate(self._weights):
                if weight.requires_grad:
                    hooks.callback(weight.register_hook(partial(_note, norms, index)).remove)
            if self._call:
                hooks.enter_context(self._call.following(tensors_in(tensors)))
            hooks.callback(setattr, self, "_is_in_backward", False)
            self._is_in_backward = True
            result = usual(tensors, *args, **kwargs)
        if norms:
            self._add(tensors_in(tensors), norms, scale)
        return result

    def _add(self, ends: list[Any], norms: dict[int, torch.Tensor], scale: float | None) -> None:
        watcher, call, self._call = self._watcher, self._call, None
        gradients = np.full(len(self._weights), NONE)
        gradients[list(norms)] = _fetched(list(norms.values())) / (scale or 1)
        is_one = len(ends) == 1 and ends[0].numel() == 1
        loss = float(ends[0].detach()) / (scale or 1) if is_one else None
        is_overflow = scale is not None and not np.isfinite(gradients).all()
        self._skips = self._skips + 1 if is_overflow else 0
        # A scaler halves its scale until the overflow ends. Once it is 1, the fault is real.
        is_skipped = is_overflow and (scale or 1) > 1 and math.isfinite(loss or 0)
        replay = None
        if is_skipped and self._skips == 1 and call and not watcher.has_fault:
            replay = call.replay(self._model, scale) if call.has_finite_seeds else None
            is_skipped = not (replay and replay.gradients and replay.gradients.is_spoilt)
        step, had_fault = watcher.count, watcher.has_fault
        if (
            watcher.add(loss, gradients, self._statistics(), self.sample, is_skipped=is_skipped)
            and call
        ):
            if not had_fault and watcher.has_fault and (fault := call.fault_in_loss(loss)):
                watcher.blame(fault)
            elif replay := replay or call.replay(self._model, scale):
                watcher.explain(replay, step)
        watcher.report()

    def _statistics(self) -> NDArray[Any] | None:
        seen, self._activations = self._activations, {}
        self._calls.clear()
        if not seen:
            return None
        statistics = np.full((len(self._watcher.results), 2), NONE)
        statistics[list(seen)] = _fetched(list(seen.values()))
        return statistics

    def sample(self) -> NDArray[Any]:
        pairs = zip(self._weights, self._positions, strict=True)
        taken = [
            weight.detach().take(at.to(weight.device)) if is_plain(weight) else torch.zeros(len(at))
            for weight, at in pairs
        ]
        return torch.cat([each.to("cpu", torch.float64) for each in taken]).numpy()  # type: ignore[no-any-return]


def _slots_of(model: Model, tree: ModuleTree, watcher: Watcher) -> dict[int, list[int]]:
    """Lists the innermost modules' results. Returns, by module, where each of its calls goes."""
    slots = {}
    for path, module in tree.modules.items():
        if path and not any(module.children()) and (values := results_at(model, path)):
            first = len(watcher.results)
            watcher.results += values
            slots[id(module)] = list(range(first, len(watcher.results)))
    return slots


def _note(norms: dict[int, torch.Tensor], index: int, gradient: torch.Tensor) -> None:
    values = gradient.detach().coalesce().values() if gradient.is_sparse else gradient.detach()
    is_narrow = values.dtype in (torch.float16, torch.bfloat16)
    norms[index] = torch.linalg.vector_norm(values, dtype=torch.float32 if is_narrow else None)


def _summary(tensor: torch.Tensor) -> torch.Tensor:
    """The root mean square and the share of zeros, of elements that are spread over the tensor."""
    flat = tensor.detach().reshape(-1)
    # An odd stride does not fall in step with sizes that are powers of two.
    sample = flat[:: len(flat) // _SAMPLED_ACTIVATIONS | 1].abs().float()
    return torch.stack([sample.square().mean().sqrt(), (sample == 0).float().mean()])


def _fetched(tensors: list[torch.Tensor]) -> NDArray[Any]:
    """Moves small tensors of one shape to the processor together."""
    first = tensors[0]
    alike = [
        x if (x.device, x.dtype) == (first.device, first.dtype) else x.to(first) for x in tensors
    ]
    return np.array(torch.stack(alike).tolist())
