"""The typed settings of ONNX's and ONNX Runtime's operators."""

from __future__ import annotations

import math
from dataclasses import replace

from ...ir import Meaning, Tensor
from ...ir import settings as s
from ...ir.meanings import NormalizationMeaning, PoolMeaning, ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule
from .attention import attention
from .catalogue import MEANINGS

_CHANNELS_LAST_DOMAIN = "com.ms.internal.nhwc"
_SOFTMAX_ON_ONE_AXIS = 13  # Before this opset, it flattens all the axes from `axis` on.


def rule_of(op: str, version: int, *, is_standard: bool) -> Rule | None:
    meaning = MEANINGS.get(op)
    if meaning in ("softmax", "log_softmax") and is_standard and version < _SOFTMAX_ON_ONE_AXIS:
        return lambda a: s.Softmax(a.axes_from(a.integer("axis", 1)))
    return _BY_OP.get(op) or _BY_MEANING.get(meaning)


def _is_last(a: Arguments) -> bool:
    is_named = a.op.startswith("Nhwc") or a.node.domain == _CHANNELS_LAST_DOMAIN
    return is_named or bool(a.flag("channels_last"))


def _activation(a: Arguments) -> Meaning | None:
    name = a.attrs.get("activation")
    if name == "Clip":
        return rules.clamp_activation(*a.numbers("activation_params") or (None, None))
    return MEANINGS.get(name, "other_activation") if name else None


def _product(a: Arguments) -> s.Contraction:
    right = a.find("B", "b") or 1
    transposed = a.flag("transA"), a.flag("transB")
    activation = "gelu" if a.op == "GemmFastGelu" else _activation(a)
    if a.flag("transBatchA") or a.flag("transBatchB"):  # The first axis goes behind the batch.
        rows = [0 if a.flag(f"transBatch{side}") else -2 for side in "AB"]
        left = s.Factor(0, (rows[0] if transposed[0] else -1,), None)
        found = layers.contraction(a, left, s.Factor(1, (-1 if transposed[1] else rows[1],), None))
    else:
        bias = a.find("C", "bias")
        found = layers.matrix_product(
            a, 0, right, transposed=transposed, bias=bias, activation=activation
        )
    return replace(found, scale=a.number("alpha")) if a.has("alpha") else found


def _packed_product(a: Arguments) -> s.Contraction:
    found = layers.contraction(a, s.Factor(0, (-1,)), s.Factor(1, None), a.find("bias"))
    return replace(found, in_features=a.integer("K"), out_features=a.integer("N"))


def _convolution(a: Arguments) -> s.Convolution:
    is_transposed = a.op == "ConvTranspose"
    found = layers.convolution(
        a,
        0,
        a.index("W", "w"),
        "io*" if is_transposed else "o*i" if a.op == "NhwcConv" else "oi*",
        is_last=_is_last(a),
        kernel=a.integers("kernel_shape"),
        stride=a.integers("strides", [1]),
        dilation=a.integers("dilations", [1]),
        groups=a.integer("group", 1),
        is_transposed=is_transposed,
        bias=a.find("B"),
        activation=_activation(a),
    )
    return replace(found, residual=a.find("Z", "Sum"))


def _pool(a: Arguments) -> s.Pool:
    if "Global" in a.op:
        return layers.global_pool(a, is_last=_is_last(a))
    kernel, stride = a.integers("kernel_shape"), a.integers("strides", [1])
    return layers.windowed_pool(a, kernel, stride, is_last=_is_last(a))


def _normalization(a: Arguments) -> s.Normalization:
    axes: s.Integers | None
    if a.meaning in ("layer_norm", "rms_norm"):
        axes = a.axes_from(a.integer("axis", -1))
    elif a.meaning == "lp_norm":
        axes = a.axes("axis", [-1])
    else:
        is_last = a.op.endswith("GroupNorm") and a.flag("channels_last", True)
        axes = (layers.image_axes(a.rank(), None, is_last=is_last or _is_last(a)).channels,)
    return s.Normalization(
        axes,
        scale=a.find("scale", "Scale", "gamma"),
        bias=a.find("B", "beta") if a.has("gamma") else a.find("B", "bias"),
        groups=a.integer("num_groups") or a.integer("groups"),
        order=a.number("p"),
        residual=a.find("skip"),
        activation="silu" if a.flag("activation") else None,
    )


def _recurrence(a: Arguments) -> s.Recurrence:
    directions = 2 if a.attrs.get("direction") == "bidirectional" else 1
    hidden = a.integer("hidden_size") or a.size(2, -1)
    return s.Recurrence(0, hidden, (1, 2), directions=directions)


def _scan(a: Arguments) -> s.Loop | None:
    if a.ports[0] == "sequence_lens":  # Opset 8 scans a batch of sequences, each of its own length.
        return None
    first = len(a.node.inputs) - a.attrs["num_scan_inputs"]
    return s.Loop(s.Operand(None, a.size(first, (a.integers("scan_input_axes") or (0,))[0])))


def _reshape(a: Arguments) -> s.Reshape:
    sizes = a.integers("shape")
    if sizes is None or a.flag("allowzero"):
        return s.Reshape(sizes)
    # A 0 keeps the input's size.
    return s.Reshape(rules.fixed_sizes(tuple(n or a.size(0, at) for at, n in enumerate(sizes))))


def _flatten(a: Arguments) -> s.Reshape:
    sizes, axis = rules.fixed_sizes(a.shape(0)), a.integer("axis", 1)
    return s.Reshape(None if sizes is None else (math.prod(sizes[:axis]), math.prod(sizes[axis:])))


def _fill(a: Arguments) -> s.Fill:
    held = a.attrs.get("value", 0)
    if isinstance(held, Tensor):
        held = held.numpy().item() if held.in_memory else None
    return s.Fill(s.Operand(None, held), a.integers("input"))


def _shape_query(a: Arguments) -> s.ShapeQuery:
    axes = a.axes_from(0)
    return s.ShapeQuery(axes and axes[a.integer("start") : a.integer("end")], a.op == "Size")


def _reduction(a: Arguments) -> s.Reduction | None:
    if a.meaning == "cumsum":
        return rules.running_total(a, a.axes("axis"))
    if a.meaning in ("argmax", "argmin"):
        return s.Reduction(a.axes("axis", [0]))
    if a.flag("noop_with_empty_axes"):
        return s.Reduction(a.axes("axes", ()))
    return rules.reduction(a, "axes")


def _clip(a: Arguments) -> s.Clip:
    # Old opsets default to the largest float32, where newer ones have no bound.
    stated = a.types.attrs(a.node)
    low, high = (
        a.operand(name) if name in stated or a.find(name) else s.Operand(None, bound)
        for name, bound in (("min", -math.inf), ("max", math.inf))
    )
    return s.Clip(0, low, high)


def _dropout(a: Arguments) -> s.Dropout:
    is_active = not a.flag("is_test") if a.has("is_test") else a.flag("training_mode")
    return s.Dropout(a.number("ratio", 0.5), is_active)


def _slice(a: Arguments) -> s.Slice:
    starts = a.integers("starts")
    count = len(starts) if starts else a.size(a.find("starts"), 0)
    axes = a.integers("axes", None if count is None else range(count))
    if axes is None:
        return s.Slice(None)
    steps = a.integers("steps", [1] * len(axes))
    return rules.slicing(a, rules.spans_of(axes, starts, a.integers("ends"), steps))


def _pad(a: Arguments) -> s.Pad:
    pads, axes = a.integers("pads"), a.integers("axes")
    if pads is None or (a.has("axes") and axes is None):
        return rules.padding(a, a.attrs.get("mode"), None)
    half = len(pads) // 2  # All the widths before come first.
    flat = tuple(width for pair in zip(pads[:half], pads[half:], strict=True) for width in pair)
    return rules.padding(a, a.attrs.get("mode"), flat, axes)


def _resize(a: Arguments) -> s.Resize:
    return rules.resizing(a, a.attrs.get("mode"), None if a.has("axes") else a.numbers("scales"))


def _embeddings(a: Arguments) -> s.Lookup:
    added = tuple(index for index in (3, 4) if a.value(index))
    return s.Lookup(2, 0, 0, added, is_normalized=True)


def _quantized_binary(a: Arguments) -> s.Binary:
    return s.Binary(s.Operand(0), s.Operand(3))


def _top_k(a: Arguments) -> s.TopK:
    k = a.integer("K") or a.integer("k")
    return s.TopK(k, a.axis("axis", -1), a.flag("largest", True))


def _one_axis_softmax(a: Arguments) -> s.Softmax:
    return s.Softmax(a.axes("axis", [-1]))


_BY_MEANING: dict[Meaning | None, Rule] = {
    **rules.POSITIONAL,
    **rules.for_all(PoolMeaning, _pool),
    **rules.for_all(NormalizationMeaning, _normalization),
    **rules.for_all(ReductionMeaning, _reduction),
    **dict.fromkeys(("lstm", "gru", "rnn"), _recurrence),
    **dict.fromkeys(("softmax", "log_softmax"), _one_axis_softmax),
    "matmul": _product,
    "conv": _convolution,
    "attention": attention,
    "clip": _clip,
    "dropout": _dropout,
    "slice": _slice,
    "pad": _pad,
    "resize": _resize,
    "top_k": _top_k,
    "fill": _fill,
    "shape": _shape_query,
    "broadcast": lambda a: s.Broadcast(a.integers("shape")),
    "gather_points": lambda a: None if a.flag("batch_dims") else s.Points((1,), is_stacked=True),
    "gather": lambda a: s.Lookup(0, 1, a.axis("axis", 0)),
    "swish": lambda a: s.Swish(a.number("alpha", 1.702 if a.op == "QuickGelu" else 1)),
    "transpose": lambda a: rules.transposition(a, "perm"),
    "concat": lambda a: rules.concatenation(a, a.integer("axis")),
    "split": lambda a: s.Split(0, a.axis("axis", 0)),
    "tile": lambda a: s.Tile(a.integers("repeats")),
    "triangle": lambda a: s.Triangle(a.flag("upper", True), a.integer("k", 0)),
}
_BY_OP: dict[str, Rule] = {
    **dict.fromkeys(("MatMulNBits", "MatMulBnb4"), _packed_product),
    **dict.fromkeys(("EmbedLayerNormalization", "QEmbedLayerNormalization"), _embeddings),
    **dict.fromkeys(("QLinearAdd", "QLinearMul"), _quantized_binary),
    "Loop": lambda a: s.Loop(a.input(0) if a.value(0) else None, counter=0, condition=1),
    "Scan": _scan,
    **dict.fromkeys(("NonZero", "Compress", "Unique", "NonMaxSuppression"), lambda a: s.Filter()),
    **dict.fromkeys(("RoiAlign", "MaxRoiPool", "GatherElements"), lambda a: s.Filter()),
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": lambda a: rules.squeezing(a, a.axes("axes", ())),
    "Unsqueeze": lambda a: rules.unsqueezing(a, a.integers("axes")),
    "Einsum": lambda a: layers.einsum(a, a.attrs["equation"]),
    "BiasSoftmax": lambda a: s.Softmax(a.axes_from(a.integer("axis", 1))),
    "GatherBlockQuantized": lambda a: s.Lookup(0, 1, a.axis("gather_axis", 0)),
    "QLinearWhere": lambda a: s.Select(0, s.Operand(1), s.Operand(4)),
}
