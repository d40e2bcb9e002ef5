"""The typed settings of nncase's operators. Their images have channels first."""

from __future__ import annotations

from ...ir import CallTypes, Meaning, Node, Value
from ...ir import settings as s
from ...ir.meanings import PoolMeaning, ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule


class MarkedArguments(Arguments):
    """Reads properties, which are text, as numbers, and looks through markers at their targets."""

    def __init__(self, node: Node, types: CallTypes) -> None:
        super().__init__(node, types)
        self.attrs = {
            name: int(text) if text.removeprefix("-").isdecimal() else text
            for name, text in node.attrs.items()
        }

    def value(self, index: int | None) -> Value | None:
        value = super().value(index)
        while value and (marker := value.producer) and marker.op == "marker":
            value = marker.inputs[0]
        return value


def _convolution(a: Arguments) -> s.Convolution:
    is_transposed = a.op == "Conv2DTranspose"
    bounds = a.numbers("fused_clamp")
    return layers.convolution(
        a,
        0,
        a.index("weights"),
        "..*" if is_transposed else "oi*",
        is_last=False,
        stride=a.integers("stride"),
        dilation=a.integers("dilation"),
        groups=a.integer("groups"),
        is_transposed=is_transposed,
        bias=a.find("bias"),
        activation=rules.clamp_activation(*bounds) if bounds else None,
    )


def _pool(a: Arguments) -> s.Pool:
    return layers.windowed_pool(a, a.integers("filter"), a.integers("stride"), is_last=False)


def _normalization(a: Arguments) -> s.Normalization:
    axes = a.axes_from(a.integer("Axis")) if a.meaning == "layer_norm" else (1,)
    return s.Normalization(axes, a.find("scale"), a.find("bias") if a.has("scale") else None)


def _recurrence(a: Arguments) -> s.Recurrence:
    matrices = a.index("w"), a.index("r")
    return s.Recurrence(0, a.size(matrices[1], -1), matrices, directions=a.size(matrices[0], 0))


def _slice(a: Arguments) -> s.Slice:
    if (axes := a.integers("axes")) is None:
        return s.Slice(None)
    return rules.slicing(a, rules.spans_of(axes, *map(a.integers, ("begins", "ends", "strides"))))


def _concatenation(a: Arguments) -> s.Concatenation:
    axis = a.integer("axis" if a.has("axis") else "Axis")
    return rules.concatenation(a, axis, is_stacked=a.op == "Stack")


RULES: dict[Meaning | None, Rule] = {
    **rules.POSITIONAL,
    **rules.for_all(PoolMeaning, _pool),
    **rules.for_all(ReductionMeaning, lambda a: s.Reduction(a.axes("axis"))),
    **dict.fromkeys(("layer_norm", "batch_norm", "instance_norm"), _normalization),
    **dict.fromkeys(("softmax", "log_softmax"), lambda a: s.Softmax(a.axes("axis"))),
    "local_response_norm": _normalization,
    "lp_norm": lambda a: s.Normalization(a.axes("axis"), order=a.number("p", 2)),
    "matmul": layers.matrix_product,
    "conv": _convolution,
    "lstm": _recurrence,
    "slice": _slice,
    "concat": _concatenation,
    "gather": lambda a: s.Lookup(0, a.find("index"), a.axis("Axis")),
    "clip": lambda a: s.Clip(0, a.operand("min"), a.operand("max")),
    "swish": lambda a: s.Swish(a.number("beta")),
    "transpose": lambda a: rules.transposition(a, "perm") if a.has("perm") else None,
    "split": lambda a: s.Split(0, a.axis("axis")),
    "tile": lambda a: s.Tile(a.integers("repeats")),
    "pad": lambda a: rules.padding(a, a.attrs.get("PadMode"), a.integers("pads")),
    "resize": lambda a: rules.resizing(a, a.attrs.get("ImageResizeMode")),
    "top_k": lambda a: s.TopK(a.integer("k"), a.axis("axis"), a.flag("largest", True)),
    "triangle": lambda a: s.Triangle(a.flag("upper"), a.integer("k")),
}
