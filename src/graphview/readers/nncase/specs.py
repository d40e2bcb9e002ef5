"""What is known of nncase's operators. arguments.txt has the argument names of nncase 2.11."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from ...ir import Category, Meaning, OpSpec

_CATEGORIES: dict[Category, str] = {
    "linear": "MatMul GNNEMatMul",
    "conv": "Conv2D Conv2DTranspose GNNEConv2D GNNEConv2DTranspose",
    "recurrent": "LSTM GNNELSTM",
    "activation": "Celu Elu Gelu HardSigmoid HardSwish Hardmax LeakyRelu LogSoftmax PRelu Relu "
    "Relu6 Selu Sigmoid Softmax Softplus Softsign Swish GNNEActivation",
    "norm": "BatchNormalization InstanceNormalization L2Normalization LRN LayerNorm "
    "LpNormalization",
    "pool": "ReduceWindow2D",
    "reduce": "CumSum Prod Reduce ReduceArg TopK",
    "math": "Binary Clamp Compare Erf Select Unary Where",
    "layout": "BatchToSpace Bitcast Broadcast BucketPad Cast Concat Expand FixShape Flatten Gather "
    "GatherElements GatherND GetItem Pad Rank Reshape ResizeImage ScatterND ShapeOf SizeOf Slice "
    "SpaceToBatch Split Squeeze Stack Tile Transpose Unsqueeze GNNELoad GNNELoadW GNNEStore tuple",
    "quantize": "Dequantize FakeDequantize FakeQuantize QuantParamOf Quantize RangeOf marker",
    "control": "Condition Require if",
    "constant": "ConstantOfShape Range",
}
_MEANINGS: dict[Meaning, str] = {
    "add": "Binary.Add",
    "sub": "Binary.Sub",
    "mul": "Binary.Mul",
    "div": "Binary.Div",
    "pow": "Binary.Pow",
    "neg": "Unary.Neg",
    "sqrt": "Unary.Sqrt",
    "rsqrt": "Unary.Rsqrt",
    "exp": "Unary.Exp",
    "tanh": "Unary.Tanh",
    "mean": "Reduce.Mean",
    "sum": "Reduce.Sum",
    "max": "Reduce.Max",
    "erf": "Erf",
    "sigmoid": "Sigmoid",
    "relu": "Relu",
    "gelu": "Gelu",
    "softmax": "Softmax",
    "matmul": "MatMul",
    "conv": "Conv2D",
    "gather": "Gather",
    "concat": "Concat",
    "reshape": "Flatten Reshape Squeeze Unsqueeze",
    "transpose": "Transpose",
    "broadcast": "Broadcast Expand",
    "cast": "Cast",
    "layer_norm": "LayerNorm",
    "batch_norm": "BatchNormalization",
    "quantize": "Quantize",
    "dequantize": "Dequantize",
    "shape": "Rank ShapeOf SizeOf",
    "random": "Normal NormalLike Uniform UniformLike",
}
_CATEGORY_OF = {op: category for category, ops in _CATEGORIES.items() for op in ops.split()}
_MEANING_OF = {op: meaning for meaning, ops in _MEANINGS.items() for op in ops.split()}
_COMMUTATIVE = ("Add", "Mul", "Min", "Max", "Equal", "NotEqual")
_FORMS = {"marker": ("target", "range"), "if": ("condition",)}


@cache
def _arguments() -> dict[str, tuple[str, ...]]:
    rows = files(__package__).joinpath("arguments.txt").read_text("utf-8").splitlines()
    return {op: tuple(names) for op, *names in map(str.split, rows)} | _FORMS


def argument_names(op: str) -> tuple[str, ...]:
    return _arguments().get(op, ())


def variant_of(op: str, properties: Mapping[str, str]) -> str:
    """Which operation an operator with many performs: `Add` for a `Binary`."""
    return properties.get(f"{op}Op", "")


def spec_of(op: str, variant: str, ports: tuple[str, ...]) -> OpSpec:
    return OpSpec(
        _CATEGORY_OF.get(op, "other"),
        _MEANING_OF.get(f"{op}.{variant}" if variant else op),
        ports,
        commutative=op != "Reduce" and variant in _COMMUTATIVE,
    )
