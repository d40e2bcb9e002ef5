"""The typed settings of TFLite's builtin operators. Their images have channels last."""

from __future__ import annotations

from ...ir import Meaning
from ...ir import settings as s
from ...ir.meanings import BinaryMeaning, PoolMeaning, ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule
from ..common.xla import general_convolution

_ACTIVATIONS: dict[str, Meaning | None] = {
    "NONE": None,
    "RELU": "relu",
    "RELU6": "relu6",
    "RELU_N1_TO_1": "clip",
    "TANH": "tanh",
}
_WEIGHT_ORDERS = {"DEPTHWISE_CONV_2D": "1*o", "CONV_3D": "*io", "CONV_3D_TRANSPOSE": "*oi"}
_LSTM_MATRICES = (*range(1, 9), 16)  # Those of the input and the state, and the projection.
_MATRICES = {
    "BIDIRECTIONAL_SEQUENCE_LSTM": (*_LSTM_MATRICES, *range(18, 26), 33, *range(40, 48)),
    "BIDIRECTIONAL_SEQUENCE_RNN": (1, 2, 5, 6, 10, 11),
}


def rule_of(op: str, meaning: Meaning | None) -> Rule | None:
    if op.startswith("STABLEHLO_"):
        return _STABLEHLO.get(op.removeprefix("STABLEHLO_")) or rules.POSITIONAL.get(meaning)
    shared = rules.TENSORFLOW_SHAPING.get(op.replace("_", "").lower())
    return shared or _BY_OP.get(op) or _BY_MEANING.get(meaning)


def _activation(a: Arguments) -> Meaning | None:
    return _ACTIVATIONS.get(a.attrs.get("fused_activation_function", "NONE"), "other_activation")


def _along_axes(a: Arguments, option: str) -> s.Integers:
    """An option that is stored once for each of depth, height and width."""
    return tuple(a.attrs.get(option.format(axis), 1) for axis in ("dhw" if "3D" in a.op else "hw"))


def _convolution(a: Arguments) -> s.Convolution:
    return layers.convolution(
        a,
        a.index("input"),
        a.index("filter"),
        _WEIGHT_ORDERS.get(a.op, "o*i"),
        is_last=True,
        stride=_along_axes(a, "stride_{}"),
        dilation=_along_axes(a, "dilation_{}_factor"),
        is_transposed="TRANSPOSE" in a.op,
        is_depthwise="DEPTHWISE" in a.op,
        bias=a.find("bias"),
        activation=_activation(a),
    )


def _pool(a: Arguments) -> s.Pool:
    kernel, stride = (
        (a.attrs["filter_height"], a.attrs["filter_width"]),
        _along_axes(a, "stride_{}"),
    )
    return layers.windowed_pool(a, kernel, stride, is_last=True, activation=_activation(a))


def _recurrence(a: Arguments) -> s.Recurrence:
    if a.attrs.get("kernel_type") == "BASIC":  # One matrix for the input and the state together.
        return s.Recurrence(0, a.size(1, -1), (2,), is_cell=True)
    places = _MATRICES.get(a.op, _LSTM_MATRICES if a.meaning == "lstm" else (1, 2))
    return s.Recurrence(
        0,
        a.size(2, 0) if a.meaning else None,
        tuple(index for index in places if a.value(index)),
        directions=2 if a.op.startswith("BIDIRECTIONAL") else 1,
        is_cell="SEQUENCE" not in a.op,
    )


def _split(a: Arguments) -> s.Split:
    whole = a.find("input") or 0
    return s.Split(whole, a.axis("axis", of=whole))


def _normalization(a: Arguments) -> s.Normalization:
    order = 2 if a.meaning == "lp_norm" else None
    return s.Normalization(a.axes_from(-1), order=order, activation=_activation(a))


def _bounded(low: float) -> Rule:
    return lambda a: s.Clip(0, s.Operand(None, low), s.Operand(None, 1))


def _dot_general(a: Arguments) -> s.Contraction:
    left, right = (
        s.Factor(at, *(a.integers(f"{side}_{x}_dimensions") for x in ("contracting", "batching")))
        for at, side in enumerate(("lhs", "rhs"))
    )
    return layers.contraction(a, left, right)


def _general_convolution(a: Arguments) -> s.Convolution:
    image, weight, result = (
        s.ImageAxes(
            a.attrs[f"{channels}_feature_dimension"], a.integers(f"{of}_spatial_dimensions")
        )
        for of, channels in (("input", "input"), ("kernel", "kernel_input"), ("output", "output"))
    )
    return general_convolution(
        *(a, image, weight, result),
        stride=a.integers("window_strides"),
        input_dilation=a.integers("lhs_dilation"),
        dilation=a.integers("rhs_dilation"),
    )


_BY_MEANING: dict[Meaning | None, Rule] = {
    **rules.POSITIONAL,
    **rules.for_all(BinaryMeaning, lambda a: rules.binary(a, _activation(a))),
    **rules.for_all(PoolMeaning, _pool),
    **rules.for_all(ReductionMeaning, lambda a: s.Reduction(a.axes(a.ports[1]))),
    **dict.fromkeys(("lstm", "rnn"), _recurrence),
    **dict.fromkeys(("lp_norm", "local_response_norm"), _normalization),
    **dict.fromkeys(("softmax", "log_softmax"), lambda a: s.Softmax(a.axes_from(-1))),
    "conv": _convolution,
    "split": _split,
    "concat": lambda a: rules.concatenation(a, a.integer("axis", 0), is_stacked=a.op == "PACK"),
    "transpose": lambda a: rules.transposition(a, "perm"),
    "tile": lambda a: s.Tile(a.integers("multiples")),
    "pad": lambda a: rules.padding(a, a.attrs.get("mode", "constant"), a.integers("paddings")),
    "resize": lambda a: rules.resizing(a, a.op),
    "top_k": lambda a: s.TopK(a.integer("k"), (a.rank() or 0) - 1),
}
_BY_OP: dict[str, Rule] = {
    "FULLY_CONNECTED": lambda a: layers.flattening_product(a, 0, 1, a.given(2), _activation(a)),
    "BATCH_MATMUL": lambda a: layers.matrix_product(
        a, transposed=(a.flag("adj_x"), a.flag("adj_y"))
    ),
    "SVDF": _recurrence,
    "GATHER": lambda a: s.Lookup(0, 1, a.axis("axis", 0)),
    "EMBEDDING_LOOKUP": lambda a: s.Lookup(1, 0, 0),
    "SQUARE": rules.square,
    "RELU_N1_TO_1": _bounded(-1),
    "RELU_0_TO_1": _bounded(0),
    "SLICE": lambda a: rules.sized_slice(a, a.integers("begin"), a.integers("size")),
    "STRIDED_SLICE": rules.strided_slice,
}
_STABLEHLO: dict[str, Rule] = {
    "DOT_GENERAL": _dot_general,
    "CONVOLUTION": _general_convolution,
    "GATHER": lambda a: s.Lookup(0, 1, a.axis("start_index_map")),
    "CLAMP": lambda a: s.Clip(1, a.input(0), a.input(2)),
    "TRANSPOSE": lambda a: rules.transposition(a, "permutation"),
    "CONCATENATE": lambda a: rules.concatenation(a, a.integer("dimension")),
}
