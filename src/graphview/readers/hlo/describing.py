"""The typed settings of HLO instructions, whose attributes are spelled as HLO text prints them."""

from __future__ import annotations

import re

from ...ir import settings as s
from ..common import layers, rules
from ..common.arguments import Arguments, Rule, size_of
from ..common.xla import general_convolution


def _window(a: Arguments, field: str) -> s.Integers | None:
    """One field of `{size=3x3 stride=2x2}`."""
    found = re.search(rf"\b{field}=([\dx]+)", str(a.attrs.get("window")))
    return tuple(map(int, found[1].split("x"))) if found else None


def _dot(a: Arguments) -> s.Contraction:
    left, right = (
        s.Factor(
            at, a.integers(f"{side}_contracting_dims", ()), a.integers(f"{side}_batch_dims", ())
        )
        for at, side in enumerate(("lhs", "rhs"))
    )
    return layers.contraction(a, left, right)


def _convolution(a: Arguments) -> s.Convolution:
    labels = re.split("_|->", a.attrs["dim_labels"])  # b01f_01io->b01f
    image, weight, result = (
        s.ImageAxes(text.index(channels), tuple(text.index(str(n)) for n in range(len(text) - 2)))
        for text, channels in zip(labels, "fif", strict=True)
    )
    return general_convolution(
        *(a, image, weight, result),
        stride=_window(a, "stride"),
        input_dilation=_window(a, "lhs_dilate"),
        dilation=_window(a, "rhs_dilate"),
    )


def _pool(a: Arguments) -> s.Pool:
    """The window spans every axis. It is an image's if just one layout leaves two axes alone."""
    size = _window(a, "size") or ()
    stride = _window(a, "stride") or (1,) * len(size)
    layouts = [layers.image_axes(len(size), None, is_last=last) for last in (False, True)]
    fitting = [
        axes
        for axes in (layouts if len(size) > 2 else ())
        if all(size[axis] == stride[axis] == 1 for axis in (0, axes.channels))
    ]
    if len(fitting) != 1:
        return s.Pool(size or None, stride or None, None)
    spatial = fitting[0].spatial or ()
    return s.Pool(tuple(size[x] for x in spatial), tuple(stride[x] for x in spatial), fitting[0])


def _gather(a: Arguments) -> s.Lookup:
    axes = a.axes("start_index_map") or ()
    return s.Lookup(0, 1, axes[0] if len(axes) == 1 else None)


def _slice(a: Arguments) -> s.Slice:
    bounds = re.findall(r"\[(\d+):(\d+)(?::(\d+))?\]", a.attrs["slice"])
    spans = (s.Span(at, int(x), int(y), int(step or 1)) for at, (x, y, step) in enumerate(bounds))
    return rules.slicing(a, spans)


def _pad(a: Arguments) -> s.Pad:
    axes = [[int(width) for width in axis.split("_")] for axis in a.attrs["padding"].split("x")]
    has_gaps = any(any(widths[2:]) for widths in axes)
    return s.Pad("constant", None if has_gaps else tuple((x[0], x[1]) for x in axes))


def _iota(a: Arguments) -> s.Range:
    axis = a.attrs.get("iota_dimension", 0)
    start, stop, step = (s.Operand(None, n) for n in (0, size_of(a.result, [axis]), 1))
    return s.Range(start, stop, step, axis)


def _batch_norm(a: Arguments) -> s.Normalization:
    return s.Normalization(a.axes("feature_index"), scale=1, bias=2)


RULES: dict[str, Rule] = {
    "dot": _dot,
    "convolution": _convolution,
    "reduce-window": _pool,
    "reduce": lambda a: s.Reduction(a.axes("dimensions")),
    "batch-norm-inference": _batch_norm,
    "batch-norm-training": _batch_norm,
    "gather": _gather,
    "slice": _slice,
    "pad": _pad,
    "iota": _iota,
    "tuple": lambda a: s.Tuple(),
    "get-tuple-element": lambda a: s.Member(a.attrs["index"]),
    "broadcast": lambda a: s.Broadcast(rules.fixed_sizes(a.result), a.integers("dimensions", ())),
    "clamp": lambda a: s.Clip(1, a.input(0), a.input(2)),
    "transpose": lambda a: rules.transposition(a, "dimensions"),
    "concatenate": lambda a: rules.concatenation(a, a.integer("dimensions")),
    "topk": lambda a: s.TopK(a.integer("k"), (a.rank() or 0) - 1, a.flag("largest", True)),
}
"""By opcode."""
