"""The typed settings of MIL operations. Their images have channels first."""

from __future__ import annotations

from dataclasses import replace

from ...ir import Meaning
from ...ir import settings as s
from ...ir.meanings import PoolMeaning, ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule


def rule_of(op: str, meaning: Meaning | None) -> Rule | None:
    return _BY_OP.get(op) or _BY_MEANING.get(meaning)


def _convolution(a: Arguments) -> s.Convolution:
    is_transposed = a.op == "conv_transpose"
    return layers.convolution(
        a,
        0,
        a.index("weight"),
        "io*" if is_transposed else "oi*",
        is_last=False,
        stride=a.integers("strides", [1]),
        dilation=a.integers("dilations", [1]),
        groups=a.integer("groups", 1),
        is_transposed=is_transposed,
        bias=a.find("bias"),
    )


def _pool(a: Arguments) -> s.Pool:
    kernel, stride = a.integers("kernel_sizes"), a.integers("strides", [1])
    return layers.windowed_pool(a, kernel, stride, is_last=False)


def _layer_norm(a: Arguments) -> s.Normalization:
    return s.Normalization(rules.reduction(a, "axes").axes, a.find("gamma"), a.find("beta"))


def _channel_norm(a: Arguments) -> s.Normalization:
    return s.Normalization((1,), a.find("gamma"), a.find("beta"))


def _recurrence(a: Arguments) -> s.Recurrence:
    matrices = a.matching(lambda port: port.startswith("weight_"))
    hidden = a.size(a.index("weight_hh"), -1)
    return s.Recurrence(0, hidden, matrices, directions=2 if a.has("weight_hh_back") else 1)


def _reduction(a: Arguments) -> s.Reduction | None:
    if a.meaning == "cumsum":
        return rules.running_total(a, a.axes("axis", [0]))
    if a.meaning in ("argmax", "argmin"):
        return s.Reduction(a.axes("axis", [-1]))
    return rules.reduction(a, "axes")


def _slice(a: Arguments) -> s.Slice:
    names = ("begin", "end", "stride", "begin_mask", "end_mask", "squeeze_mask")
    return rules.masked_slice(a, *names)


def _top_k(a: Arguments) -> s.TopK:
    is_ascending = a.flag("ascending")
    is_largest = None if is_ascending is None else not is_ascending
    return s.TopK(a.integer("k", 1), a.axis("axis", -1), is_largest)


_BY_MEANING: dict[Meaning | None, Rule] = {
    **rules.POSITIONAL,
    **rules.for_all(PoolMeaning, _pool),
    **rules.for_all(ReductionMeaning, _reduction),
    **dict.fromkeys(("lstm", "gru", "rnn"), _recurrence),
    **dict.fromkeys(("batch_norm", "instance_norm", "local_response_norm"), _channel_norm),
    "conv": _convolution,
    "layer_norm": _layer_norm,
    "top_k": _top_k,
    "lp_norm": lambda a: s.Normalization(a.axes_from(-3), order=2),
    "attention": lambda a: replace(layers.attention_of_heads(a, 0, 1, 2), mask=a.find("attn_mask")),
    "softmax": lambda a: s.Softmax(a.axes("axis", [-1])),
    "gather": lambda a: s.Lookup(0, a.index("indices"), a.axis("axis", 0)),
    "clip": lambda a: s.Clip(0, a.operand("alpha"), a.operand("beta")),
    "range": lambda a: s.Range(a.operand("start"), a.operand("end"), a.operand("step")),
    "transpose": lambda a: rules.transposition(a, "perm"),
    "concat": lambda a: rules.concatenation(a, a.integer("axis"), is_stacked=a.op == "stack"),
    "split": lambda a: s.Split(0, a.axis("axis")),
    "tile": lambda a: s.Tile(a.integers("reps")),
    "pad": lambda a: rules.padding(a, a.attrs.get("mode"), a.integers("pad")),
    "resize": lambda a: rules.resizing(a, a.op),
    "triangle": lambda a: rules.band(a.integer("lower", -1), a.integer("upper", -1)),
}
_BY_OP: dict[str, Rule] = {
    "linear": lambda a: layers.matrix_product(a, transposed=(False, True), bias=a.find("bias")),
    "matmul": lambda a: layers.matrix_product(
        a, transposed=(a.flag("transpose_x"), a.flag("transpose_y"))
    ),
    "einsum": lambda a: layers.einsum(a, a.attrs["equation"]),
    "square": rules.square,
    "slice_by_index": _slice,
    "slice_by_size": lambda a: rules.sized_slice(a, a.integers("begin"), a.integers("size")),
}
