"""What an operator of a `Builder` does, from its name, its category and its stated shapes.

Its author names ports freely and need not state attributes. So operands go by position, and an
attribute that is left out is unknown rather than a default.
"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import Any

from ...ir import CallTypes, Category, Meaning, Node, OpSpec
from ...ir import settings as s
from ..common import layers
from ..common.arguments import Arguments, Rule, describer, size_of
from ..pytorch.aten import aten_spec
from ..pytorch.describing import rule_of
from ..pytorch.signatures import AtenArguments

# Other frameworks' names for PyTorch's arguments.
_SYNONYMS = {
    **dict.fromkeys(("kernel_shape", "pool_size", "ksize"), "kernel_size"),
    **dict.fromkeys(("transpose_a", "adj_x"), "transA"),
    **dict.fromkeys(("transpose_b", "adj_y"), "transB"),
    **{"strides": "stride", "dilations": "dilation", "group": "groups", "axes": "dim"},
    **{"perm": "dims", "subscripts": "equation"},
}
_MEANINGS: list[tuple[Category, str, Meaning]] = [
    ("linear", r"(?!.*sparse).*(mat_?mul|gemm|dense|fully|einsum).*", "matmul"),
    ("conv", ".*", "conv"),
    ("pool", r"(?!.*(roi|unpool|grad)).*max.*", "max_pool"),
    ("pool", r"(?!.*(roi|unpool|grad)).*(avg|average|mean).*", "average_pool"),
    ("attention", r"(multi_?head|self|scaled_?dot_?product)?_?attention", "attention"),
    ("recurrent", ".*lstm.*", "lstm"),
    ("recurrent", ".*gru.*", "gru"),
    ("recurrent", ".*rnn.*", "rnn"),
    ("norm", "batch_?norm.*", "batch_norm"),
    ("activation", ".*log_?softmax", "log_softmax"),
    ("activation", ".*softmax", "softmax"),
    ("embedding", ".*rotary.*", "rotary"),
    ("other", "placeholder|parameter|inputlayer", "input"),
]
_IRREGULAR = r"[fd]ft|stft|^(det|inverse|map|scan)$|sort|top_?k|suppression|grid|grad|entropy|loss"
_WEIGHT_ORDERS = (("oi*", False), ("*io", True), ("o*i", True))  # With whether channels are last.
_TRANSPOSED_ORDERS = (("io*", False), ("*oi", True), ("o*i", True))


def operator_spec(op: str, category: Category | None) -> OpSpec:
    name = op.lower()
    spec = aten_spec(name)
    if category is not None and category != spec.category:
        spec = OpSpec(category)
    meaning = spec.meaning or _meaning(name, spec.category)
    is_known = spec.meaning is not None and name not in ("matmul", "linear", "gather")
    rule = _RULES.get(meaning) or (_pool if spec.category == "pool" and not meaning else None)
    if is_known and spec.category not in ("conv", "recurrent"):
        rule = rule_of(name, meaning)
    describe = describer(rule, partial(_StatedArguments, name))
    return replace(spec, meaning=meaning, describe=describe)


def _meaning(name: str, category: Category) -> Meaning | None:
    for own, pattern, meaning in _MEANINGS:
        if own == category and re.fullmatch(pattern, name):
            return meaning
    return "irregular" if re.search(_IRREGULAR, name) else None


class _StatedArguments(AtenArguments):
    def __init__(self, op: str, node: Node, types: CallTypes) -> None:
        super().__init__(op, {}, node, types)
        self.attrs = {_SYNONYMS.get(name, name): value for name, value in self.attrs.items()}
        names = ["input", "weight", "bias"] if node.spec.category == "norm" else self.signature
        if not set(node.spec.input_names) <= set(names) or not node.spec.input_names:
            self.ports = names[: len(node.inputs)]

    def numbers(self, name: str, default: Any = None) -> tuple[Any, ...] | None:
        return super().numbers(name)


def _product(a: Arguments) -> s.Settings | None:
    if a.has("equation"):
        return layers.einsum(a, a.attrs["equation"])
    first = bool(a.flag("transA"))
    second = bool(a.flag("transB")) if a.has("transB") else a.op == "linear"
    depth = a.size(0, -2 if first else -1)
    if a.rank(1) == 2 and depth and a.size(1, -1 if second else -2) not in (depth, None):
        second = not second  # The weight only fits the other way round.
    if a.rank(1) == 2 and depth and a.size(1, -1 if second else -2) not in (depth, None):
        return layers.flattening_product(a, 0, 1, a.given(2))
    return layers.matrix_product(a, transposed=(first, second), bias=a.given(2))


def _stated_layout(a: Arguments) -> bool | None:
    """Whether channels are last, if an attribute says."""
    stated = a.attrs.get("data_format")
    return None if stated is None else not re.search("NC|first", str(stated))


def _convolution(a: Arguments) -> s.Convolution | None:
    """Takes the first arrangement of the weight that agrees with the input and the result."""
    is_transposed = bool(re.search("transpose|deconv", a.op) or a.flag("transposed"))
    is_depthwise = "depthwise" in a.op
    for order, is_last in _TRANSPOSED_ORDERS if is_transposed else _WEIGHT_ORDERS:
        found = layers.convolution(
            *(a, 0, 1, order),
            is_last=is_last,
            stride=a.integers("stride"),
            dilation=a.integers("dilation"),
            groups=a.integer("groups"),
            is_transposed=is_transposed,
            is_depthwise=is_depthwise and order == "*io",
            bias=a.given(2),
        )
        if _stated_layout(a) in (None, is_last) and _agrees(a, found):
            return found
    return None


def _agrees(a: Arguments, found: s.Convolution) -> bool:
    axis = found.input_axes.channels if found.input_axes else 1
    entering, leaving = a.size(0, axis), size_of(a.result, [axis])
    is_grouped_evenly = found.groups and (found.out_channels or 0) % found.groups == 0
    return (
        entering in (None, found.in_channels)
        and leaving in (None, found.out_channels)
        and bool(is_grouped_evenly or entering is None)
    )


def _pool(a: Arguments) -> s.Pool:
    is_last = _stated_layout(a)
    if re.search("global|adaptive", a.op):
        found = layers.global_pool(a, is_last=bool(is_last))
        found = replace(found, is_global="global" in a.op, is_adaptive="global" not in a.op)
    else:
        kernel, stride = a.integers("kernel_size"), a.integers("stride")
        spatial = (a.rank() or 2) - 2 if len(kernel or ()) == 1 else None
        found = layers.windowed_pool(a, kernel, stride, is_last=bool(is_last), spatial=spatial)
    return replace(found, axes=None) if is_last is None else found


def _attention(a: Arguments) -> s.Attention | None:
    if any(value and value.role == "weight" for value in a.node.inputs) or not a.value(2):
        return None  # It holds projections, in an arrangement that only its author knows.
    found = replace(layers.attention_of_heads(a, 0, 1, 2), scale=a.number("scale"))
    if a.rank() != 4:
        found = replace(found, head_size=None, value_head_size=None)
    return replace(found, is_causal=a.flag("is_causal"))


def _recurrence(a: Arguments) -> s.Recurrence | None:
    names = dict(enumerate(a.node.spec.input_names))
    matrices = tuple(
        index
        for index, value in enumerate(a.node.inputs)
        if value and value.role == "weight" and a.rank(index) != 1
        if not re.fullmatch("b|p|.*bias.*|.*state.*|initial.*", names.get(index, "").lower())
    )
    if (a.rank() or 0) > 3:
        return None
    is_bidirectional = a.flag("bidirectional")
    return s.Recurrence(
        *(0, a.integer("hidden_size"), matrices or None, a.integer("num_layers")),
        directions=None if is_bidirectional is None else 1 + is_bidirectional,
        is_cell="cell" in a.op,
    )


_RULES: dict[Meaning | None, Rule] = {
    **dict.fromkeys(("max_pool", "average_pool"), _pool),
    **dict.fromkeys(("lstm", "gru", "rnn"), _recurrence),
    "matmul": _product,
    "conv": _convolution,
    "attention": _attention,
    "gather": lambda a: s.Lookup(0, a.given(1), a.axis("dim")),
}
