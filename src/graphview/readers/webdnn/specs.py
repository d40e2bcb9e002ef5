"""What WebDNN's operators are, in the terms that all formats share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from ...ir import Category, Meaning, OpSpec

_OPS_BY_CATEGORY: dict[Category, str] = {
    "linear": "Linear Sgemm Tensordot",
    "conv": "Col2Im Convolution2D Deconvolution2D Im2Col PartialIm2Col",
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
    "Select Sin Sinh Sqrt Tan",
    "layout": "Broadcast Concat ConvertRGBAtoR ConvertRtoRGBA Depth2Space ReinterpretAxis Reshape "
    "Slice Space2Depth SplitAxis Tile Transpose ZeroPadding1D ZeroPadding2D",
}
_CATEGORIES = {op: category for category, ops in _OPS_BY_CATEGORY.items() for op in ops.split()}

# Products and convolutions have none. Their axes go by name and in any order, so what later
# stages conclude from an axis's position would be wrong.
_MEANINGS: dict[str, Meaning] = {
    "AxiswiseBias": "add",
    "AxiswiseScale": "mul",
    "Broadcast": "broadcast",
    "Concat": "concat",
    "ElementwiseAdd": "add",
    "ElementwiseDiv": "div",
    "ElementwiseMul": "mul",
    "ElementwisePow": "pow",
    "ElementwiseSum": "add",
    "Exp": "exp",
    "Max": "max",
    "Relu": "relu",
    "Reshape": "reshape",
    "Rsqrt": "rsqrt",
    "Sigmoid": "sigmoid",
    "Softmax": "softmax",
    "Sqrt": "sqrt",
    "Sum": "sum",
    "Tanh": "tanh",
    "Transpose": "transpose",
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
    return OpSpec(_CATEGORIES.get(op, "other"), meaning, inputs, outputs, meaning in ("add", "mul"))
