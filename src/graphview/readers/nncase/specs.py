"""What is known of nncase's operators. arguments.txt has the argument names of nncase 2.11."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from ...ir import Category, Meaning, OpSpec
from ..common.arguments import by_operator, describer
from .describing import RULES, MarkedArguments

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
    "mod": "Binary.Mod",
    "minimum": "Binary.Min",
    "maximum": "Binary.Max",
    "equal": "Compare.Equal",
    "not_equal": "Compare.NotEqual",
    "less": "Compare.LowerThan",
    "less_equal": "Compare.LowerOrEqual",
    "greater": "Compare.GreaterThan",
    "greater_equal": "Compare.GreaterOrEqual",
    "and": "Binary.LogicalAnd",
    "or": "Binary.LogicalOr",
    "xor": "Binary.LogicalXor",
    "not": "Unary.LogicalNot",
    "neg": "Unary.Neg",
    "abs": "Unary.Abs",
    "sign": "Unary.Sign",
    "floor": "Unary.Floor",
    "ceil": "Unary.Ceil",
    "round": "Unary.Round",
    "sqrt": "Unary.Sqrt",
    "rsqrt": "Unary.Rsqrt",
    "exp": "Unary.Exp",
    "log": "Unary.Log",
    "sin": "Unary.Sin",
    "cos": "Unary.Cos",
    "tanh": "Unary.Tanh",
    "erf": "Erf",
    "relu": "Relu",
    "relu6": "Relu6",
    "leaky_relu": "LeakyRelu",
    "prelu": "PRelu",
    "elu": "Elu",
    "selu": "Selu",
    "gelu": "Gelu",
    "swish": "Swish",
    "sigmoid": "Sigmoid",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "hard_sigmoid": "HardSigmoid",
    "hard_swish": "HardSwish",
    "clip": "Clamp",
    "softmax": "Softmax",
    "log_softmax": "LogSoftmax",
    "sum": "Reduce.Sum",
    "mean": "Reduce.Mean",
    "max": "Reduce.Max",
    "min": "Reduce.Min",
    "prod": "Reduce.Prod",
    "argmax": "ReduceArg.ArgMax",
    "argmin": "ReduceArg.ArgMin",
    "cumsum": "CumSum",
    "max_pool": "ReduceWindow2D.Max",
    "average_pool": "ReduceWindow2D.Mean",
    "sum_pool": "ReduceWindow2D.Sum",
    "layer_norm": "LayerNorm",
    "batch_norm": "BatchNormalization",
    "instance_norm": "InstanceNormalization",
    "lp_norm": "L2Normalization LpNormalization",
    "local_response_norm": "LRN",
    "matmul": "MatMul",
    "conv": "Conv2D Conv2DTranspose",
    "lstm": "LSTM",
    "gather": "Gather",
    "concat": "Concat Stack",
    "split": "Split",
    "slice": "Slice",
    "reshape": "Flatten Reshape Squeeze Unsqueeze",
    "transpose": "Transpose",
    "broadcast": "Broadcast Expand",
    "tile": "Tile",
    "pad": "Pad",
    "resize": "ResizeImage",
    "triangle": "Trilu",
    "one_hot": "OneHot",
    "select": "Select Where",
    "top_k": "TopK",
    "range": "Range",
    "cast": "Cast",
    "quantize": "Quantize",
    "dequantize": "Dequantize",
    "shape": "Rank ShapeOf SizeOf",
    "random": "Normal NormalLike Uniform UniformLike",
}
_CATEGORY_OF = by_operator(_CATEGORIES)
_MEANING_OF = by_operator(_MEANINGS)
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


def spec_of(op: str, properties: Mapping[str, str], ports: tuple[str, ...]) -> OpSpec:
    variant = variant_of(op, properties) or variant_of("Reduce", properties)
    meaning = _MEANING_OF.get(f"{op}.{variant}" if variant else op)
    return OpSpec(
        _CATEGORY_OF.get(op, "other"),
        meaning,
        ports,
        commutative=op in ("Binary", "Compare") and variant in _COMMUTATIVE,
        describe=describer(RULES.get(meaning), MarkedArguments),
    )
