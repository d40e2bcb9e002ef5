"""The probabilities of one attention in a run, as [batch, heads, queries, keys]."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.tracing import CallPath
from ..ir import CallTypes, ModelError, Node, Value, settings_of
from ..ir.settings import Attention, Softmax
from .contract import Key, key
from .dequantizing import real_values
from .fused_attention import FusedAttention, needed
from .observations import Observed, RunTypes
from .replacing import Replacement

_MOST_IN_A_ROW = 1.05
"""Rounding takes the sum of a row of probabilities past 1, and a sink keeps it below."""


@dataclass(frozen=True)
class AttentionSite:
    """Where one attention lies, at one call."""

    path: CallPath
    parts: tuple[Node | Value, ...]
    """The fused operator or the probabilities. Several, if each head has its own."""
    heads: int | None
    query: Value
    key: Value


def probabilities(
    site: AttentionSite,
    observed: Mapping[Key, Observed],
    originals: Mapping[Key, NDArray[Any]],
    *,
    is_first_only: bool = False,
) -> NDArray[Any]:
    """Raises `ModelError` if they cannot be had. `originals` are results before `replace=`."""
    types, found = RunTypes(CallTypes(), observed, site.path), []
    for part in site.parts:
        if isinstance(part, Node):
            result = originals.get(key(site.path, part.outputs[0]))
            fused = FusedAttention(part, types, result, is_first_only=is_first_only)
            found.append(fused.probabilities)
            continue
        needed(part, types)
        seen = observed[key(site.path, part)]
        array = originals.get(key(site.path, part), real_values(seen, observed))
        if array is None:
            raise ModelError("This attention is quantised in a way that the model does not state.")
        heads = _by_head(array, part, site, types)[: 1 if is_first_only else None]
        heads = heads if heads.dtype in (np.float32, np.float64) else heads.astype(np.float32)
        if heads.sum(-1).max(initial=0) > _MOST_IN_A_ROW and not seen.dtype.endswith("int8"):
            raise ModelError("The rows of this attention are not probabilities.")
        found.append(heads)
    return found[0] if len(found) == 1 else np.concatenate(found, 1)


def silencing(site: AttentionSite, head: int, text: str) -> Replacement:
    """Takes one head's share out of the attention's result."""
    is_apart = len(site.parts) > 1
    part = site.parts[head if is_apart else 0]

    def change(array: NDArray[Any], types: RunTypes) -> NDArray[Any]:
        if is_apart:
            return np.zeros_like(array)
        if isinstance(part, Node):
            return FusedAttention(part, types).without(head, array)
        _by_head(array, part, site, types)[:, head] = 0
        return array

    return Replacement(part.outputs[0] if isinstance(part, Node) else part, site.path, change, text)


def head_count(site: AttentionSite, types: CallTypes) -> int | None:
    """As `probabilities` will have them, without computing any."""
    part = site.parts[0]
    if isinstance(part, Node):
        found = settings_of(part, types)
        return len(site.parts) * (found.heads or 1) if isinstance(found, Attention) else None
    shape = types.of(part).shape
    if shape is None or len(shape) < 2 or not all(isinstance(size, int) for size in shape):
        return None
    hollow: NDArray[Any] = np.broadcast_to(0, shape)  # type: ignore[arg-type]
    return len(site.parts) * int(_by_head(hollow, part, site, types).shape[1])


def _by_head(
    array: NDArray[Any], value: Value, site: AttentionSite, types: CallTypes
) -> NDArray[Any]:
    """For a contiguous array this is a view, so a head can be written through it."""
    heads = site.heads if len(site.parts) == 1 else 1
    found = settings_of(value.producer, types) if value.producer else None
    axis = found.axes[-1] % array.ndim if isinstance(found, Softmax) and found.axes else -1
    if array.ndim == 4:
        array = np.moveaxis(array, axis, -1)
        return array.swapaxes(1, 2) if array.shape[1] != heads == array.shape[2] else array
    leading = int(np.prod(array.shape[:-2]))
    if not heads or leading % heads:
        heads = leading // len(array) if array.ndim > 4 else 1
    whole = array.reshape(-1, heads, *array.shape[-2:])
    return whole.swapaxes(2, 3) if axis == array.ndim - 2 else whole
