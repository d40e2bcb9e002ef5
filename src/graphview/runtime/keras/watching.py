"""Follows `fit`. Its step may be compiled, so what is measured leaves that step with its logs."""

from __future__ import annotations

import logging
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ir import Model, ModelError
from ...readers.keras.internals import calls_intercepted
from ...readers.keras.network import leaves, mapped
from ...readers.keras.objects import package_of, type_of
from ..executing import run_backward
from ..training.history import NONE
from ..training.watcher import REPLAY_BUDGET, Watcher
from .replay import live_source
from .training import execute_backward, with_loss

_KEY = "graphview"
_LOSS = -1
_MOST_COPIED = 16_000_000
"""To replay a step, its weights are copied before each update. A larger model is spared that."""


@contextmanager
def watching(model: Model, watcher: Watcher) -> Iterator[None]:
    live = live_source(model, "watched").live
    if not (hasattr(package_of(live), "ops") and hasattr(live, "fit")):
        raise ModelError(f"watch follows fit() of a Keras 3 model, which {model.name} is not.")
    fit = _Fit(model, watcher)
    watcher.see_weights(fit.sample_now())
    live.train_function = None
    try:
        with (
            _wrapped(live, "train_step", fit.train_step),
            _wrapped(live, "make_train_function", fit.make_train_function),
        ):
            yield
    finally:
        live.train_function = None
        # After an interrupt, JAX's weights may not be back in the model.
        with suppress(Exception):
            watcher.see_weights(fit.sample_now())
    fit.explain()


@contextmanager
def _wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Wraps a method of one object, without Keras's tracking of attributes."""
    earlier = vars(owner).get(name)
    vars(owner)[name] = partial(wrapper, getattr(owner, name))
    try:
        yield
    finally:
        del vars(owner)[name]
        vars(owner).update({name: earlier} if earlier else {})


class _Kept(NamedTuple):
    step: int
    batch: Any
    state: list[NDArray[Any]]


class _Fit:
    def __init__(self, model: Model, watcher: Watcher) -> None:
        native = live_source(model, "watched")
        self._model, self._watcher, self._live = model, watcher, native.live
        self._keras = package_of(self._live)
        self._ops, self._backend = self._keras.ops, self._keras.backend.backend()
        self._slots: dict[int, int] = {}
        for node, call in native.calls.items():
            if node.outputs and not call.layer.is_operation:
                self._slots[id(call.layer.live)] = len(watcher.results)
                watcher.results.append(node.outputs[0])
        self._heard: dict[int, Any] = {}
        self._kept: _Kept | None = None

    @property
    def _variables(self) -> list[Any]:
        return [*self._live.trainable_variables, *self._live.non_trainable_variables]

    def sample_now(self) -> NDArray[Any]:
        return self._array(self._sample({id(each): each for each in self._variables}))

    def _sample(self, values: dict[int, Any]) -> Any:
        ops, watcher = self._ops, self._watcher
        pairs = zip(watcher.parameters, watcher.positions, strict=True)
        taken = (
            ops.take(ops.reshape(values[id(p.live)], [-1]), at.astype("int32")) for p, at in pairs
        )
        return ops.concatenate([ops.cast(each, "float32") for each in taken])

    def _array(self, tensor: Any) -> NDArray[Any]:
        return np.asarray(self._ops.convert_to_numpy(tensor))

    def train_step(self, usual: Callable[..., Any], *arguments: Any) -> Any:
        """Runs when the step is traced, or at each step where it is not compiled."""
        ops, live, variables = self._ops, self._live, self._variables
        values = [*arguments[0][0], *arguments[0][1]] if self._backend == "jax" else variables
        extra = {"sample": self._sample(dict(zip(map(id, variables), values, strict=True)))}
        size = sum(math.prod(each.shape) for each in variables)
        if size <= _MOST_COPIED and live.steps_per_execution == 1:
            # Not a list, which TensorFlow would try to stack into one tensor.
            extra["state"] = tuple(
                ops.copy(ops.stop_gradient(ops.convert_to_tensor(x))) for x in values
            )
            extra["batch"] = arguments[-1]
        said: dict[int, Any] = {}
        with ExitStack() as wrapping:
            wrapping.enter_context(_wrapped(live.optimizer, "apply", partial(self._apply, extra)))
            wrapping.enter_context(_wrapped(live, "compute_loss", partial(self._loss, said)))
            interceptor = partial(self._layer, said, self._trace())
            wrapping.enter_context(calls_intercepted(self._keras.layers.Layer, interceptor))
            result = usual(*arguments)
        extra["said"] = {str(slot): numbers for slot, numbers in said.items()}
        if self._backend == "jax":
            return {**result[0], _KEY: extra}, result[1]
        return {**result, _KEY: extra}

    def _trace(self) -> object:
        is_tensorflow = self._backend == "tensorflow"
        return sys.modules["tensorflow"].compat.v1.get_default_graph() if is_tensorflow else None

    def _say(self, said: dict[int, Any], slot: int, *numbers: Any) -> None:
        ops = self._ops
        stacked = ops.stop_gradient(ops.stack([ops.cast(each, "float32") for each in numbers]))
        if self._backend == "jax":  # Nothing but the loss can leave `jax.grad`.
            sys.modules["jax"].debug.callback(partial(self._heard.__setitem__, slot), stacked)
        else:
            said[slot] = stacked

    def _layer(
        self, said: dict[int, Any], trace: object, layer: Any, call: Any, args: Any, kwargs: Any
    ) -> Any:
        ops, result = self._ops, call(*args, **kwargs)
        first = next(leaves(result), None)
        # A tensor cannot leave the graph of a loop or a branch.
        is_usable = "float" in (type_of(first).dtype or "") and self._trace() is trace
        if is_usable and id(layer) in self._slots:
            x = ops.cast(ops.stop_gradient(first), "float32")
            zeros = ops.mean(ops.cast(ops.equal(x, 0), "float32"))
            self._say(said, self._slots[id(layer)], ops.sqrt(ops.mean(ops.square(x))), zeros)
        return result

    def _loss(self, said: dict[int, Any], usual: Any, *args: Any, **kwargs: Any) -> Any:
        loss = usual(*args, **kwargs)
        self._say(said, _LOSS, self._ops.mean(loss))
        return loss

    def _apply(
        self, extra: dict[str, Any], usual: Any, gradients: Any, variables: Any = None
    ) -> Any:
        ops, gradients = self._ops, list(gradients)
        owners = self._live.trainable_variables if variables is None else variables
        found = dict(zip(map(id, owners), gradients, strict=True))
        scale = ops.cast(self._live.optimizer.scale_loss(ops.ones(())), "float32")

        def norm(gradient: Any) -> Any:
            if gradient is None:
                return ops.convert_to_tensor(NONE, "float32")
            dense = ops.cast(ops.convert_to_tensor(gradient, sparse=False), "float32")
            return ops.sqrt(ops.sum(ops.square(dense / scale)))

        extra["norms"] = ops.stack([norm(found.get(id(p.live))) for p in self._watcher.parameters])
        extra["scale"] = scale
        return usual(gradients, variables)

    def make_train_function(self, usual: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        result = usual(*args, **kwargs)
        made = self._live.train_function
        if getattr(made, "func", None) != self._step:
            self._live.train_function = partial(self._step, made)
        return result

    def _step(self, usual: Callable[..., Any], *arguments: Any) -> Any:
        result = usual(*arguments)
        extra = (result[0] if self._backend == "jax" else result).pop(_KEY, {})
        if "norms" in extra:
            self._add(extra)
        return result

    def _add(self, extra: dict[str, Any]) -> None:
        watcher, norms = self._watcher, self._array(extra["norms"]).astype(np.float64)
        if self._backend == "jax":
            sys.modules["jax"].effects_barrier()
        said = self._heard | {int(slot): numbers for slot, numbers in extra["said"].items()}
        loss = float(self._array(said.pop(_LOSS))[0]) if _LOSS in said else None
        # Only the last of the steps that run in one go is seen.
        watcher.count += self._live.steps_per_execution - 1
        activations = np.full((len(watcher.results), 2), NONE)
        for slot, numbers in said.items() if watcher.is_due else ():
            activations[slot] = self._array(numbers)
        is_overflow = not np.isfinite(norms).all() and self._array(extra["scale"]) > 1
        is_skipped, step = bool(is_overflow) and math.isfinite(loss or 0), watcher.count
        sample = partial(self._array, extra["sample"])
        if (
            watcher.add(loss, norms, activations, sample, is_skipped=is_skipped)
            and "state" in extra
        ):
            batch = mapped(extra["batch"], lambda x: None if x is None else self._array(x))
            self._kept = _Kept(step, batch, list(map(self._array, extra["state"])))
        watcher.report()

    def explain(self) -> None:
        """Replays the step that was kept. During `fit`, JAX has the model's weights."""
        if self._kept is None:
            return
        x, y, weights = self._keras.utils.unpack_x_y_sample_weight(self._kept.batch)
        variables = self._variables
        now = list(map(self._array, variables))
        try:
            for variable, array in zip(variables, self._kept.state, strict=True):
                variable.assign(array)
            loss = partial(self._live.compute_loss, x, y, sample_weight=weights)
            drawn, feeds = with_loss(self._model, list(leaves(x)), loss)
            run = run_backward(execute_backward, drawn, feeds, REPLAY_BUDGET, [])
            self._watcher.explain(run, self._kept.step)
        except Exception:  # The verdict without it is true too.
            logging.getLogger("graphview").debug("Could not replay a step", exc_info=True)
        finally:
            for variable, array in zip(variables, now, strict=True):
                variable.assign(array)
