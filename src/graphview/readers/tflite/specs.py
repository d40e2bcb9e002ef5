"""What each builtin operator is: its category, meaning and ports."""

from __future__ import annotations

from functools import lru_cache

from ...ir import Category, Meaning, OpSpec
from ..common.arguments import by_operator, describer, same_names
from .describing import rule_of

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
    "sub": "SUB SUBTRACT",
    "mul": "MUL MULTIPLY",
    "div": "DIV DIVIDE",
    "pow": "POW POWER SQUARE",
    "mod": "FLOOR_MOD REMAINDER",
    "and": "AND LOGICAL_AND",
    "or": "OR LOGICAL_OR",
    "xor": "BITWISE_XOR",
    "not": "LOGICAL_NOT",
    "neg": "NEG NEGATE",
    "exp": "EXP EXPONENTIAL",
    "cos": "COS COSINE",
    "sigmoid": "LOGISTIC",
    "clip": "RELU_N1_TO_1 RELU_0_TO_1 CLAMP",
    "max": "REDUCE_MAX",
    "min": "REDUCE_MIN",
    "prod": "REDUCE_PROD",
    "any": "REDUCE_ANY",
    "all": "REDUCE_ALL",
    "argmax": "ARG_MAX",
    "argmin": "ARG_MIN",
    "max_pool": "MAX_POOL_2D",
    "average_pool": "AVERAGE_POOL_2D",
    "lp_pool": "L2_POOL_2D",
    "lp_norm": "L2_NORMALIZATION",
    "local_response_norm": "LOCAL_RESPONSE_NORMALIZATION",
    "matmul": _CATEGORY_GROUPS["linear"],
    "conv": _CATEGORY_GROUPS["conv"],
    "lstm": "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM",
    "rnn": "RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN",
    "gather": "GATHER EMBEDDING_LOOKUP",
    "gather_points": "GATHER_ND",
    "fill": "FILL ZEROS_LIKE",
    "concat": "CONCATENATION CONCATENATE PACK",
    "split": "SPLIT SPLIT_V UNPACK",
    "slice": "SLICE STRIDED_SLICE",
    "reshape": "RESHAPE SQUEEZE EXPAND_DIMS",
    "broadcast": "BROADCAST_TO BROADCAST_IN_DIM",
    "pad": "PAD PADV2 MIRROR_PAD",
    "resize": "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
    "select": "SELECT SELECT_V2",
    "top_k": "TOPK_V2",
    "cast": "CAST CONVERT",
    "identity": "READ_VARIABLE DENSIFY",
    "shape": "SHAPE RANK",
    "random": "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL RNG_BIT_GENERATOR",
    "irregular": "RFFT2D EMBEDDING_LOOKUP_SPARSE",
}
_NAMED_AS_THEIR_MEANING = """add floor_div minimum maximum squared_difference equal not_equal less
    less_equal greater greater_equal abs sign floor ceil round sqrt rsqrt log sin relu relu6
    leaky_relu prelu elu gelu tanh hard_swish softmax log_softmax sum mean cumsum transpose tile
    one_hot range quantize dequantize"""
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
_CATEGORIES = by_operator(_CATEGORY_GROUPS)
_MEANINGS = by_operator(_MEANING_GROUPS) | {
    name.upper(): meaning for name, meaning in same_names(_NAMED_AS_THEIR_MEANING).items()
}
_PORTS = by_operator(_PORT_GROUPS)


@lru_cache(maxsize=1024)
def builtin_spec(op: str) -> OpSpec:
    plain = op.removeprefix("STABLEHLO_")
    return OpSpec(
        _CATEGORIES.get(plain, "other"),
        _MEANINGS.get(plain),
        tuple(_PORTS.get(op, "").split()),
        commutative=plain in _COMMUTATIVE.split(),
        describe=describer(rule_of(op, _MEANINGS.get(plain))),
    )
