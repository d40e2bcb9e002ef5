"""What each builtin operator is: its category, meaning and ports."""

from __future__ import annotations

from functools import lru_cache
from typing import TypeVar

from ...ir import Category, Meaning, OpSpec

_Key = TypeVar("_Key")


def _by_op(groups: dict[_Key, str]) -> dict[str, _Key]:
    return {op: key for key, ops in groups.items() for op in ops.split()}


# StableHLO's operators are listed without their prefix.
_CATEGORY_GROUPS: dict[Category, str] = {
    "linear": "FULLY_CONNECTED BATCH_MATMUL DOT_GENERAL",
    "conv": "CONV_2D CONV_3D DEPTHWISE_CONV_2D TRANSPOSE_CONV CONV_3D_TRANSPOSE CONVOLUTION",
    "recurrent": """LSTM RNN SVDF UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN
        BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN""",
    "embedding": "EMBEDDING_LOOKUP EMBEDDING_LOOKUP_SPARSE CONCAT_EMBEDDINGS",
    "activation": """RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU PRELU ELU GELU HARD_SWISH
        LOGISTIC TANH SOFTMAX LOG_SOFTMAX SIGN_BIT""",
    "norm": "L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION",
    "pool": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D REDUCE_WINDOW",
    "reduce": """MEAN SUM REDUCE REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL ARG_MAX
        ARG_MIN TOPK_V2 CUMSUM SEGMENT_SUM UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD
        UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN""",
    "math": """ADD ADD_N SUB SUBTRACT MUL MULTIPLY DIV DIVIDE POW POWER SQRT RSQRT CBRT SQUARE
        SQUARED_DIFFERENCE EXP EXPONENTIAL LOG SIN COS COSINE ATAN2 ABS NEG NEGATE SIGN FLOOR CEIL
        ROUND FLOOR_DIV FLOOR_MOD REMAINDER MAXIMUM MINIMUM CLAMP LESS LESS_EQUAL GREATER
        GREATER_EQUAL EQUAL NOT_EQUAL COMPARE LOGICAL_AND LOGICAL_OR LOGICAL_NOT AND OR BITWISE_XOR
        RIGHT_SHIFT SHIFT_LEFT SELECT SELECT_V2 RFFT2D REAL IMAG COMPLEX_ABS""",
    "layout": """RESHAPE SQUEEZE EXPAND_DIMS TRANSPOSE CONCATENATION CONCATENATE PACK UNPACK SPLIT
        SPLIT_V SLICE STRIDED_SLICE DYNAMIC_SLICE DYNAMIC_UPDATE_SLICE GATHER GATHER_ND SCATTER
        SCATTER_ND PAD PADV2 MIRROR_PAD TILE BROADCAST_TO BROADCAST_IN_DIM BROADCAST_ARGS SHAPE
        RANK CAST CONVERT BITCAST REVERSE_V2 REVERSE_SEQUENCE DEPTH_TO_SPACE SPACE_TO_DEPTH
        BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR DENSIFY
        SPARSE_TO_DENSE DILATE ONE_HOT""",
    "quantize": "QUANTIZE DEQUANTIZE FAKE_QUANT",
    "control": "IF WHILE CASE CALL CALL_ONCE",
    "constant": "FILL ZEROS_LIKE RANGE IOTA",
}
_MEANING_GROUPS: dict[Meaning, str] = {
    "add": "ADD",
    "sub": "SUB SUBTRACT",
    "mul": "MUL MULTIPLY",
    "neg": "NEG",
    "div": "DIV DIVIDE",
    "pow": "POW POWER",
    "sqrt": "SQRT",
    "rsqrt": "RSQRT",
    "exp": "EXP EXPONENTIAL",
    "tanh": "TANH",
    "sigmoid": "LOGISTIC",
    "relu": "RELU",
    "gelu": "GELU",
    "softmax": "SOFTMAX",
    "mean": "MEAN",
    "sum": "SUM",
    "max": "REDUCE_MAX",
    "matmul": _CATEGORY_GROUPS["linear"],
    "conv": _CATEGORY_GROUPS["conv"],
    "gather": "GATHER",
    "concat": "CONCATENATION CONCATENATE PACK",
    "reshape": "RESHAPE SQUEEZE EXPAND_DIMS",
    "transpose": "TRANSPOSE",
    "broadcast": "BROADCAST_TO BROADCAST_IN_DIM",
    "cast": "CAST CONVERT",
    "identity": "READ_VARIABLE DENSIFY",
    "quantize": "QUANTIZE",
    "dequantize": "DEQUANTIZE",
    "shape": "SHAPE RANK",
    "random": "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL RNG_BIT_GENERATOR",
}
_COMMUTATIVE = """ADD ADD_N MUL MULTIPLY MAXIMUM MINIMUM EQUAL NOT_EQUAL LOGICAL_AND LOGICAL_OR AND
    OR BITWISE_XOR SQUARED_DIFFERENCE"""
_GATES = ("input", "forget", "cell", "output")
_LSTM_PORTS = (
    "input",
    *(f"{source}_to_{gate}_weights" for source in ("input", "recurrent") for gate in _GATES),
    *(f"cell_to_{gate}_weights" for gate in _GATES if gate != "cell"),
    *(f"{gate}_gate_bias" for gate in _GATES),
    *("projection_weights", "projection_bias", "output_state", "cell_state"),
    *(f"{gate}_layer_norm_coefficients" for gate in _GATES),
)
_PORT_GROUPS = {
    "input filter bias": "CONV_2D CONV_3D DEPTHWISE_CONV_2D",
    "input weights bias": "FULLY_CONNECTED",
    "output_shape filter input bias": "TRANSPOSE_CONV CONV_3D_TRANSPOSE",
    " ".join(_LSTM_PORTS): "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM",
    "input weights recurrent_weights bias state": "RNN UNIDIRECTIONAL_SEQUENCE_RNN",
    "input feature_weights time_weights bias state": "SVDF",
    "x y": """ADD SUB MUL DIV POW FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM LESS LESS_EQUAL GREATER
        GREATER_EQUAL EQUAL NOT_EQUAL SQUARED_DIFFERENCE BATCH_MATMUL""",
    "input axes": "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL REVERSE_V2",
    "input axis": "ARG_MAX ARG_MIN EXPAND_DIMS CUMSUM",
    "input shape": "RESHAPE BROADCAST_TO",
    "input size": "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
    "input perm": "TRANSPOSE",
    "input alpha": "PRELU",
    "input multiples": "TILE",
    "input k": "TOPK_V2",
    "input paddings value": "PAD PADV2 MIRROR_PAD",
    "input begin size": "SLICE",
    "input begin end strides": "STRIDED_SLICE",
    "input update start": "DYNAMIC_UPDATE_SLICE",
    "axis input": "SPLIT",
    "input sizes axis": "SPLIT_V",
    "params indices": "GATHER GATHER_ND",
    "ids table": "EMBEDDING_LOOKUP",
    "indices updates shape": "SCATTER_ND",
    "indices depth on_value off_value": "ONE_HOT",
    "condition x y": "SELECT SELECT_V2",
    "condition input": "IF",
    "shape value": "FILL",
    "start limit delta": "RANGE",
    "resource value": "READ_VARIABLE ASSIGN_VARIABLE",
}
_CATEGORIES = _by_op(_CATEGORY_GROUPS)
_MEANINGS = _by_op(_MEANING_GROUPS)
_PORTS = _by_op(_PORT_GROUPS)


@lru_cache(maxsize=1024)
def builtin_spec(op: str) -> OpSpec:
    plain = op.removeprefix("STABLEHLO_")
    return OpSpec(
        _CATEGORIES.get(plain, "other"),
        _MEANINGS.get(plain),
        tuple(_PORTS.get(op, "").split()),
        commutative=plain in _COMMUTATIVE.split(),
    )
