"""Operators that move the elements of lazy tensors, or add them up along axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from ...ir.settings import Span
from .tensors import MAX_ELEMENTS, Index, Lazy, Origin, Sizes, Unsure, derived


def _moved(source: Lazy, shape: Sizes, back: Callable[[Index], Index]) -> Lazy:
    """`back` turns an index of the result into one of the source."""
    if source.number is not None:
        return source._replace(shape=shape)
    return derived(shape, lambda index: source.at(back(index)), source)


def broadcast(source: Lazy, sizes: Sizes, axes: Sizes | None = None) -> Lazy:
    if axes is not None:
        return _moved(source, sizes, lambda index: tuple(index[axis] for axis in axes))
    return source._replace(shape=np.broadcast_shapes(source.shape, sizes))


def reshape(source: Lazy, sizes: Sizes) -> Lazy:
    shape = tuple(source.size // -math.prod(sizes) if size == -1 else size for size in sizes)
    if math.prod(shape) != source.size:
        raise Unsure
    if shape == source.shape:
        return source
    # Axes that both shapes end with are matched one to one, so that they reach beyond the shape.
    old, new = ([at for at, n in enumerate(each) if n != 1] for each in (source.shape, shape))
    matched = {}
    while old and new and source.shape[old[-1]] == shape[new[-1]]:
        matched[old.pop()] = new.pop()

    def back(index: Index) -> Index:
        places = {axis: index[other] for axis, other in matched.items()}
        if old:
            # A row in which nothing is padded goes on as it ends.
            mode: Literal["clip", "raise"] = "clip" if source.origin == Origin.INPUT else "raise"
            flat = np.ravel_multi_index([index[at] for at in new], [shape[at] for at in new], mode)
            places.update(
                zip(old, np.unravel_index(flat, [source.shape[at] for at in old]), strict=True)
            )
        return tuple(places.get(axis, 0) for axis in range(len(source.shape)))

    return _moved(source, shape, back)


def transpose(source: Lazy, permutation: Sizes) -> Lazy:
    inverse = [permutation.index(axis) for axis in range(len(source.shape))]
    shape = tuple(source.shape[axis] for axis in permutation)
    return _moved(source, shape, lambda index: tuple(index[axis] for axis in inverse))


def cut(source: Lazy, spans: Sequence[Span]) -> Lazy:
    if not spans:
        return source
    kept = [range(size) for size in source.shape]
    for axis, start, stop, step in spans:
        if None in (start, stop, step):
            raise Unsure
        kept[axis] = kept[axis][start:stop:step]

    def back(index: Index) -> Index:
        return tuple(each.start + at * each.step for each, at in zip(kept, index, strict=True))

    return _moved(source, tuple(map(len, kept)), back)


def tile(source: Lazy, counts: Sizes) -> Lazy:
    sizes = (1,) * (len(counts) - len(source.shape)) + source.shape

    def back(index: Index) -> Index:
        axes = zip(index, sizes, counts, strict=True)
        return tuple(at if count == 1 else at % size for at, size, count in axes)

    return _moved(source, tuple(a * b for a, b in zip(sizes, counts, strict=True)), back)


def repeat(source: Lazy, axis: int, count: int) -> Lazy:
    shape = _with(source.shape, axis, source.shape[axis] * count)
    return _moved(source, shape, lambda index: _with(index, axis, index[axis] // count))


def concatenate(pieces: Sequence[Lazy], axis: int) -> Lazy:
    filled = [piece for piece in pieces if piece.size] or pieces[:1]
    if len(filled) == 1:
        return filled[0]
    *starts, total = accumulate((piece.shape[axis] for piece in filled), initial=0)

    def pick(index: Index) -> Any:
        places = index[axis]
        found = filled[0].at(_with(index, axis, np.minimum(places, starts[1] - 1)))
        for piece, start in zip(filled[1:], starts[1:], strict=True):
            last = None if start == starts[-1] else piece.shape[axis] - 1
            own = piece.at(_with(index, axis, np.clip(places - start, 0, last)))
            found = np.where(places >= start, own, found)
        return found

    return derived(_with(filled[0].shape, axis, total), pick, *filled)


def gather(table: Lazy, coordinates: Sequence[Lazy], axis: int) -> Lazy:
    """Picks along as many axes, from `axis` on, as there are tensors of coordinates."""
    picked = np.broadcast_shapes(*(each.shape for each in coordinates))
    end, rest = axis + len(picked), axis + len(coordinates)

    def pick(index: Index) -> Any:
        given = [each.at(index[axis:end]) for each in coordinates]
        if any(places.dtype.kind != "i" for places in given):  # Booleans filter instead.
            raise Unsure
        sized = zip(given, table.shape[axis:rest], strict=True)
        places = [each + size * (each < 0) for each, size in sized]
        return table.at((*index[:axis], *places, *index[end:]))

    return derived((*table.shape[:axis], *picked, *table.shape[rest:]), pick, table, *coordinates)


def unstack(source: Lazy) -> list[Lazy]:
    """The entries of the last axis."""

    def entry(at: int) -> Lazy:
        return _moved(source, source.shape[:-1], lambda index: (*index, at))

    return [entry(at) for at in range(source.shape[-1])]


def triangle(source: Lazy, diagonal: int, width: int | None, *, is_upper: bool) -> Lazy:
    def keep(index: Index) -> Any:
        inside = (index[-1] - index[-2] - diagonal) * (1 if is_upper else -1)
        elements = source.at(index)
        is_kept = (inside >= 0) & (inside < (width or math.inf))
        return np.where(is_kept, elements, np.zeros_like(elements))

    return derived(source.shape, keep, source, origin=Origin.ORDER | Origin.MUTUAL_ORDER)


def running_total(source: Lazy, axis: int) -> Lazy:
    def total(index: Index) -> Any:
        if source.number is not None:
            return (np.asarray(index[axis]) + 1) * source.number
        return source.block(tuple(int(np.max(at)) + 1 for at in index)).cumsum(axis)[index]

    return derived(source.shape, total, source, origin=Origin.RUNNING_TOTAL)


def reduce(source: Lazy, axes: Sizes, combine: Callable[..., Any]) -> Lazy:
    """The result keeps the reduced axes, with a size of 1."""

    def combined(index: Index) -> Any:
        sizes = [source.shape[axis] for axis in axes]
        # The reduced axes come last, after those of the index.
        places = [np.reshape(at, np.shape(at) + (1,) * len(axes)) for at in index]
        if math.prod(sizes) * np.broadcast(*index).size > MAX_ELEMENTS:
            raise Unsure
        for axis, whole in zip(axes, np.indices(sizes, sparse=True), strict=True):
            places[axis] = whole
        elements = np.broadcast_to(source.at(tuple(places)), np.broadcast(*places).shape)
        return combine(elements, axis=tuple(range(-len(axes), 0)))

    shape = tuple(1 if axis in axes else size for axis, size in enumerate(source.shape))
    return derived(shape, combined, source)


def _with(entries: Index, axis: int, entry: Any) -> Index:
    return (*entries[:axis], entry, *entries[axis + 1 :])
