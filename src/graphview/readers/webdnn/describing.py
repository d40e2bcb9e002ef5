"""The typed settings of WebDNN's operators, which refer to axes by the names in an `Order`."""

from __future__ import annotations

import math
import re

from ...ir import Value
from ...ir import settings as s
from ..common import layers
from ..common.arguments import Arguments, Rule, size_of


def _names(text: object) -> list[str]:
    return re.findall(r"[\w?]+", str(text).replace("<Axis ", ""))


def _order(value: Value | None) -> list[str]:
    return _names(value.attrs["Order"]) if value else []


def _axes(value: Value | None, names: object) -> s.Integers:
    return tuple(map(_order(value).index, _names(names)))


def _image(value: Value | None) -> s.ImageAxes:
    return s.ImageAxes(_order(value).index("C"), _axes(value, "H W"))


def _linear(a: Arguments) -> s.Contraction:
    """Both sides are summed over every axis but N."""
    summed = [name for name in _order(a.value(0)) if name != "N"]
    left, right = (s.Factor(index, _axes(a.value(index), summed)) for index in (0, 1))
    return layers.contraction(a, left, right)


def _tensordot(a: Arguments) -> s.Contraction:
    summed = re.findall(r"[(\[]([^()\[\]]*)[)\]]", str(a.attrs["axes"]))
    left, right = (s.Factor(at, _axes(a.value(at), names)) for at, names in enumerate(summed))
    return layers.contraction(a, left, right)


def _sgemm(a: Arguments) -> s.Contraction:
    return s.Contraction(s.Factor(0, None), s.Factor(1, None), a.integer("K"), a.integer("N"))


def _convolution(a: Arguments) -> s.Convolution:
    image, result = _image(a.value(0)), _image(a.node.outputs[0])
    return s.Convolution(
        input=0,
        weight=a.index("w"),
        kernel=a.integers("ksize"),
        stride=a.integers("stride"),
        dilation=a.integers("dilation_rate", (1, 1)),
        groups=1,
        in_channels=a.size(0, image.channels),
        out_channels=size_of(a.result, [result.channels]),
        input_axes=image,
        output_axes=result,
        is_transposed=a.op == "Deconvolution2D",
    )


def _pool(a: Arguments) -> s.Pool:
    return s.Pool(a.integers("ksize"), a.integers("stride"), _image(a.value(0)))


def _lstm(a: Arguments) -> s.Recurrence:
    matrices = a.matching(lambda port: port.startswith("w_"))
    hidden = size_of(a.result, _axes(a.node.outputs[0], "C"))
    return s.Recurrence(0, hidden, matrices, feature_axis=_order(a.value(0)).index("C"))


def _axis(a: Arguments) -> s.Integers:
    return _axes(a.value(0), a.attrs["axis"])


def _with_scalar(a: Arguments) -> s.Binary:
    return s.Binary(a.input(0), a.operand("value"))


RULES: dict[str, Rule] = {
    **dict.fromkeys(("Convolution2D", "Deconvolution2D"), _convolution),
    **dict.fromkeys(("MaxPooling2D", "AveragePooling2D"), _pool),
    **dict.fromkeys(("ScalarAdd", "ScalarMul", "ScalarPow"), _with_scalar),
    **dict.fromkeys(
        ("Sum", "Max", "Min", "Prod", "ArgMax", "ArgMin"), lambda a: s.Reduction(_axis(a))
    ),
    "Linear": _linear,
    "Tensordot": _tensordot,
    "Sgemm": _sgemm,
    "LSTM": _lstm,
    "Embedding": lambda a: s.Lookup(1, 0, _order(a.value(1)).index("C")),
    "Softmax": lambda a: s.Softmax(_axis(a)),
    "ClippedRelu": lambda a: s.Clip(0, s.Operand(None, 0), a.operand("cap", math.inf)),
    "Transpose": lambda a: s.Transposition(_axes(a.value(0), _order(a.node.outputs[0]))),
    "Concat": lambda a: s.Concatenation(_axes(a.node.outputs[0], a.attrs["axis"])[0]),
    "SplitAxis": lambda a: s.Split(0, _axis(a)[0]),
}
"""By operator."""
