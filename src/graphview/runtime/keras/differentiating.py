"""Takes the gradient of one function, on any of Keras's backends."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from ...readers.keras.internals import mask_of, with_mask
from ...readers.keras.objects import type_of

Function = Callable[[list[Any]], list[Any]]
Pullback = Callable[[Sequence[Any]], list[Any]]
"""From the gradients at the results to those of the tensors, then the variables. None is none."""


def differentiated(
    keras: Any, function: Function, tensors: Sequence[Any], variables: Sequence[Any]
) -> tuple[list[Any], Pullback]:
    """Calls a function of tensors that also reads variables. Returns its results and pullback."""
    floats = [at for at, tensor in enumerate(tensors) if _is_float(tensor)]

    def of_floats(tracked: list[Any]) -> list[Any]:
        given = list(tensors)
        for at, tensor in zip(floats, tracked, strict=True):
            given[at] = with_mask(keras, tensor, mask_of(keras, tensors[at]))
        return function(given)

    way = _WAYS[keras.backend.backend()]
    results, pull = way(keras, of_floats, [tensors[at] for at in floats], variables)

    def pullback(arriving: Sequence[Any]) -> list[Any]:
        found = pull(arriving)
        own = dict(zip(floats, found, strict=False))
        return [*map(own.get, range(len(tensors))), *found[len(floats) :]]

    return results, pullback


def _is_float(tensor: Any) -> bool:
    return "float" in (type_of(tensor).dtype or "")


def _in_tensorflow(
    keras: Any, function: Function, tensors: list[Any], variables: Sequence[Any]
) -> tuple[list[Any], Pullback]:
    tf = sys.modules["tensorflow"]
    sources = [
        *map(tf.identity, tensors),
        *(x if isinstance(x, tf.Variable) else x.value for x in variables),
    ]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        results = function(sources[: len(tensors)])

    def pull(arriving: Sequence[Any]) -> list[Any]:
        pairs = [(y, g) for y, g in zip(results, arriving, strict=False) if g is not None]
        ends, seeds = [y for y, _ in pairs], [tf.cast(g, y.dtype) for y, g in pairs]
        found = tape.gradient(ends, sources, seeds) if sources else []
        return [None if each is None else tf.convert_to_tensor(each) for each in found]

    return results, pull


def _in_torch(
    keras: Any, function: Function, tensors: list[Any], variables: Sequence[Any]
) -> tuple[list[Any], Pullback]:
    torch = sys.modules["torch"]
    tracked = [tensor.detach().requires_grad_() for tensor in tensors]
    sources = [*tracked, *(variable.value for variable in variables)]
    with torch.enable_grad():
        results = function([tensor.clone() for tensor in tracked])

    def pull(arriving: Sequence[Any]) -> list[Any]:
        pairs = zip(results, arriving, strict=False)
        live = [(y, g.to(y.dtype)) for y, g in pairs if g is not None and y.requires_grad]
        if not (live and sources):
            return [None] * len(sources)
        ends, seeds = zip(*live, strict=True)
        return list(torch.autograd.grad(ends, sources, seeds, allow_unused=True))

    return results, pull


def _in_jax(
    keras: Any, function: Function, tensors: list[Any], variables: Sequence[Any]
) -> tuple[list[Any], Pullback]:
    jax = sys.modules["jax"]

    def pure(tracked: list[Any], values: list[Any]) -> Any:
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            found = function(tracked)
        return list(filter(_is_float, found)), [(x, mask_of(keras, x)) for x in found]

    floats, vjp, masked = jax.vjp(pure, tensors, [x.value for x in variables], has_aux=True)
    results = [with_mask(keras, tensor, mask) for tensor, mask in masked]

    def pull(arriving: Sequence[Any]) -> list[Any]:
        given = [g for y, g in zip(results, arriving, strict=False) if _is_float(y)]
        pairs = zip(floats, given, strict=True)
        seeds = [jax.numpy.zeros_like(y) if g is None else g.astype(y.dtype) for y, g in pairs]
        of_tensors, of_variables = vjp(seeds)
        return [*of_tensors, *of_variables]

    return results, pull


_WAYS = {"tensorflow": _in_tensorflow, "torch": _in_torch, "jax": _in_jax}
