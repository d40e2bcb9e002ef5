"""What TensorFlow's operators are, in the IR's terms."""

from __future__ import annotations

import inspect
import re
import sys
from collections import Counter
from functools import lru_cache, partial

from ...ir import Category, Meaning, OpSpec
from ..common.arguments import describer, same_names
from .describing import rule_of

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
    r"|SpaceTo.*|.*ToSpace.*|ReadVariableOp|StopGradient|EnsureShape|TensorList.*",
    "control": r"(Stateless)?(While|If|Case)|(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond"
    r"|NoOp|Assert|.*PartitionedCall",
    "constant": r"Const|Variable(V2)?|VarHandleOp|Fill|Range|(Zeros|Ones)Like",
}
_MEANINGS: dict[Meaning, str] = {
    "add": "Add|AddV2|BiasAdd|BiasAddV1",
    "div": "Div|RealDiv",
    "pow": "Pow|Square",
    "mod": "(Floor|Truncate)?Mod",
    "and": "LogicalAnd",
    "or": "LogicalOr",
    "not": "LogicalNot",
    "reciprocal": "Reciprocal|Inv",
    "clip": "ClipByValue",
    "argmax": "ArgMax",
    "argmin": "ArgMin",
    "max_pool": "(Quantized)?MaxPool(3D|V2|WithArgmax)?",
    "average_pool": "(Quantized)?AvgPool(3D)?",
    "batch_norm": r"FusedBatchNorm(V\d)?",
    "local_response_norm": "LRN",
    "matmul": r"(Batch|_Fused)?MatMul(V\d)?|QuantizedMatMul.*|UniformQuantizedDot.*|Einsum",
    "conv": "Conv|(Conv[23]D|DepthwiseConv2dNative)(BackpropInput(V2)?)?"
    "|(_?Fused|Quantized).*Conv2[Dd].*",
    "lstm": "BlockLSTM(V2)?|LSTMBlockCell",
    "gru": "GRUBlockCell",
    "gather": "Gather|GatherV2|ResourceGather",
    "gather_points": "GatherNd",
    "fill": "Fill|ZerosLike|OnesLike",
    "concat": "Concat|ConcatV2|Pack",
    "split": "SplitV?|Unpack",
    "slice": "(Strided)?Slice",
    "reshape": "Reshape|Squeeze|ExpandDims",
    "broadcast": "BroadcastTo",
    "pad": "(Mirror)?Pad(V2)?",
    "resize": "Resize(Bilinear|Bicubic|NearestNeighbor|Area)",
    "triangle": "MatrixBandPart",
    "select": "Select(V2)?",
    "top_k": "TopK(V2)?",
    "quantize": "QuantizeV2|UniformQuantize",
    "dequantize": "Dequantize|UniformDequantize",
    "identity": "Identity|ReadVariableOp|Snapshot|EnsureShape",
    "detach": "StopGradient",
    "input": "Placeholder.*",
    "shape": "ShapeN?|Size|Rank|VariableShape",
    "random": ".*(Random|TruncatedNormal|Multinomial).*|Stateful(Uniform|StandardNormal).*|Rng.*",
    "next_iteration": "(Ref)?NextIteration",
    "irregular": ".*(Grad|CrossEntropy|Sparse).*",
}
_NAMED_AS_THEIR_MEANING = """sub mul floor_div minimum maximum squared_difference equal not_equal
    less less_equal greater greater_equal neg abs sign floor ceil round sqrt rsqrt exp log erf erfc
    sin cos relu relu6 leaky_relu elu selu sigmoid tanh softplus softsign softmax log_softmax sum
    mean max min prod any all cumsum transpose tile one_hot range cast"""
_BY_NAME = {  # `less_equal` is spelled `LessEqual`.
    name.title().replace("_", ""): meaning
    for name, meaning in same_names(_NAMED_AS_THEIR_MEANING).items()
}
_COMMUTATIVE = re.compile(r"Add(V2|N)?|Mul|M(ax|in)imum|(Not)?Equal|Logical(And|Or)|(Ref)?Merge")


@lru_cache(maxsize=4096)
def operator_spec(op: str, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> OpSpec:
    matching = (name for name, ops in _MEANINGS.items() if re.fullmatch(ops, op))
    meaning = _BY_NAME.get(op) or next(matching, None)
    return OpSpec(
        next((name for name, ops in _CATEGORIES.items() if re.fullmatch(ops, op)), "other"),
        meaning,
        _numbered(inputs),
        _numbered(outputs),
        bool(_COMMUTATIVE.fullmatch(op)),
        partial(_documentation, op),
        describe=describer(rule_of(op, meaning)),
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
