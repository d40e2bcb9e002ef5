"""Facts about ONNX's and ONNX Runtime's operators that their schemas do not state."""

from __future__ import annotations

from ...ir import Category, Meaning
from ..common.arguments import by_operator

_BY_CATEGORY: dict[Category, str] = {
    "linear": """MatMul Gemm Einsum MatMulInteger QLinearMatMul FusedMatMul FusedGemm QGemm
        MatMulNBits MatMulBnb4 MatMulIntegerToFloat DynamicQuantizeMatMul GemmFastGelu MoE QMoE
        TransposeMatMul LinearClassifier LinearRegressor""",
    "conv": """Conv ConvTranspose ConvInteger QLinearConv DeformConv FusedConv NhwcConv
        NhwcFusedConv CausalConvWithState""",
    "attention": """Attention MultiHeadAttention GroupQueryAttention QAttention PackedAttention
        PackedMultiHeadAttention DecoderMaskedMultiHeadAttention LongformerAttention
        SparseAttention PagedAttention LinearAttention FlexAttention""",
    "recurrent": "LSTM GRU RNN DynamicQuantizeLSTM",
    "embedding": """EmbedLayerNormalization QEmbedLayerNormalization RotaryEmbedding
        GatherBlockQuantized OneHot OneHotEncoder TfIdfVectorizer""",
    "activation": """Relu LeakyRelu PRelu Elu Selu Celu Gelu Sigmoid HardSigmoid HardSwish Swish
        Mish Tanh Softmax LogSoftmax Hardmax Softplus Softsign ThresholdedRelu Shrink Clip SwiGLU
        BiasGelu FastGelu QuickGelu BiasSplitGelu BiasSoftmax QLinearSigmoid QLinearLeakyRelu
        QLinearSoftmax""",
    "norm": """BatchNormalization LayerNormalization InstanceNormalization GroupNormalization
        RMSNormalization LpNormalization MeanVarianceNormalization LRN SkipLayerNormalization
        SimplifiedLayerNormalization SkipSimplifiedLayerNormalization GroupNorm SkipGroupNorm
        Normalizer Scaler""",
    "pool": """MaxPool AveragePool LpPool GlobalMaxPool GlobalAveragePool GlobalLpPool MaxUnpool
        MaxRoiPool RoiAlign QLinearAveragePool QLinearGlobalAveragePool NhwcMaxPool""",
    "reduce": """ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2
        ReduceLogSum ReduceLogSumExp ReduceSumSquare ArgMax ArgMin TopK CumSum CumProd
        NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss NonMaxSuppression""",
    "math": """Add Sub Mul Div Pow Mod Neg Abs Sign Sqrt Reciprocal Exp Log Erf Floor Ceil Round
        Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Sum Mean Min Max And Or Xor Not
        Equal Greater GreaterOrEqual Less LessOrEqual IsInf IsNaN Where BitShift BitwiseAnd
        BitwiseOr BitwiseXor BitwiseNot Det DFT STFT AffineGrid QLinearAdd QLinearMul BiasAdd
        QLinearWhere Inverse Binarizer""",
    "layout": """Reshape Transpose Flatten Squeeze Unsqueeze Concat Split Slice Gather
        GatherElements GatherND Scatter ScatterElements ScatterND TensorScatter Expand Tile Pad
        Shape Size Identity Cast CastLike BitCast DepthToSpace SpaceToDepth Resize Upsample
        GridSample CenterCropPad Col2Im Compress NonZero Unique Trilu ReverseSequence
        SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength
        SplitToSequence ConcatFromSequence Optional OptionalGetElement OptionalHasElement
        QLinearConcat ReorderInput ReorderOutput ArrayFeatureExtractor ZipMap""",
    "quantize": "QuantizeLinear DequantizeLinear DynamicQuantizeLinear",
    "control": "If Loop Scan SequenceMap BeamSearch GreedySearch Sampling WhisperBeamSearch",
    "constant": """Constant ConstantOfShape EyeLike Range BlackmanWindow HammingWindow HannWindow
        MelWeightMatrix""",
}

_BY_MEANING: dict[Meaning, str] = {
    "add": "Add QLinearAdd",
    "sub": "Sub",
    "mul": "Mul QLinearMul",
    "div": "Div",
    "pow": "Pow",
    "mod": "Mod",
    "minimum": "Min",
    "maximum": "Max",
    "equal": "Equal",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "and": "And BitwiseAnd",
    "or": "Or BitwiseOr",
    "xor": "Xor BitwiseXor",
    "not": "Not BitwiseNot",
    "neg": "Neg",
    "abs": "Abs",
    "sign": "Sign",
    "floor": "Floor",
    "ceil": "Ceil",
    "round": "Round",
    "sqrt": "Sqrt",
    "reciprocal": "Reciprocal",
    "exp": "Exp",
    "log": "Log",
    "erf": "Erf",
    "sin": "Sin",
    "cos": "Cos",
    "relu": "Relu",
    "leaky_relu": "LeakyRelu QLinearLeakyRelu",
    "prelu": "PRelu",
    "elu": "Elu",
    "selu": "Selu",
    "gelu": "Gelu BiasGelu FastGelu",
    "swish": "Swish QuickGelu",
    "mish": "Mish",
    "sigmoid": "Sigmoid QLinearSigmoid",
    "tanh": "Tanh",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "hard_sigmoid": "HardSigmoid",
    "hard_swish": "HardSwish",
    "clip": "Clip",
    "softmax": "Softmax BiasSoftmax QLinearSoftmax",
    "log_softmax": "LogSoftmax",
    "sum": "ReduceSum",
    "mean": "ReduceMean",
    "max": "ReduceMax",
    "min": "ReduceMin",
    "prod": "ReduceProd",
    "argmax": "ArgMax",
    "argmin": "ArgMin",
    "vector_norm": "ReduceL1 ReduceL2",
    "cumsum": "CumSum",
    "max_pool": "MaxPool GlobalMaxPool NhwcMaxPool",
    "average_pool": "AveragePool GlobalAveragePool QLinearAveragePool QLinearGlobalAveragePool",
    "lp_pool": "LpPool GlobalLpPool",
    "layer_norm": "LayerNormalization SkipLayerNormalization",
    "rms_norm": "RMSNormalization SimplifiedLayerNormalization SkipSimplifiedLayerNormalization",
    "batch_norm": "BatchNormalization",
    "group_norm": "GroupNormalization GroupNorm SkipGroupNorm",
    "instance_norm": "InstanceNormalization",
    "lp_norm": "LpNormalization",
    "local_response_norm": "LRN",
    "matmul": """MatMul Gemm Einsum MatMulInteger QLinearMatMul FusedMatMul FusedGemm QGemm
        MatMulNBits MatMulBnb4 MatMulIntegerToFloat DynamicQuantizeMatMul GemmFastGelu
        TransposeMatMul""",
    "conv": """Conv ConvTranspose ConvInteger QLinearConv DeformConv FusedConv NhwcConv
        NhwcFusedConv""",
    "attention": """Attention MultiHeadAttention GroupQueryAttention QAttention
        DecoderMaskedMultiHeadAttention""",
    "rotary": "RotaryEmbedding",
    "lstm": "LSTM DynamicQuantizeLSTM",
    "gru": "GRU",
    "rnn": "RNN",
    "gather": "Gather GatherBlockQuantized",
    "gather_points": "GatherND",
    "fill": "ConstantOfShape",
    "concat": "Concat QLinearConcat",
    "split": "Split",
    "slice": "Slice",
    "reshape": "Reshape Flatten Squeeze Unsqueeze",
    "transpose": "Transpose",
    "broadcast": "Expand",
    "tile": "Tile",
    "pad": "Pad",
    "resize": "Resize Upsample",
    "triangle": "Trilu",
    "one_hot": "OneHot",
    "select": "Where QLinearWhere",
    "top_k": "TopK",
    "range": "Range",
    "cast": "Cast CastLike",
    "quantize": "QuantizeLinear DynamicQuantizeLinear",
    "dequantize": "DequantizeLinear",
    "dropout": "Dropout",
    "identity": "Identity",
    "shape": "Shape Size",
    "random": "RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial",
    "irregular": """DFT STFT Det Inverse AffineGrid NonMaxSuppression NegativeLogLikelihoodLoss
        SoftmaxCrossEntropyLoss TfIdfVectorizer""",
}

_COMMUTATIVE = "Add Mul Sum Mean Min Max And Or Xor Equal BitwiseAnd BitwiseOr BitwiseXor"

# ONNX Runtime's own operators, whose schemas the onnx package lacks.
_QUANTIZED_PAIR = "A A_scale A_zero_point B B_scale B_zero_point C_scale C_zero_point > C"
_QUANTIZED_ONE = "X x_scale x_zero_point y_scale y_zero_point > Y"
_QUANTIZED_ACTIVATION = "X X_scale X_zero_point Y_scale Y_zero_point > Y"
_SKIP_NORM_RESULTS = "output mean inv_std_var input_skip_bias_sum"
_CONTRIB = {
    "Attention": """input weights bias mask_index past attention_bias past_sequence_length
        > output present""",
    "MultiHeadAttention": """query key value bias key_padding_mask attention_bias past_key
        past_value past_sequence_length cache_indirection > output present_key present_value qk""",
    "GroupQueryAttention": """query key value past_key past_value seqlens_k total_sequence_length
        cos_cache sin_cache position_ids attention_bias head_sink
        > output present_key present_value output_qk""",
    "DecoderMaskedMultiHeadAttention": """query key value mask_index attention_bias past_key
        past_value past_sequence_length beam_width cache_indirection bias
        > output present_key present_value qk""",
    "QAttention": """input weight bias input_scale weight_scale mask_index input_zero_point
        weight_zero_point past > output present""",
    "EmbedLayerNormalization": """input_ids segment_ids word_embedding position_embedding
        segment_embedding gamma beta mask position_ids > output mask_index embedding_sum""",
    "SkipLayerNormalization": f"input skip gamma beta bias > {_SKIP_NORM_RESULTS}",
    "SkipSimplifiedLayerNormalization": f"input skip gamma bias > {_SKIP_NORM_RESULTS}",
    "SimplifiedLayerNormalization": "X scale > Y inv_std_var",
    "LayerNormalization": "X Scale B > Y Mean InvStdDev",
    "GroupNorm": "X gamma beta > Y",
    "SkipGroupNorm": "X gamma beta skip bias > Y S",
    "RotaryEmbedding": "input position_ids cos_cache sin_cache > output",
    "Gelu": "X > Y",
    "QuickGelu": "X > Y",
    "BiasGelu": "A B > C",
    "FastGelu": "X bias > Y",
    "Conv": "X W B Sum > Y",
    "FusedConv": "X W B Z > Y",
    "NhwcConv": "X W B > Y",
    "NhwcFusedConv": "X W B Z > Y",
    "GemmFastGelu": "X W bias > Y",
    "FusedGemm": "A B C > Y",
    "FusedMatMul": "A B > Y",
    "MatMulNBits": "A B scales zero_points g_idx bias > Y",
    "GatherBlockQuantized": "data indices scales zero_points > output",
    "DynamicQuantizeMatMul": "A B b_scale b_zero_point bias > Y",
    "MatMulIntegerToFloat": "A B a_scale b_scale a_zero_point b_zero_point bias > Y",
    "QGemm": "A a_scale a_zero_point B b_scale b_zero_point C y_scale y_zero_point > Y",
    "QLinearConv": "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B > y",
    "QLinearAdd": _QUANTIZED_PAIR,
    "QLinearMul": _QUANTIZED_PAIR,
    "QLinearAveragePool": _QUANTIZED_ONE,
    "QLinearGlobalAveragePool": _QUANTIZED_ONE,
    "QLinearSigmoid": _QUANTIZED_ACTIVATION,
    "QLinearLeakyRelu": _QUANTIZED_ACTIVATION,
    "QLinearSoftmax": "X X_scale x_zero_point y_scale y_zero_point > Y",
    "QLinearConcat": "Y_scale Y_zero_point inputs > Y",
    "QLinearWhere": """condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point
        > Z""",
    "QuantizeLinear": "x y_scale y_zero_point > y",
    "DequantizeLinear": "x x_scale x_zero_point > y",
}

CATEGORIES = by_operator(_BY_CATEGORY)
MEANINGS = by_operator(_BY_MEANING)
COMMUTATIVE = frozenset(_COMMUTATIVE.split())
CONTRIB_PORTS = {
    op: (tuple(ports.partition(">")[0].split()), tuple(ports.partition(">")[2].split()))
    for op, ports in _CONTRIB.items()
}
