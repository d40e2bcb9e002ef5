"""The typed settings of NeuralNetwork layers.

A file leaves out every field that is zero. It rarely records ranks, so images are described from
their last three axes: channels, height and width.
"""

from __future__ import annotations

from ...ir import Meaning
from ...ir import settings as s
from ...ir.meanings import BinaryMeaning, PoolMeaning, ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule, all_from_front, from_front, rank_of

_CHANNELS = -3
_NAMED_AXES = {"C": -3, "H": -2, "W": -1}


def rule_of(kind: str, meaning: Meaning | None) -> Rule | None:
    return _BY_KIND.get(kind) or _BY_MEANING.get(meaning)


def _image(a: Arguments, rank: int | None) -> s.ImageAxes:
    channels, *spatial = all_from_front(range(-4 if "3d" in a.op else _CHANNELS, 0), rank) or ()
    return s.ImageAxes(channels, tuple(spatial))


def _sizes(a: Arguments, listed: str, separate: str, default: int) -> s.Integers | None:
    """A list in two dimensions, and a field for each axis in three."""
    if "3d" in a.op:
        return tuple(a.attrs[separate + axis] for axis in ("Depth", "Height", "Width"))
    return a.integers(listed, [default] * 2)


def _convolution(a: Arguments) -> s.Convolution:
    is_transposed, groups = bool(a.flag("isDeconvolution")), a.attrs.get("nGroups", 1)
    stored = a.attrs.get("kernelChannels", 0)
    return s.Convolution(
        input=0,
        weight=a.find("weights", "input[1]"),
        kernel=_sizes(a, "kernelSize", "kernel", 3),
        stride=_sizes(a, "stride", "stride", 1),
        dilation=_sizes(a, "dilationFactor", "dilation", 1),
        groups=groups,
        in_channels=a.integer("inputChannels") or stored * (1 if is_transposed else groups) or None,
        out_channels=a.integer("outputChannels"),
        input_axes=_image(a, a.rank()),
        output_axes=_image(a, rank_of(a.result)),
        is_transposed=is_transposed,
        bias=a.find("bias"),
    )


def _pool(a: Arguments) -> s.Pool:
    axes = _image(a, a.rank())
    if a.flag("globalPooling") or a.op == "globalPooling3d":
        return s.Pool(None, None, axes, is_global=True)
    return s.Pool(_sizes(a, "kernelSize", "kernel", 3), _sizes(a, "stride", "stride", 1), axes)


def _product(a: Arguments) -> s.Contraction:
    weights, bias = a.find("weights"), a.find("bias")
    if weights is None:
        return layers.matrix_product(a, transposed=(a.flag("transposeA"), a.flag("transposeB")))
    if a.op == "innerProduct":
        return layers.flattening_product(a, 0, weights, bias)
    return layers.matrix_product(a, 0, weights, transposed=(False, True), bias=bias)


def _recurrence(a: Arguments) -> s.Recurrence:
    return s.Recurrence(
        0,
        a.integer("outputVectorSize"),
        a.matching(lambda port: port.endswith("Matrix")),
        directions=2 if a.op == "biDirectionalLSTM" else 1,
        feature_axis=_CHANNELS,
    )


def _normalization(a: Arguments) -> s.Normalization:
    axes = all_from_front([_CHANNELS], a.rank())
    if a.meaning == "layer_norm":
        axes = a.axes_from(-len(a.attrs["normalizedShape"]))
    elif a.meaning == "lp_norm":
        return s.Normalization(a.axes_from(_CHANNELS), order=2)
    return s.Normalization(axes, a.find("gamma"), a.find("beta"))


def _reduction(a: Arguments) -> s.Reduction:
    if a.op == "reduce":
        return s.Reduction(all_from_front([_NAMED_AXES[x] for x in a.attrs["axis"]], a.rank()))
    if a.meaning in ("argmax", "argmin", "cumsum"):
        return s.Reduction(a.axes("axis", [0]))
    return s.Reduction(a.axes_from(0)) if a.flag("reduceAll") else rules.reduction(a, "axes")


def _binary(a: Arguments) -> s.Binary | None:
    if len(a.node.inputs) == 1:
        return s.Binary(a.input(0), s.Operand(None, a.number("alpha", 0)))
    return rules.binary(a)


def _axis(a: Arguments) -> int | None:
    """The layers from before the N-dimensional ones work on channels."""
    if a.op in ("softmax", "split", "concat"):
        return -5 if a.flag("sequenceConcat") else _CHANNELS
    return a.integer("axis", 0)


def _slice(a: Arguments) -> s.Slice:
    names = ("beginIds", "endIds", "strides", "beginMasks", "endMasks", "squeezeMasks")
    return rules.masked_slice(a, *names)


def _constant_pad(a: Arguments) -> s.Pad:
    is_stated = len(a.node.inputs) == 1 and not a.flag("padToGivenOutputSizeMode")
    flat = a.integers("padAmounts") if is_stated else None
    return s.Pad("constant", tuple(zip(flat[::2], flat[1::2], strict=True)) if flat else None)


def _top_k(a: Arguments) -> s.TopK:
    k = a.integer("K") if len(a.node.inputs) == 1 else None
    return s.TopK(k, a.axis("axis", 0), not a.flag("useBottomK"))


def _upsample(a: Arguments) -> s.Resize:
    return rules.resizing(a, "nearest" if a.attrs.get("mode") == "NN" else "linear")


def _embedding(a: Arguments) -> s.Lookup:
    return s.Lookup(a.index("weights"), 0, 1)


_BY_MEANING: dict[Meaning | None, Rule] = {
    **rules.for_all(BinaryMeaning, _binary),
    **rules.for_all(PoolMeaning, _pool),
    **rules.for_all(ReductionMeaning, _reduction),
    **dict.fromkeys(("lstm", "gru", "rnn"), _recurrence),
    **dict.fromkeys(("layer_norm", "batch_norm", "instance_norm", "lp_norm"), _normalization),
    "local_response_norm": _normalization,
    "conv": _convolution,
    "matmul": _product,
    "select": rules.select,
    "top_k": _top_k,
    "resize": _upsample,
    "softmax": lambda a: s.Softmax(all_from_front([_axis(a) or 0], a.rank())),
    "concat": lambda a: rules.concatenation(a, _axis(a), is_stacked=a.op == "stack"),
    "split": lambda a: s.Split(0, from_front(_axis(a), a.rank())),
    "clip": lambda a: s.Clip(0, a.operand("minVal", 0), a.operand("maxVal", 0)),
    "tile": lambda a: s.Tile(a.integers("reps") if len(a.node.inputs) == 1 else None),
}
_BY_KIND: dict[str, Rule] = {
    "embedding": _embedding,
    "embeddingND": _embedding,
    "gather": lambda a: s.Lookup(0, 1, a.axis("axis", 0)),
    "transpose": lambda a: rules.transposition(a, "axes"),
    "sliceStatic": _slice,
    "constantPad": _constant_pad,
    "upperTriangular": lambda a: s.Triangle(True, a.integer("k", 0)),
    "lowerTriangular": lambda a: s.Triangle(False, a.integer("k", 0)),
    "matrixBandPart": lambda a: rules.band(a.integer("numLower", 0), a.integer("numUpper", 0)),
}
