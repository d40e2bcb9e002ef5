"""The typed settings of TensorFlow's operators. A saved graph leaves default attributes out."""

from __future__ import annotations

import re
from dataclasses import replace

from ...ir import Meaning
from ...ir import settings as s
from ...ir.meanings import ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule, divided

_FUSED: dict[str, Meaning] = {
    "Relu": "relu",
    "Relu6": "relu6",
    "LeakyRelu": "leaky_relu",
    "Elu": "elu",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "GeluExact": "gelu",
    "GeluApproximate": "gelu",
}


def rule_of(op: str, meaning: Meaning | None) -> Rule | None:
    if "BackpropFilter" in op:
        return _filter_gradient
    return rules.TENSORFLOW_SHAPING.get(op.lower()) or _BY_OP.get(op) or _BY_MEANING.get(meaning)


def _is_last(a: Arguments) -> bool:
    return not re.match("NC|CHANNELS_FIRST", a.attrs.get("data_format", ""))


def _spatial(a: Arguments, name: str, default: s.Integers | None = None) -> s.Integers | None:
    """An argument with an entry for every axis, without those of the batch and the channels."""
    sizes = a.integers(name, ())
    if not sizes:
        return None if sizes is None else default
    return sizes[1:-1] if _is_last(a) else sizes[2:]


def _fused(a: Arguments) -> tuple[int | None, Meaning | None]:
    """The bias and the activation of a kernel that an optimiser or a quantiser has fused."""
    fused = a.attrs.get("fused_ops") or re.findall("Relu", a.op)
    bias = a.given(2) if "BiasAdd" in fused else a.find("bias")
    return bias, _FUSED.get(fused[-1]) if fused else None


def _product(a: Arguments) -> s.Contraction:
    left = a.flag("transpose_a") or a.flag("adj_x")
    right = a.flag("transpose_b") or a.flag("adj_y")
    bias, activation = _fused(a)
    return layers.matrix_product(a, transposed=(left, right), bias=bias, activation=activation)


def _convolution(a: Arguments) -> s.Convolution:
    is_transposed, is_depthwise = "BackpropInput" in a.op, "Depthwise" in a.op
    bias, activation = _fused(a)
    return layers.convolution(
        a,
        2 if is_transposed else 0,
        a.find("filter") or 1,
        "*oi" if is_transposed and not is_depthwise else "*io",
        is_last=_is_last(a),
        stride=_spatial(a, "strides", (1,)),
        dilation=_spatial(a, "dilations", (1,)),
        is_transposed=is_transposed,
        is_depthwise=is_depthwise,
        bias=bias,
        activation=activation,
    )


def _filter_gradient(a: Arguments) -> s.Contraction:
    """Each weight's gradient is a sum over the batch and the positions of the result's."""
    rank = 5 if "3D" in a.op else 4
    channels = rank - 1 if _is_last(a) else 1
    summed = tuple(axis for axis in range(rank) if axis != channels)
    return layers.contraction(a, s.Factor(2, summed), s.Factor(0, None))


def _pool(a: Arguments) -> s.Pool:
    kernel, window = _spatial(a, "ksize"), a.integers("ksize")
    if kernel and window and window.count(1) < kernel.count(1) + 2:  # It pools channels.
        return s.Pool(window, a.integers("strides"), None)
    return layers.windowed_pool(a, kernel, _spatial(a, "strides"), is_last=_is_last(a))


def _batch_norm(a: Arguments) -> s.Normalization:
    axes = layers.image_axes(a.rank(), None, is_last=_is_last(a))
    return s.Normalization((axes.channels,), scale=1, bias=2)


def _recurrence(a: Arguments) -> s.Recurrence:
    matrices = a.matching(lambda port: port in ("w", "w_ru", "w_c"))
    hidden = a.size(a.index("h_prev"), -1)
    return s.Recurrence(a.index("x"), hidden, matrices, is_cell=a.op.endswith("Cell"))


def _cudnn_recurrence(a: Arguments) -> s.Recurrence:
    """Its state is [layers × directions, batch, size], and a projection makes `input_h` smaller."""
    mode = a.attrs.get("rnn_mode", "lstm")
    directions = 2 if a.attrs.get("direction") == "bidirectional" else 1
    count = a.size(1, 0 if a.flag("time_major", True) else 1)
    width, state, hidden = a.size(0, -1), a.size(1, -1), a.size(2 if mode == "lstm" else 1, -1)
    found = s.Recurrence(0, hidden, None, divided(count, directions), directions)
    is_projected = a.attrs.get("input_mode", "linear_input") == "linear_input"
    if not (found.layers and width and state and hidden and is_projected):
        return found
    read = width + (found.layers - 1) * directions * state + found.layers * state
    projections = found.layers * state if a.attrs.get("num_proj") else 0
    gates = {"lstm": 4, "gru": 3}.get(mode, 1)
    return replace(found, packed_weights=directions * hidden * (gates * read + projections))


def _reduction(a: Arguments) -> s.Reduction:
    return s.Reduction(a.axes(a.ports[1]))


def _concatenation(a: Arguments) -> s.Concatenation:
    return rules.concatenation(a, a.integer("axis" if a.has("axis") else "concat_dim"))


def _split(a: Arguments) -> s.Split:
    whole = a.index("value")
    return s.Split(whole, a.axis("split_dim" if a.has("split_dim") else "axis", 0, of=whole))


def _last_axis(a: Arguments) -> int:
    return (a.rank() or 0) - 1


_BY_MEANING: dict[Meaning | None, Rule] = {
    **rules.POSITIONAL,
    **rules.for_all(ReductionMeaning, _reduction),
    **dict.fromkeys(("max_pool", "average_pool"), _pool),
    **dict.fromkeys(("lstm", "gru"), _recurrence),
    **dict.fromkeys(("softmax", "log_softmax"), lambda a: s.Softmax(a.axes_from(-1))),
    "matmul": _product,
    "conv": _convolution,
    "batch_norm": _batch_norm,
    "local_response_norm": lambda a: s.Normalization(a.axes_from(-1)),
    "concat": _concatenation,
    "split": _split,
    "gather": lambda a: s.Lookup(0, 1, a.axis("axis", a.attrs.get("batch_dims", 0))),
    "clip": lambda a: s.Clip(0, a.input(1), a.input(2)),
    "transpose": lambda a: rules.transposition(a, "perm"),
    "tile": lambda a: s.Tile(a.integers("multiples")),
    "pad": lambda a: rules.padding(a, a.attrs.get("mode", "constant"), a.integers("paddings")),
    "resize": lambda a: rules.resizing(a, a.op),
    "top_k": lambda a: s.TopK(a.integer("k"), _last_axis(a)),
    "triangle": lambda a: rules.band(a.integer("num_lower"), a.integer("num_upper")),
}
_BY_OP: dict[str, Rule] = {
    "Einsum": lambda a: layers.einsum(a, a.attrs["equation"]),
    "Square": rules.square,
    **dict.fromkeys(("CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"), _cudnn_recurrence),
    "Pack": lambda a: rules.concatenation(a, a.integer("axis", 0), is_stacked=True),
    "Slice": lambda a: rules.sized_slice(a, a.integers("begin"), a.integers("size")),
    "StridedSlice": rules.strided_slice,
}
