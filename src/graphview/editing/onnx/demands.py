"""What operators demand of their inputs' sizes, where ONNX's own inference does not check it.

A rule objects only to what is certain to fail, so a size that is not a number passes.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from onnx import NodeProto, TensorProto

from ...ir.types import Dim, Shape, element_count
from .sizes import (
    Reasons,
    Use,
    alike,
    broadcasts,
    differ,
    exactly,
    listed,
    multiple,
    single,
    times,
    vectors,
)


def unmet_demand(
    node: NodeProto, shapes: Mapping[str, Shape], constants: Mapping[str, TensorProto]
) -> str | None:
    """Why the node cannot run on tensors of these shapes, if that is certain."""
    rule = _RULES.get(node.domain.removeprefix("ai.onnx"), {}).get(node.op_type)
    return next(rule(Use(node, shapes, constants)), None) if rule else None


def _channels(use: Use, needed: int | None) -> Reasons:
    if differ(use.size(0, 1), needed):
        yield f"it needs {needed} input channels, and {use.name(0)!r} has {use.size(0, 1)}."


def _kernel(use: Use, weight: int) -> Reasons:
    if (data := use.shape(0)) is not None:
        yield from exactly(use, weight, *[None] * len(data))
    if stated := use.attribute("kernel_shape"):
        yield from exactly(use, weight, use.size(weight, 0), use.size(weight, 1), *stated)


def _convolution(use: Use, weight: int = 1, bias: int | None = 2) -> Reasons:
    group = use.attribute("group", 1)
    yield from multiple(use, weight, 0, group, "group")
    yield from _kernel(use, weight)
    yield from _channels(use, times(use.size(weight, 1), group))
    if bias:
        yield from exactly(use, bias, use.size(weight, 0))
    yield from _window_fits(use, (use.shape(weight) or ())[2:])


def _window_fits(use: Use, window: Sequence[Dim]) -> Reasons:
    rank = len(window)
    pads, dilations = use.attribute("pads", [0] * 2 * rank), use.attribute("dilations", [1] * rank)
    if use.attribute("auto_pad", b"").startswith(b"SAME") or len(dilations) != rank:
        return
    for axis, (extent, dilation) in enumerate(zip(window, dilations, strict=True)):
        size, padding = use.size(0, 2 + axis), sum(pads[axis::rank])
        if size and isinstance(extent, int) and size + padding <= (extent - 1) * dilation:
            yield f"{use.described(0)}, which is smaller than the window."


def _deformed_convolution(use: Use) -> Reasons:
    yield from _convolution(use, bias=3)
    if (result := use.result) and (weight := use.shape(1)):
        taps = times(element_count(weight[2:]), use.attribute("offset_group", 1))
        yield from exactly(use, 2, result[0], times(taps, len(weight) - 2), *result[2:])
        yield from exactly(use, 4, result[0], taps, *result[2:])


def _transposed_convolution(use: Use) -> Reasons:
    group = use.attribute("group", 1)
    yield from multiple(use, 1, 0, group, "group")
    yield from _kernel(use, 1)
    yield from _channels(use, use.size(1, 0))
    yield from exactly(use, 2, times(use.size(1, 1), group))


def _gemm(use: Use) -> Reasons:
    a, b = (int(bool(use.attribute(name))) for name in ("transA", "transB"))
    if differ(use.size(0, 1 - a), use.size(1, b)):
        yield f"{use.described(0)} and {use.described(1)}, so their inner sizes differ."
    yield from broadcasts(use, 2, (use.size(0, a), use.size(1, 1 - b)))


def _per_channel(use: Use) -> Reasons:
    if use.attribute("spatial", 1):
        for port in range(1, len(use.node.input)):
            yield from exactly(use, port, use.size(0, 1))


def _group_norm(use: Use) -> Reasons:
    groups = use.attribute("num_groups", 1)
    yield from multiple(use, 0, 1, groups, "num_groups")
    for port in (1, 2):
        if use.size(port, 0) != groups:  # Before opset 21 there is one for each group.
            yield from exactly(use, port, use.size(0, 1))


def _layer_norm(use: Use) -> Reasons:
    normalised = element_count((use.shape(0) or (None,))[use.attribute("axis", -1) :])
    for port in (1, 2):
        # Older versions of ONNX Runtime go by the count alone.
        if differ(element_count(use.shape(port)), normalised):
            yield from broadcasts(use, port, use.shape(0))


def _per_feature(use: Use, ports: Sequence[int]) -> Reasons:
    for port in ports:
        yield from exactly(use, port, use.size(0, -1))


def _slope(use: Use) -> Reasons:
    pairs = zip(reversed(use.shape(0) or ()), reversed(use.shape(1) or ()), strict=False)
    if any(1 not in pair and differ(*pair) for pair in pairs):
        yield from broadcasts(use, 1, use.shape(0))


def _recurrence(use: Use, gates: int) -> Reasons:
    directions = 2 if use.attribute("direction") == b"bidirectional" else 1
    hidden, layout = use.attribute("hidden_size", use.size(2, 2)), use.attribute("layout", 0)
    rows, batch = times(hidden, gates), use.size(0, 0 if layout else 1)
    state = (batch, directions, hidden) if layout else (directions, batch, hidden)
    yield from exactly(use, 1, directions, rows, use.size(0, 2))
    yield from exactly(use, 2, directions, rows, hidden)
    yield from exactly(use, 3, directions, times(rows, 2))
    yield from exactly(use, 4, batch)
    yield from exactly(use, 5, *state)
    yield from exactly(use, 6, *state)
    yield from exactly(use, 7, directions, times(hidden, 3))


def _reshape(use: Use) -> Reasons:
    before, after = use.shape(0), use.result
    if before is None or after is None or None in (*before, *after):
        return
    symbols = [Counter(s for s in shape if isinstance(s, str)) for shape in (before, after)]
    counts = [math.prod(s for s in shape if isinstance(s, int)) for shape in (before, after)]
    if symbols[0] == symbols[1] and counts[0] != counts[1]:
        yield f"{use.described(0)}, which cannot be reshaped to {listed(after)}."


def _quantisation(use: Use) -> Reasons:
    axis, block, data = use.attribute("axis", 1), use.attribute("block_size"), use.shape(0)
    if block and data:
        axes = range(len(data))
        yield from exactly(use, 1, *(None if a == axis % len(data) else data[a] for a in axes))
    elif not block and differ(element_count(use.shape(1)), 1):
        yield from exactly(use, 1, use.size(0, axis))
    if differ(element_count(use.shape(1)), element_count(use.shape(2))):
        yield from exactly(use, 2, *use.shape(1) or ())


def _attention(use: Use) -> Reasons:
    batch, heads, keys = use.size(0, 0), use.size(1, 1), use.size(1, -2)
    if len(use.shape(0) or ()) == 4:
        yield from exactly(use, 1, batch, None, None, use.size(0, 3))
        yield from exactly(use, 2, batch, heads, keys, None)
        yield from multiple(use, 0, 1, heads or 1, "the keys' heads")
        yield from exactly(use, 4, batch, heads, None, use.size(1, 3))
        yield from exactly(use, 5, batch, heads, use.size(4, 2), use.size(2, 3))
    elif use.shape(0):
        yield from exactly(use, 1, batch, None, None)
        yield from exactly(use, 2, batch, keys, None)
        yield from multiple(use, 0, 2, use.attribute("q_num_heads", 1), "q_num_heads")
        for port in (1, 2):
            yield from multiple(use, port, 2, use.attribute("kv_num_heads", 1), "kv_num_heads")
    yield from broadcasts(use, 3, (batch, None, use.size(0, -2), None))


def _sampling(use: Use) -> Reasons:
    if data := use.shape(0):
        spatial = len(data) - 2
        yield from exactly(use, 1, data[0], *[None] * spatial, spatial)


def _indices_in_range(use: Use) -> Reasons:
    if size := use.size(0, use.attribute("axis", 0)):
        for index in use.numbers(1):
            if not -size <= index < size:
                yield f"{use.described(0)}, so the index {index} is out of range."


def _by_element(use: Use) -> Reasons:
    data, indices = use.shape(0), use.shape(1)
    if data and indices is not None:
        yield from exactly(use, 1, *[None] * len(data))
        for axis in set(range(len(data))) - {use.attribute("axis", 0) % len(data)}:
            if (size := use.size(0, axis)) and (use.size(1, axis) or 0) > size:
                yield f"{use.described(1)}, which reaches beyond {listed(data)}."
    if indices is not None:
        yield from exactly(use, 2, *indices)
    yield from _indices_in_range(use)


def _scatter_slices(use: Use) -> Reasons:
    data, indices, depth = use.shape(0), use.shape(1), use.size(1, -1)
    if data is not None and indices and depth is not None:
        yield from exactly(use, 2, *indices[:-1], *data[depth:])


def _space_to_depth(use: Use) -> Reasons:
    for axis in (2, 3):
        yield from multiple(use, 0, axis, use.attribute("blocksize", 1), "blocksize")


def _depth_to_space(use: Use) -> Reasons:
    return multiple(use, 0, 1, use.attribute("blocksize", 1) ** 2, "blocksize squared")


def _einsum(use: Use) -> Reasons:
    sizes: dict[str, int] = {}
    terms = use.attribute("equation", b"").decode(errors="replace").replace(" ", "")
    for port, term in enumerate(terms.partition("->")[0].split(",")):
        head, _, tail = term.partition("...")
        for axis, letter in (*enumerate(head), *enumerate(tail, -len(tail))):
            size = use.size(port, axis)
            if size not in (None, 1) and sizes.setdefault(letter, size or 0) != size:
                yield f"{use.described(port)}, but {letter} is {sizes[letter]} elsewhere."


def _axis_count(use: Use) -> int | None:
    return len(use.attribute("axes") or use.shape(0) or ()) or None


def _resize(use: Use) -> Reasons:
    for port in (2, 3) if len(use.node.input) > 2 else (1,):
        if use.size(port, 0):  # An empty tensor stands for one that is left out.
            yield from exactly(use, port, _axis_count(use))


def _pad(use: Use) -> Reasons:
    if differ(element_count(use.shape(1)), times(_axis_count(use), 2)) and not use.name(3):
        yield from exactly(use, 1, times(_axis_count(use), 2))
    yield from single(use, (2,))


def _transpose(use: Use) -> Reasons:
    if order := use.attribute("perm"):
        yield from exactly(use, 0, *[None] * len(order))


def _quantised_convolution(use: Use) -> Reasons:
    yield from _convolution(use, weight=3, bias=8)
    yield from single(use, (1, 2, 6, 7))
    for port in (4, 5):
        if differ(element_count(use.shape(port)), 1):
            yield from exactly(use, port, use.size(3, 0))


def _suppression(use: Use) -> Reasons:
    yield from exactly(use, 0, None, None, 4)
    yield from exactly(use, 1, use.size(0, 0), None, use.size(0, 1))


def _rotation(use: Use) -> Reasons:
    yield from alike(use, (1, 2))
    steps = use.size(0, 0), use.size(0, -2)
    yield from exactly(use, 3, *steps) if use.name(3) else exactly(use, 1, *steps, None)


def _packed_product(use: Use) -> Reasons:
    if differ(use.size(0, -1), use.attribute("K")):
        yield f"{use.described(0)}, where the last size must be {use.attribute('K')}."


_RULES: dict[str, dict[str, Callable[[Use], Reasons]]] = {
    "": {
        "Attention": _attention,
        "BatchNormalization": _per_channel,
        "Clip": partial(single, ports=(1, 2)),
        "Conv": _convolution,
        "ConvInteger": partial(_convolution, bias=None),
        "ConvTranspose": _transposed_convolution,
        "CumSum": partial(single, ports=(1,)),
        "DeformConv": _deformed_convolution,
        "DepthToSpace": _depth_to_space,
        "DequantizeLinear": _quantisation,
        "Einsum": _einsum,
        "Gather": _indices_in_range,
        "GatherElements": _by_element,
        "Gemm": _gemm,
        "GridSample": _sampling,
        "GroupNormalization": _group_norm,
        "GRU": partial(_recurrence, gates=3),
        "InstanceNormalization": _per_channel,
        "LayerNormalization": _layer_norm,
        "LSTM": partial(_recurrence, gates=4),
        "MaxUnpool": partial(alike, ports=(0, 1)),
        "NonMaxSuppression": _suppression,
        "Pad": _pad,
        "PRelu": _slope,
        "QLinearConv": _quantised_convolution,
        "QLinearMatMul": partial(single, ports=(6, 7)),
        "QuantizeLinear": _quantisation,
        "Range": partial(single, ports=(0, 1, 2)),
        "Reshape": _reshape,
        "Resize": _resize,
        "RMSNormalization": _layer_norm,
        "RNN": partial(_recurrence, gates=1),
        "RotaryEmbedding": _rotation,
        "Scatter": _by_element,
        "ScatterElements": _by_element,
        "ScatterND": _scatter_slices,
        "SimplifiedLayerNormalization": _layer_norm,
        "Slice": partial(vectors, ports=(1, 2, 3, 4)),
        "SpaceToDepth": _space_to_depth,
        "Transpose": _transpose,
        "Trilu": partial(single, ports=(1,)),
        "Upsample": _resize,
    },
    "com.microsoft": {
        "BiasGelu": partial(_per_feature, ports=(1,)),
        "FastGelu": partial(_per_feature, ports=(1,)),
        "FusedConv": _convolution,
        "FusedGemm": _gemm,
        "MatMulNBits": _packed_product,
        "SkipLayerNormalization": partial(_per_feature, ports=(2, 3, 4)),
        "SkipSimplifiedLayerNormalization": partial(_per_feature, ports=(2, 3)),
    },
}
