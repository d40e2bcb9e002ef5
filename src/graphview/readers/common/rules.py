"""Rules and builders of settings for the small operators, which most formats spell alike."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, get_args

from ...ir import Meaning, Shape, small_constant
from ...ir.meanings import BinaryMeaning
from ...ir.settings import (
    END,
    Binary,
    Broadcast,
    Concatenation,
    Fill,
    Filter,
    Integers,
    Operand,
    Pad,
    Points,
    Range,
    Rebatch,
    Reduction,
    Reshape,
    Resize,
    Select,
    ShapeQuery,
    Slice,
    Span,
    Transposition,
    Triangle,
)
from .arguments import Arguments, Rule, all_from_front, from_front, rank_of, size_of

_FAR = 2**31 - 1  # Exporters write "to the end" as the largest 32-bit or 64-bit integer.
_PAD_MODES: dict[str, Any] = {
    **{mode: mode for mode in ("constant", "reflect", "symmetric", "edge", "wrap")},
    **{"reflection": "reflect", "replicate": "edge", "replication": "edge", "circular": "wrap"},
}
_RESIZE_MODES: tuple[Literal["nearest", "linear", "cubic"], ...] = ("nearest", "linear", "cubic")


def binary(a: Arguments, activation: Meaning | None = None) -> Binary | None:
    return Binary(a.input(0), a.input(1), activation) if len(a.node.inputs) == 2 else None


def square(a: Arguments) -> Binary:
    return Binary(a.input(0), Operand(None, 2))


def select(a: Arguments) -> Select:
    return Select(0, a.input(1), a.input(2))


def counting(a: Arguments) -> Range:
    return Range(a.input(0), a.input(1), a.input(2))


def for_all(meanings: object, rule: Rule) -> dict[Meaning | None, Rule]:
    """One rule for each meaning of a `Literal`."""
    return dict.fromkeys(get_args(meanings), rule)


POSITIONAL: Mapping[Meaning | None, Rule] = {
    **for_all(BinaryMeaning, binary),
    "select": select,
    "range": counting,
}
"""For formats that pass these operators' operands as inputs, in the usual order."""


def clamp_activation(low: float | None, high: float | None) -> Meaning | None:
    """The name of a fused activation that is stored as its bounds."""
    named: dict[object, Meaning | None] = {
        (0, 6): "relu6",
        (0, math.inf): "relu",
        (-math.inf, math.inf): None,
    }
    return named.get((low, high), "clip")


def reduction(a: Arguments, name: str) -> Reduction:
    """Over the axes of that argument, or over all of them if it is absent or empty."""
    axes = a.axes(name, ())
    return Reduction(a.axes_from(0) if axes == () else axes)


def running_total(a: Arguments, axes: Integers | None) -> Reduction | None:
    """Only for the usual kind, which runs forwards and includes each element."""
    is_usual = a.flag("exclusive") is False and a.flag("reverse") is False
    return Reduction(axes) if is_usual else None


def unsqueezing(a: Arguments, axes: Integers | None) -> Reshape:
    """`axes` are those of the result that are new."""
    sizes = list(fixed_sizes(a.shape(0)) or ())
    if axes is None or len(sizes) != a.rank():
        return Reshape(None)
    for axis in sorted(all_from_front(axes, len(sizes) + len(axes)) or ()):
        sizes.insert(axis, 1)
    return Reshape(tuple(sizes))


def squeezing(a: Arguments, axes: Integers | None) -> Reshape:
    """Drops these axes, or every one of size 1 if none is listed."""
    sizes = fixed_sizes(a.shape(0))
    if axes is None or sizes is None:
        return Reshape(None)
    dropped = axes or [axis for axis, size in enumerate(sizes) if size == 1]
    return Reshape(tuple(size for axis, size in enumerate(sizes) if axis not in dropped))


def fixed_sizes(shape: Shape) -> Integers | None:
    """The shape, if all its sizes are numbers."""
    sizes = tuple(size for size in shape or () if isinstance(size, int))
    return sizes if sizes == shape else None


def second_input(a: Arguments) -> Integers | None:
    """The integers that the second input holds, whatever its port is called."""
    value = a.value(1)
    found = small_constant(value, a.types) if value else None
    return None if found is None else tuple(map(int, found))


def filled_like(number: float) -> Rule:
    return lambda a: Fill(Operand(None, number), fixed_sizes(a.shape(0)))


def _rebatching(a: Arguments, *, is_inverse: bool) -> Rebatch:
    block = second_input(a)
    return Rebatch(None if block is None else math.prod(block), is_inverse)


_FILTERS = """where unique uniquev2 uniquewithcounts listdiff dynamicpartition cropandresize
    nonmaxsuppression nonmaxsuppressionv2 nonmaxsuppressionv3 nonmaxsuppressionv4
    nonmaxsuppressionv5 segmentsum segmentmean segmentmax segmentmin segmentprod
    unsortedsegmentsum unsortedsegmentmax unsortedsegmentmin unsortedsegmentprod scatternd
    sparsesegmentsum sparsesegmentmean sparsesegmentsqrtn"""
TENSORFLOW_SHAPING: Mapping[str, Rule] = {
    **dict.fromkeys(_FILTERS.split(), lambda a: Filter()),
    "reshape": lambda a: Reshape(second_input(a)),
    "expanddims": lambda a: unsqueezing(a, second_input(a)),
    "squeeze": lambda a: squeezing(a, a.axes("squeeze_dims", ())),
    "broadcastto": lambda a: Broadcast(second_input(a)),
    "fill": lambda a: Fill(a.input(1), a.integers(a.ports[0])),
    "zeroslike": filled_like(0),
    "oneslike": filled_like(1),
    "shape": lambda a: ShapeQuery(a.axes_from(0)),
    "size": lambda a: ShapeQuery(a.axes_from(0), is_scalar=True),
    "gathernd": lambda a: Points((1,), is_stacked=True),
    "spacetobatchnd": lambda a: _rebatching(a, is_inverse=False),
    "batchtospacend": lambda a: _rebatching(a, is_inverse=True),
    "cumsum": lambda a: running_total(a, a.axes("axis")),
}
"""What TensorFlow and TFLite share, by names in lower case and without underscores."""


def transposition(a: Arguments, name: str) -> Transposition:
    """By the permutation in that argument, or reversing the axes if it is absent."""
    order = a.integers(name, None if a.rank() is None else range(a.rank() or 0)[::-1])
    return Transposition(all_from_front(order, len(order or ())))


def concatenation(a: Arguments, axis: int | None, *, is_stacked: bool = False) -> Concatenation:
    return Concatenation(from_front(axis, rank_of(a.result)), is_stacked)


def slicing(a: Arguments, spans: Iterable[Span]) -> Slice:
    """Resolves the bounds against the first input's shape, and drops what is kept whole."""
    kept = []
    for axis, start, stop, step in spans:
        size = a.size(0, axis)
        if stop is not None and stop >= _FAR:
            stop = END
        if size is not None and step is not None and step > 0:
            start, stop = (x if x is None else slice(x).indices(size)[1] for x in (start, stop))
        if (start, step) != (0, 1) or stop not in (END, END if size is None else size):
            kept.append(Span(from_front(axis, a.rank()) or 0, start, stop, step))
    return Slice(tuple(sorted(kept, key=lambda span: span.axis)))


def spans_of(axes: Iterable[int], *bounds: Sequence[int | None] | None) -> list[Span]:
    """From lists of starts, stops and perhaps steps, of which any may be unknown."""
    return [
        Span(axis, *(None if each is None else each[at] for each in bounds))
        for at, axis in enumerate(axes)
    ]


def single_entry(axis: int, index: int | None) -> Span:
    return Span(axis, index, None if index is None else index + 1 or END)


def sized_slice(a: Arguments, begin: Integers | None, sizes: Integers | None) -> Slice:
    """From a start and a size for every axis. A size of -1 takes the rest."""
    if begin is None or sizes is None:
        return Slice(None)
    stops = [END if size < 0 else start + size for start, size in zip(begin, sizes, strict=True)]
    return slicing(a, spans_of(range(len(begin)), begin, stops))


def indexing(a: Arguments, keys: Sequence[Any]) -> Slice:
    """From the items of a Python subscript: numbers, slices, None and an ellipsis."""
    keys = [key for key in keys if key is not None]
    spans = []
    for at, key in enumerate(keys):
        axis = at - len(keys) if ... in keys[:at] else at
        if isinstance(key, int):
            spans.append(single_entry(axis, key))
        elif isinstance(key, slice):
            first, last = (0, END) if (key.step or 1) > 0 else (-1, -END)
            start, stop = key.start, key.stop
            start, stop = first if start is None else start, last if stop is None else stop
            spans.append(Span(axis, start, stop, key.step or 1))
        elif key is not ...:
            return Slice(None)
    return slicing(a, spans)


def strided_slice(a: Arguments) -> Slice:
    """TensorFlow's subscript, whose masks have a bit for each item."""
    begin, end, strides = (a.integers(name) for name in ("begin", "end", "strides"))
    if begin is None or end is None or strides is None:
        return Slice(None)
    keys: list[Any] = []
    for at, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        names = ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
        is_rest, is_new, is_single, from_start, to_end = (
            a.attrs.get(f"{name}_mask", 0) >> at & 1 for name in names
        )
        span = slice(None if from_start else start, None if to_end else stop, step)
        keys.append(... if is_rest else None if is_new else start if is_single else span)
    return indexing(a, keys)


def masked_slice(a: Arguments, *names: str) -> Slice:
    """From the arguments that list starts, stops and steps, and then three lists of flags.

    The flags are for an axis taken from its start, one taken to its end, and a single entry.
    """
    count = len(a.integers(names[0]) or ())
    defaults = (None, None, [1] * count, *[[0] * count] * 3)
    lists = [a.integers(name, default) for name, default in zip(names, defaults, strict=True)]
    if None in lists:
        return Slice(None)
    keys = [
        start if is_single else slice(None if is_first else start, None if is_last else stop, step)
        for start, stop, step, is_first, is_last, is_single in zip(
            *filter(None, lists), strict=True
        )
    ]
    return indexing(a, keys)


def band(below: int | None, above: int | None) -> Triangle | None:
    """Keeps so many diagonals on each side of the main one. A negative count keeps all."""
    if below is None or above is None or max(below, above) < 0:
        return None
    if min(below, above) >= 0:
        return Triangle(False, above, below + 1 + above)
    return Triangle(False, above) if below < 0 else Triangle(True, -below)


def padding(
    a: Arguments, mode: object, flat: Integers | None, axes: Iterable[int] | None = None
) -> Pad:
    """`flat` is before, after, before, after... for `axes`, which are the last ones by default."""
    name = _PAD_MODES.get(str(mode).lower())
    if flat is None or (rank := a.rank()) is None:
        return Pad(name, None)
    pairs = list(zip(flat[::2], flat[1::2], strict=True))
    padded = all_from_front(range(-len(pairs), 0) if axes is None else axes, rank) or ()
    widths = dict(zip(padded, pairs, strict=True))
    return Pad(name, tuple(widths.get(axis, (0, 0)) for axis in range(rank)))


def resizing(a: Arguments, mode: object, stated: Sequence[float] | None = None) -> Resize:
    """`mode` is any text that holds the method's name. Unstated scales follow from the shapes."""
    name = next((known for known in _RESIZE_MODES if known in str(mode).lower()), None)
    before, after = a.shape(0), a.result
    if stated or before is None or after is None or len(before) != len(after):
        return Resize(name, tuple(stated) if stated else None)
    scales: list[float | None] = []
    for axis, size in enumerate(before):
        old, new = size_of(before, [axis]), size_of(after, [axis])
        is_same = size is not None and size == after[axis]
        scales.append(1 if is_same else new / old if old and new else None)
    return Resize(name, tuple(scales))
