"""The typed settings of Keras's layers and operations, from their configs."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...ir import CallTypes, Meaning, Node
from ...ir import settings as s
from ...ir.meanings import BinaryMeaning, NormalizationMeaning, PoolMeaning, ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule, size_of
from .attributes import holds_tensor, plain, settings
from .meanings import activation_meaning, cells_of, unwrapped
from .network import LayerCall, leaves

_OPERAND_KEYWORDS = ("condition", "x", "y", "x1", "x2")


class LayerArguments(Arguments):
    """`op` is the plain name of the layer, or of the one that it wraps, and `attrs` its config."""

    def __init__(self, call: LayerCall, node: Node, types: CallTypes) -> None:
        super().__init__(node, types)
        self.op, self.attrs = unwrapped(call.layer, settings(call))
        self.constants = [plain(argument) for argument in call.args if not holds_tensor(argument)]
        self.operands = self._operands(call) if call.layer.is_operation else []
        """An operation's tensors and numbers, in the order of its arguments."""

    def _operands(self, call: LayerCall) -> list[s.Operand]:
        indices = iter(range(len(call.operands())))
        found = []
        for keyword, held in [*(("x", item) for item in call.args), *call.kwargs.items()]:
            own = [next(indices) for leaf in leaves(held) if holds_tensor(leaf)]
            number = held if isinstance(held, int | float) else None
            if keyword in _OPERAND_KEYWORDS:
                found.append(self.input(own[0]) if own else s.Operand(None, number))
        return found


def rule_of(name: str, meaning: Meaning | None) -> Rule | None:
    return _BY_NAME.get(name) or _BY_MEANING.get(meaning)


def _of_layer(a: Arguments) -> LayerArguments:
    assert isinstance(a, LayerArguments)
    return a


def _weight(a: Arguments, pattern: str) -> int | None:
    """The weight whose path ends so. A wrapper puts its layer's name in front."""
    return next(iter(a.matching(re.compile(f"(.*/)?(?:{pattern})").fullmatch)), None)


def _is_last(a: Arguments) -> bool:
    return not re.match("NC|channels_first", str(a.attrs.get("data_format")))


def _spatial_rank(a: Arguments) -> int | None:
    found = re.search(r"(\d)d", a.op)
    return int(found[1]) if found else None


def _activation(a: Arguments) -> Meaning | None:
    meaning = activation_meaning(a.attrs.get("activation"))
    return None if meaning == "identity" else meaning


def _dense(a: Arguments) -> s.Settings | None:
    bias, kernel = _weight(a, "bias"), _weight(a, "kernel")
    if kernel is None and a.op == "dense":  # Its weights are packed, or only Keras can list them.
        found = layers.contraction(a, s.Factor(0, (-1,)), s.Factor(1, None), None, _activation(a))
        return replace(found, out_features=a.integer("units"))
    if kernel is None:
        return None
    if a.op == "einsumdense":
        return layers.einsum(a, a.attrs["equation"], bias, _activation(a)) if kernel == 1 else None
    return layers.matrix_product(a, 0, kernel, bias=bias, activation=_activation(a))


def _product(a: Arguments) -> s.Contraction:
    transposed = a.flag("transpose_a") or a.flag("adj_x"), a.flag("transpose_b") or a.flag("adj_y")
    return layers.matrix_product(a, transposed=transposed)


def _einsum(a: Arguments) -> s.Settings | None:
    equation = a.attrs.get("subscripts") or a.attrs.get("equation") or _of_layer(a).constants[0]
    return layers.einsum(a, equation)


def _dot(a: Arguments) -> s.Contraction:
    left, right = layers.for_each_axis(a.integers("axes"), 2) or ()
    return layers.contraction(a, s.Factor(0, (left,), (0,)), s.Factor(1, (right,), (0,)))


def _convolution(a: Arguments) -> s.Convolution:
    is_transposed = a.op.endswith("transpose")
    is_depthwise = a.op.startswith(("depthwise", "separable"))
    is_layer = a.has("kernel_size")
    found = layers.convolution(
        a,
        0,
        _weight(a, "(depthwise_)?kernel") if is_layer else 1,
        "*oi" if is_transposed else "*io",
        is_last=_is_last(a),
        kernel=a.integers("kernel_size"),
        stride=a.integers("strides", [1]),
        dilation=a.integers("dilation_rate", [1]),
        groups=a.integer("groups"),
        is_transposed=is_transposed,
        is_depthwise=is_depthwise,
        bias=_weight(a, "bias"),
        activation=_activation(a),
    )
    if not a.op.startswith("separable"):
        return found
    return replace(found, pointwise=_weight(a, "pointwise_kernel") if is_layer else 2)


def _pool(a: Arguments) -> s.Pool:
    spatial = _spatial_rank(a) or (a.rank() or 2) - 2
    if a.op.startswith(("global", "adaptive")):
        found = layers.global_pool(a, is_last=_is_last(a), spatial=spatial)
        is_global = set(a.integers("output_size", [1]) or ()) == {1}
        return replace(found, is_global=is_global, is_adaptive=not is_global)
    kernel = a.integers("pool_size")
    stride = a.integers("strides", kernel)
    return layers.windowed_pool(a, kernel, stride, is_last=_is_last(a), spatial=spatial)


def _normalization(a: Arguments) -> s.Normalization:
    axes, groups = a.axes("axis", [-1]), a.integer("groups")
    if groups == -1:  # A group for each channel.
        groups = a.size(0, axes[0]) if axes else None
    order = 2 if a.meaning == "lp_norm" else None
    return s.Normalization(axes, _weight(a, "gamma|scale"), _weight(a, "beta"), groups, order)


def _attention(a: Arguments) -> s.Attention | None:
    query, value = a.index("query"), a.index("value")
    key = a.find("key")
    key = value if key is None else key
    is_causal = a.flag("use_causal_mask") or a.flag("is_causal")
    mask = a.find("attention_mask", "mask", "bias")
    if a.op == "dotproductattention":  # Of [batch, positions, heads, head size].
        heads, sizes = (a.size(query, 2), a.size(key, 2)), (a.size(query, 3), a.size(value, 3))
        scale = a.number("scale", layers.default_scale(sizes[0]))
        return s.Attention(query, key, value, 1, *heads, *sizes, scale, is_causal, mask)
    if a.op == "attention":
        if a.attrs.get("score_mode", "dot") != "dot":
            return None
        sizes, scale = (a.size(query, -1), a.size(value, -1)), None if a.flag("use_scale") else 1
        return s.Attention(query, key, value, 1, 1, 1, *sizes, scale, is_causal, mask)
    count = a.integer("num_heads") or a.integer("num_query_heads")
    size = a.integer("key_dim") or a.integer("head_dim")
    projections: tuple[s.Projection, ...] = (
        s.Projection(_weight(a, "query(_dense)?/(kernel|0)"), ("query",)),
        s.Projection(_weight(a, "key(_dense)?/(kernel|0)"), ("key",)),
        s.Projection(_weight(a, "value(_dense)?/(kernel|0)"), ("value",)),
        s.Projection(_weight(a, ".*output(_dense)?/(kernel|0)"), ("output",)),
    )
    if a.flag("use_gate"):
        projections += (s.Projection(_weight(a, "gate(_dense)?/(kernel|0)"), ("query",)),)
    return s.Attention(
        *(query, key, value, 1 if a.rank(key) == 3 else None),
        *(count, a.integer("num_key_value_heads") or count, size, a.integer("value_dim") or size),
        *(layers.default_scale(size), is_causal, mask),
        window=a.integer("sliding_window"),
        projections=projections,
    )


def _pixels(a: Arguments, config: Mapping[str, Any]) -> int | None:
    """Of a recurrent layer's result, whose image may or may not follow an axis of steps."""
    is_first, rank = config.get("data_format") == "channels_first", a.rank()
    if not rank or (is_first and a.op == "bidirectional"):  # It may join images side by side.
        return None
    return size_of(a.result, range(3 - rank, 0) if is_first else range(2 - rank, -1))


def _recurrence(a: Arguments) -> s.Recurrence:
    cells: list[tuple[str, Mapping[str, Any]]] = cells_of(a.op, a.attrs)
    sizes = {config.get("units") or config.get("filters") for _, config in cells}
    # A file numbers the weights of a cell: its kernel, its recurrent kernel, and its bias.
    matrices = a.matching(re.compile(r".*kernel|.+/[01]").fullmatch)
    name, first = cells[0]
    return s.Recurrence(
        0,
        sizes.pop() if len(sizes) == 1 else None,
        matrices or None,
        layers=len(cells),
        directions=2 if a.op == "bidirectional" else 1,
        is_cell=a.op.endswith("cell"),
        is_convolutional=name.startswith("conv"),
        pixels=_pixels(a, first) if name.startswith("conv") else None,
    )


def _binary(a: Arguments) -> s.Binary | None:
    operands = _of_layer(a).operands
    return s.Binary(operands[0], operands[1]) if len(operands) == 2 else rules.binary(a)


def _select(a: Arguments) -> s.Select | None:
    condition, if_true, if_false = _of_layer(a).operands
    return None if condition.input is None else s.Select(condition.input, if_true, if_false)


def _clip(a: Arguments) -> s.Clip:
    if a.op == "relu":
        return s.Clip(0, s.Operand(None, 0), a.operand("max_value", math.inf))
    return s.Clip(0, a.operand("x_min"), a.operand("x_max"))


def _transposition(a: Arguments) -> s.Transposition:
    if a.op == "permute":
        return s.Transposition((0, *a.attrs["dims"]))
    return rules.transposition(a, "perm" if a.has("perm") else "axes")


def _padding(a: Arguments) -> s.Pad:
    spatial = _spatial_rank(a)
    pairs = [a.attrs["padding"]] if spatial == 1 else a.attrs["padding"]
    axes = layers.image_axes(a.rank(), spatial, is_last=_is_last(a)).spatial
    return rules.padding(a, "constant", tuple(width for pair in pairs for width in pair), axes)


def _subscript(a: Arguments) -> s.Slice | None:
    if len(a.node.inputs) > 1:
        return None
    key = a.attrs["key"] if "key" in a.attrs else _of_layer(a).constants[0]
    return rules.indexing(a, key if isinstance(key, list | tuple) else [key])


def _stated_axis(a: Arguments) -> bool:
    """Keras 2 passes a TensorFlow function's axis by keyword or by position."""
    return a.has("axis") or not (_of_layer(a).constants or len(a.node.inputs) > 1)


def _reduction(a: Arguments) -> s.Reduction:
    return rules.reduction(a, "axis") if _stated_axis(a) else s.Reduction(None)


def _softmax(a: Arguments) -> s.Softmax:
    return s.Softmax(None if _of_layer(a).constants else a.axes("axis", [-1]))


def _concatenation(a: Arguments) -> s.Concatenation:
    axis = _of_layer(a).constants[-1] if a.op == "concatv2" else a.integer("axis")
    is_stacked = (a.op or a.node.op) in ("stack", "pack")
    return rules.concatenation(a, axis if type(axis) is int else None, is_stacked=is_stacked)


def _reshape(a: Arguments) -> s.Reshape | None:
    """What a reshape that failed was asked for. The result of any other says it."""
    if a.node is not a.node.graph.failed:
        return None
    if a.has("target_shape"):
        return s.Reshape(rules.fixed_sizes((a.size(0, 0), *a.attrs["target_shape"])))
    sizes = tuple(leaves(a.attrs.get("newshape") or _of_layer(a).constants))
    is_asked = (a.op or a.node.op) in ("reshape", "view") and all(type(n) is int for n in sizes)
    return s.Reshape(sizes if is_asked else None)


_BY_MEANING: dict[Meaning | None, Rule] = {
    **rules.for_all(BinaryMeaning, _binary),
    **rules.for_all(PoolMeaning, _pool),
    **rules.for_all(NormalizationMeaning, _normalization),
    **rules.for_all(ReductionMeaning, _reduction),
    **dict.fromkeys(("lstm", "gru", "rnn"), _recurrence),
    **dict.fromkeys(("softmax", "log_softmax"), _softmax),
    "matmul": _product,
    "conv": _convolution,
    "attention": _attention,
    "select": _select,
    "clip": _clip,
    "transpose": _transposition,
    "concat": _concatenation,
    "reshape": _reshape,
    "pad": _padding,
    "split": lambda a: s.Split(0, a.axis("axis")),
    "dropout": lambda a: s.Dropout(a.number("rate"), a.flag("training")),
    "resize": lambda a: rules.resizing(a, a.attrs.get("interpolation", "nearest")),
    "tile": lambda a: s.Tile(a.integers("repeats")),
    "repeat": lambda a: s.Repeat(a.axis("axis"), a.integer("repeats")),
    "top_k": lambda a: s.TopK(a.integer("k"), (a.rank() or 0) - 1),
    "triangle": lambda a: s.Triangle(a.op == "triu", a.integer("k", 0)),
}
_BY_NAME: dict[str, Rule] = {
    "dense": _dense,
    "einsumdense": _dense,
    "einsum": _einsum,
    "dot": _dot,
    "square": rules.square,
    "getitem": _subscript,
    "embedding": lambda a: s.Lookup(a.index("embeddings"), 0, 0),
    "take": lambda a: s.Lookup(0, a.given(1), a.axis("axis")),
}
