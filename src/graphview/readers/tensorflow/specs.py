"""What TensorFlow's operators are, in the IR's terms."""

from __future__ import annotations

import inspect
import re
import sys
from collections import Counter
from functools import lru_cache, partial

from ...ir import Category, Meaning, OpSpec

_CATEGORIES: dict[Category, str] = {
    "linear": r".*MatMul.*|Einsum|XlaDot.*",
    "conv": r".*Conv[23]?[Dd].*|Conv|XlaConv.*",
    "recurrent": r".*(LSTM|GRU|RNN).*",
    "embedding": r"(Resource)?Gather.*",
    "activation": r"(Relu6?|LeakyRelu|Elu|Selu|Sigmoid|Tanh|Softplus|Softsign)(Grad)?"
    r"|(Log)?Softmax",
    "norm": r".*BatchNorm.*|LRN.*",
    "pool": r".*Pool.*",
    "quantize": r".*Quant.*|Dequantize|Requant.*",
    "reduce": r"Sum|Mean|Max|Min|Prod|All|Any|Arg(Max|Min)|Cum.*|TopK.*|.*Segment.*"
    r"|.*CrossEntropy.*",
    "math": r"Add(V2|N)?|BiasAdd.*|Sub|Mul|(Real|Floor|Truncate)?(Div|Mod)|DivNoNan|Pow"
    r"|Sqrt|Rsqrt|Neg"
    r"|Abs|Exp|Expm1|Log|Log1p|Erfc?|Square|SquaredDifference|Reciprocal|M(ax|in)imum|Floor|Ceil"
    r"|Round|Sign|Sin|Cos|Tan|ClipByValue|(Less|Greater)(Equal)?|(Not)?Equal|Logical.*|Select.*",
    "layout": r"Reshape|Transpose|Squeeze|ExpandDims|Concat.*|Split.*|Pack|Unpack|(Strided)?Slice"
    r"|(Mirror)?Pad.*|Tile|Broadcast.*|Cast|Bitcast|Identity.*|ShapeN?|Size|Rank|Reverse.*|Resize.*"
    r"|SpaceTo.*|.*ToSpace.*|ReadVariableOp|StopGradient|EnsureShape",
    "control": r"(Stateless)?(While|If|Case)|(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond"
    r"|NoOp|Assert|.*PartitionedCall",
    "constant": r"Const|Variable(V2)?|VarHandleOp|Fill|Range|(Zeros|Ones)Like",
}
_MEANINGS: dict[Meaning, str] = {
    "add": r"Add|AddV2|BiasAdd|BiasAddV1",
    "sub": "Sub",
    "mul": "Mul",
    "neg": "Neg",
    "div": "Div|RealDiv",
    "pow": "Pow|Square",
    "sqrt": "Sqrt",
    "rsqrt": "Rsqrt",
    "reciprocal": "Reciprocal|Inv",
    "exp": "Exp",
    "erf": "Erfc?",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "relu": "Relu6?",
    "softmax": "Softmax",
    "mean": "Mean",
    "sum": "Sum",
    "max": "Max",
    "matmul": r"MatMul|BatchMatMul(V\d)?|Einsum",
    "conv": "Conv|Conv[23]D|DepthwiseConv2dNative",
    "gather": "Gather|GatherV2|ResourceGather",
    "concat": "Concat|ConcatV2",
    "reshape": "Reshape|Squeeze|ExpandDims",
    "transpose": "Transpose",
    "broadcast": "BroadcastTo",
    "cast": "Cast",
    "identity": "Identity|ReadVariableOp|StopGradient|Snapshot|EnsureShape",
    "batch_norm": r"FusedBatchNorm(V\d)?",
    "quantize": "QuantizeV2|UniformQuantize",
    "dequantize": "Dequantize|UniformDequantize",
    "shape": "ShapeN?|Size|Rank|VariableShape",
    "random": r".*(Random|TruncatedNormal|Multinomial).*|Stateful(Uniform|StandardNormal).*|Rng.*",
    "next_iteration": "(Ref)?NextIteration",
}
_COMMUTATIVE = re.compile(r"Add(V2|N)?|Mul|M(ax|in)imum|(Not)?Equal|Logical(And|Or)|(Ref)?Merge")


@lru_cache(maxsize=4096)
def operator_spec(op: str, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> OpSpec:
    return OpSpec(
        next((name for name, ops in _CATEGORIES.items() if re.fullmatch(ops, op)), "other"),
        next((name for name, ops in _MEANINGS.items() if re.fullmatch(ops, op)), None),
        _numbered(inputs),
        _numbered(outputs),
        bool(_COMMUTATIVE.fullmatch(op)),
        partial(_documentation, op),
    )


def _numbered(names: tuple[str, ...]) -> tuple[str, ...]:
    totals = Counter(names)
    first = {name: names.index(name) for name in totals}
    return tuple(
        f"{name}[{index - first[name]}]" if totals[name] > 1 else name
        for index, name in enumerate(names)
    )


def _documentation(op: str) -> str:
    """Only TensorFlow has the text, and it is not worth importing for that."""
    function = getattr(getattr(sys.modules.get("tensorflow"), "raw_ops", None), op, None)
    return (inspect.getdoc(function) or "").partition("\nArgs:")[0].strip() if function else ""
