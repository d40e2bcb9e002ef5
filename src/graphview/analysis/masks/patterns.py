"""Tells what a mask hides from a sample of its rows and columns."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .tensors import MAX_ELEMENTS, Lazy, Origin, PastTheEnd, Unsure

_HIDDEN = -9000.0  # Masks add -10,000 or less, which bfloat16 rounds to -9,984.
_FAINT = -30.0  # Leaves a weight of 1e-13. A gentle mask is below it, but so is a distance penalty.
_FAR = 2**17  # The length at which a formula is tried, so windows up to half of it show.
_RANK_WITH_HEADS = 4


class Mask(NamedTuple):
    is_causal: bool
    """Whether it hides all later positions from every query."""
    window: int | None
    """How many positions a query sees, with its own. None if no sliding window is shown."""


class BlindQuery(Unsure):
    """Some query sees nothing, so an input may have been taken the wrong way round."""


class Matrix(NamedTuple):
    """One head's mask, with a row for each query and a column for each key."""

    tensor: Lazy
    head: int
    is_additive: bool
    is_inverted: bool

    def terms(self, rows: Any, columns: Any) -> NDArray[Any]:
        """What the mask adds to the scores at these places."""
        elements = self.tensor.at((*(0,) * len(self.tensor.shape), self.head, rows, columns))
        if elements.dtype.kind != "f" and not self.is_additive:
            elements = np.where(elements.astype(bool) != self.is_inverted, 0, -np.inf)
        if np.isnan(elements).any():
            raise Unsure
        return np.broadcast_to(elements, np.broadcast(rows, columns).shape)

    def shows(self, rows: Any, columns: Any) -> NDArray[np.bool_]:
        return self.terms(rows, columns) > _HIDDEN


def classify(tensor: Lazy, *, is_additive: bool, is_inverted: bool) -> Mask:
    """Reads the first and the last head of the first example, which must agree."""
    has_heads = len(tensor.own_shape) == _RANK_WITH_HEADS and tensor.own_shape[1] > 1
    heads = (0, tensor.own_shape[1] - 1) if has_heads else (0,)
    first, *others = (_classify(Matrix(tensor, at, is_additive, is_inverted)) for at in heads)
    if any(other.is_causal != first.is_causal for other in others):
        raise Unsure
    return first if all(other == first for other in others) else Mask(first.is_causal, None)


def _classify(matrix: Matrix) -> Mask:
    origin = matrix.tensor.origin
    queries, keys = (1, 1, *matrix.tensor.shape)[-2:]
    if not queries * keys > 0 or (queries == 1 and Origin.ORDER in origin):
        raise Unsure  # One query sees all that came before it, with or without a causal mask.
    past = max(keys - queries, 0)
    rows = _sample(queries)[:, None]
    columns = _union(_sample(keys), np.clip(rows + np.array([0, 1, past, past + 1]), 0, keys - 1))
    terms = matrix.terms(rows, columns)
    shown = terms > _HIDDEN
    if not shown.any(axis=1).all():
        raise BlindQuery
    strong = terms > np.minimum(terms.max(axis=1, keepdims=True), 0) + _FAINT
    for offset in dict.fromkeys((past, 0)) if 1 < queries <= keys else ():
        ahead = columns - rows - offset
        if (ahead > 0).any() and not strong[ahead > 0].any() and shown[ahead < 0].any():
            window = _window(matrix, offset, is_causal=True)
            if window or shown[ahead <= 0].all() or Origin.INPUT not in origin:
                return Mask(True, window)
            raise Unsure
    if shown.all():
        is_formula = queries == keys > 1 and Origin.ORDER in origin
        window = _window(matrix, 0, is_causal=False) if is_formula else None
        if window is None and Origin.MUTUAL_ORDER in origin:
            raise Unsure  # It orders positions, and the example may just have missed the effect.
        return Mask(False, window)
    if queries == 1:
        return Mask(False, None)
    if queries != keys:
        return _rectangular(shown, columns, rows, queries)
    window = _window(matrix, 0, is_causal=False)
    if (window is None and Origin.INPUT in origin) or not shown[columns > rows].any():
        raise Unsure
    return Mask(False, window)


def _rectangular(shown: NDArray[np.bool_], columns: Any, rows: Any, queries: int) -> Mask:
    """Extra keys after the queries' own, such as a learned sink, may be shown to all."""
    own = columns < queries
    if columns[-1] >= queries and np.array_equal(shown[:, own], columns[own] <= rows):
        return Mask(True, None)
    raise Unsure


@lru_cache(maxsize=64)
def _sample(size: int) -> NDArray[np.intp]:
    """A few neighbours at the start, the end and two places between."""
    places = np.add.outer([0, size // 3, size // 2, size - 4], range(4))
    return _union(places.clip(0, size - 1))


def _union(*places: NDArray[np.intp]) -> NDArray[np.intp]:
    """Sorted, and each once. `np.unique` would first import `numpy.ma`, which takes 30 ms."""
    return np.array(sorted({place for each in places for place in each.flat}), np.intp)


def _window(matrix: Matrix, offset: int, *, is_causal: bool) -> int | None:
    """The width of the band that the mask shows, continued beyond its size where it can be."""
    keys = matrix.tensor.shape[-1]
    length = max(_FAR, keys)
    while True:
        try:
            return _band(matrix, offset, length, is_causal=is_causal)
        except (Unsure, ValueError, IndexError) as error:
            if length == keys:
                return None
            is_stored = isinstance(error, PastTheEnd) and keys < error.size < length
            length = error.size if isinstance(error, PastTheEnd) and is_stored else keys


def _band(matrix: Matrix, offset: int, length: int, *, is_causal: bool) -> int | None:
    own = length - 1 if is_causal else length // 2
    behind = _reach(matrix, own - offset, own, -1, own)
    if behind is None:
        return None
    ahead = 0 if is_causal else _reach(matrix, own, own, 1, length - 1 - own)
    if ahead is None:
        return None
    # Blocks of positions look like a band from one row, so try its edges on others.
    queries = matrix.tensor.shape[-2]
    rows = _union(_sample(queries), _sample(length - offset))[:, None]
    edges = rows + offset + np.array([-behind - 1, -behind, 0, ahead, ahead + 1])
    everywhere = np.broadcast_to(_sample(length), (len(rows), len(_sample(length))))
    columns = np.hstack([edges.clip(0, length - 1), everywhere])
    distance = columns - rows - offset
    is_band = np.array_equal(
        matrix.shows(rows, columns), (-behind <= distance) & (distance <= ahead)
    )
    return behind + 1 + ahead if is_band else None


def _reach(matrix: Matrix, row: int, own: int, direction: int, limit: int) -> int | None:
    """How many positions a row sees on one side of its own. None if it sees as far as `limit`."""
    doubling = np.minimum(2 ** np.arange(limit.bit_length() + 1), limit)
    shown = matrix.shows(row, own + direction * doubling)
    if shown.all() or (beyond := int(doubling[shown.argmin()])) > MAX_ELEMENTS:
        return None
    between = np.arange(beyond // 2, beyond + 1)
    return int(between[matrix.shows(row, own + direction * between).argmin()]) - 1
