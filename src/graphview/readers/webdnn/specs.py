"""What WebDNN's operators are, in the terms that all formats share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from ...ir import Category, Meaning, OpSpec
from ..common.arguments import by_operator, describer, same_names
from ..common.rules import POSITIONAL
from .describing import RULES

_OPS_BY_CATEGORY: dict[Category, str] = {
    "linear": "Linear Sgemm Tensordot",
    "conv": "Convolution2D Deconvolution2D",
    "recurrent": "LSTM",
    "embedding": "Embedding",
    "activation": "ClippedRelu Elu HardSigmoid LeakyRelu Relu Sigmoid Softmax Softplus Softsign "
    "Tanh ThresholdRelu",
    "norm": "LocalResponseNormalization Normalize",
    "pool": "AveragePooling2D MaxPooling2D Unpooling2D",
    "reduce": "ArgMax ArgMin Max Min Prod Sum",
    "math": "Abs Acos Acosh Asin Asinh Atan Atanh AxiswiseBias AxiswiseScale Cos Cosh "
    "ElementwiseAdd ElementwiseDiv ElementwiseMul ElementwisePow ElementwiseSum Exp "
    "FusedElementwise Greater GreaterEqual Log Rsqrt ScalarAdd ScalarAffine ScalarMul ScalarPow "
    "Select Sin Sinh Sqrt Tan Col2Im",
    "layout": "Broadcast Concat ConvertRGBAtoR ConvertRtoRGBA Depth2Space ReinterpretAxis Reshape "
    "Slice Space2Depth SplitAxis Tile Transpose ZeroPadding1D ZeroPadding2D Im2Col "
    "PartialIm2Col",
}
_CATEGORIES = by_operator(_OPS_BY_CATEGORY)

_OPS_BY_MEANING: dict[Meaning, str] = {
    "add": "AxiswiseBias ElementwiseAdd ElementwiseSum ScalarAdd",
    "mul": "AxiswiseScale ElementwiseMul ScalarMul",
    "div": "ElementwiseDiv",
    "pow": "ElementwisePow ScalarPow",
    "greater": "Greater",
    "greater_equal": "GreaterEqual",
    "leaky_relu": "LeakyRelu",
    "hard_sigmoid": "HardSigmoid",
    "clip": "ClippedRelu",
    "argmax": "ArgMax",
    "argmin": "ArgMin",
    "max_pool": "MaxPooling2D",
    "average_pool": "AveragePooling2D",
    "local_response_norm": "LocalResponseNormalization",
    "matmul": "Linear Sgemm Tensordot",
    "conv": "Convolution2D Deconvolution2D",
    "lstm": "LSTM",
    "gather": "Embedding",
    "split": "SplitAxis",
    "pad": "ZeroPadding1D ZeroPadding2D",
    "irregular": "Col2Im",
}
_NAMED_AS_THEIR_MEANING = """abs sqrt rsqrt exp log sin cos relu elu sigmoid tanh softplus softsign
    softmax sum max min prod concat slice reshape transpose broadcast tile select"""
_MEANINGS = by_operator(_OPS_BY_MEANING) | {
    name.title(): meaning for name, meaning in same_names(_NAMED_AS_THEIR_MEANING).items()
}
_LEADING_PORTS = ("x", "y", "w", "w_input", "w_hidden", "b")
_NUMBERED = re.compile(r"\d+$")


def in_order(ports: Iterable[str]) -> tuple[str, ...]:
    """As the operator's call takes them. WebDNN moves a port to the end when it rewires it."""

    def place(port: str) -> tuple[int, str, int, str]:
        rank = _LEADING_PORTS.index(port) if port in _LEADING_PORTS else len(_LEADING_PORTS)
        return rank, _NUMBERED.sub("", port), len(port), port

    return tuple(sorted(ports, key=place))


@lru_cache(maxsize=1024)
def spec_of(op: str, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> OpSpec:
    meaning = _MEANINGS.get(op)
    return OpSpec(
        _CATEGORIES.get(op, "other"),
        meaning,
        inputs,
        outputs,
        commutative=meaning in ("add", "mul"),
        describe=describer(RULES.get(op) or POSITIONAL.get(meaning)),
    )
