"""Works out the probabilities that a fused attention never shows, from its inputs.

They are accepted only if they reproduce the operator's own result. So an option that is not
modelled here leads to a refusal, and never to a wrong map.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..ir import ModelError, Node, Value, settings_of
from ..ir.settings import Attention
from .observations import RunTypes

Array = NDArray[Any]
_TOLERANCES = {"bfloat16": 3e-2, "float16": 1e-2}
_TOLERANCE = 1e-3
"""Of the result's norm. A wrong mask or scale is off by tens of percent."""
_UNEXPLAINED = (
    "The probabilities of this fused attention are unknown: its inputs alone do not explain its "
    "result. If it has dropout, call model.eval(). Otherwise use the model's unfused form."
)


def needed(value: Value | None, types: RunTypes) -> Array:
    array = types.array_of(value) if value else None
    if array is None:
        raise ModelError(
            "This attention's tensors were not kept. "
            "Run again with a larger budget=, or with a shorter input."
        )
    return array


class FusedAttention:
    def __init__(
        self,
        node: Node,
        types: RunTypes,
        result: Array | None = None,
        *,
        is_first_only: bool = False,
    ) -> None:
        found = settings_of(node, types)
        if not isinstance(found, Attention):
            raise ModelError(_UNEXPLAINED)
        self._node, self._types, self._settings, self._result = node, types, found, result
        self._examples = slice(1 if is_first_only else None)

    @cached_property
    def probabilities(self) -> Array:
        output = self._node.outputs[0]
        result = needed(output, self._types) if self._result is None else self._result
        tolerance = _TOLERANCES.get(self._types.of(output).dtype or "", _TOLERANCE)
        try:
            for candidate in self._candidates():
                expected = self._batched(result).astype(np.float32)[self._examples]
                error = np.linalg.norm(self._joined(candidate @ self._side("value")) - expected)
                if error <= tolerance * np.linalg.norm(expected):
                    return candidate
        except (ValueError, IndexError):  # Its tensors are laid out in some other way.
            pass
        raise ModelError(_UNEXPLAINED)

    def without(self, head: int, result: Array) -> Array:
        """Writes to the result, so that it lacks a head's share."""
        if self._weight("output") is None:
            self._split(self._batched(result), self._settings.heads)[:, head] = 0
            return result
        mixed = next(self._candidates()) @ self._side("value")
        mixed[:, np.arange(mixed.shape[1]) != head] = 0
        return np.asarray(result - self._joined(mixed) + self._joined(mixed * 0))

    def _candidates(self) -> Iterator[Array]:
        settings, query, key = self._settings, self._side("query"), self._side("key")
        scale = query.shape[-1] ** -0.5 if settings.scale is None else settings.scale
        queries, keys = query.shape[-2], key.shape[-2]
        # Where there are more keys than queries, formats differ on which end they share.
        for shift in dict.fromkeys([0, keys - queries] if settings.is_causal else [0]):
            scores = (query * np.float32(scale)) @ key.swapaxes(-1, -2)
            self._apply_mask(scores)
            behind = np.arange(queries)[:, None] + shift - np.arange(keys)
            if settings.is_causal:
                np.copyto(scores, -np.inf, where=behind < 0)
            if settings.window:
                np.copyto(scores, -np.inf, where=abs(behind) >= settings.window)
            yield _softmax(scores)

    def _apply_mask(self, scores: Array) -> None:
        given = self._node.input_at(self._settings.mask)
        if given is None:
            return
        mask = needed(given, self._types)
        if mask.dtype.kind in "iu" and mask.ndim == 1:  # The length of each sequence.
            mask = (np.arange(scores.shape[-1]) < mask[:, None])[:, None, None]
        elif mask.dtype.kind in "iu" and mask.ndim == 2:
            mask = mask[:, None, None]
        elif mask.ndim == 3 and (self._layout != "heads first" or self._rank == 3):
            mask = mask[:, None]
        mask = mask[self._examples] if mask.ndim == 4 else mask
        if mask.dtype.kind in "biu":
            is_hidden = mask.astype(bool) == self._settings.is_mask_inverted
            np.copyto(scores, -np.inf, where=is_hidden)
        else:
            scores += mask.astype(np.float32)

    @cached_property
    def _rank(self) -> int:
        return len(self._types.of(self._node.inputs[self._settings.query]).shape or ())  # type: ignore[arg-type]

    @cached_property
    def _layout(self) -> Literal["heads first", "heads last", "joined"]:
        settings = self._settings
        if settings.projections or (self._rank == 3 and (settings.heads or 1) > 1):
            return "joined"
        return "heads last" if self._rank == 4 and settings.sequence_axis == 1 else "heads first"

    def _batched(self, array: Array) -> Array:
        if self._settings.sequence_axis == 0 and array.ndim == 3:
            return array.swapaxes(0, 1)
        return array[None] if array.ndim == 2 else array

    def _split(self, array: Array, heads: int | None) -> Array:
        """A view as [batch, heads, positions, size]."""
        if array.ndim == 3:
            return array.reshape(*array.shape[:2], heads or 1, -1).swapaxes(1, 2)
        if self._layout == "heads last":
            return array.swapaxes(1, 2)
        return array.reshape(-1, *array.shape[-3:])

    def _side(self, side: Literal["query", "key", "value"]) -> Array:
        settings = self._settings
        source = self._node.input_at(getattr(settings, side))
        if side != "query" and self._node.input_at(settings.past) and len(self._node.outputs) > 2:
            source = self._node.outputs[1 + (side == "value")]  # The cache, with the new ones.
        array = self._batched(needed(source, self._types)).astype(np.float32, copy=False)
        array = self._projected(array[self._examples], side)
        own = self._split(array, settings.heads if side == "query" else settings.key_value_heads)
        copies = (settings.heads or 1) // own.shape[1]
        return np.repeat(own, copies, 1) if copies > 1 else own

    def _weight(self, side: str) -> tuple[int, tuple[str, ...]] | None:
        found = (each for each in self._settings.projections if side in each.applies_to)
        return next(((p.weight, p.applies_to) for p in found if p.weight is not None), None)

    def _projected(self, array: Array, side: str) -> Array:
        """A weight is [inputs, outputs], with the heads apart or not, and its bias follows it."""
        if (found := self._weight(side)) is None:
            return array
        at, sides = found
        weight = needed(self._node.input_at(at), self._types).astype(np.float32)
        result = array @ weight.reshape(array.shape[-1], -1)
        following = self._node.input_at(at + 1)
        bias = self._types.array_of(following) if following and following.is_constant else None
        if bias is not None and bias.size == result.shape[-1]:
            result += bias.reshape(-1).astype(np.float32)
        return np.split(result, len(sides), -1)[sides.index(side)]

    def _joined(self, mixed: Array) -> Array:
        """From [batch, heads, positions, size] to the layout of the operator's result."""
        if self._layout == "heads first":
            shape = self._types.of(self._node.inputs[self._settings.query]).shape or ()  # type: ignore[arg-type]
            inner: Any = shape[1:-2]
            return mixed.reshape(-1, *inner, *mixed.shape[-2:])
        apart = mixed.swapaxes(1, 2)
        if self._layout == "heads last":
            return apart
        return self._projected(apart.reshape(*apart.shape[:2], -1), "output")


def _softmax(scores: Array) -> Array:
    """In place. A row that is wholly hidden gets zeros."""
    highest = scores.max(-1, keepdims=True)
    scores -= np.where(np.isfinite(highest), highest, 0)
    np.exp(scores, out=scores)
    scores /= np.maximum(scores.sum(-1, keepdims=True), np.finfo(np.float32).tiny)
    return scores
