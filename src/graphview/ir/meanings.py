"""What an operator does, under one name for every format. Its parameters are in `settings`."""

from __future__ import annotations

from typing import Literal

BinaryMeaning = Literal[
    "add", "sub", "mul", "div", "pow", "mod", "floor_div", "minimum", "maximum",
    "squared_difference", "equal", "not_equal", "less", "less_equal", "greater", "greater_equal",
    "and", "or", "xor",
]  # fmt: skip
UnaryMeaning = Literal[
    "neg", "abs", "sign", "floor", "ceil", "round", "sqrt", "rsqrt", "reciprocal", "exp", "log",
    "erf", "erfc", "sin", "cos", "not",
]  # fmt: skip
ActivationMeaning = Literal[
    "relu", "relu6", "leaky_relu", "prelu", "elu", "selu", "gelu", "silu", "swish", "mish",
    "sigmoid", "tanh", "softplus", "softsign", "hard_sigmoid", "hard_swish", "clip",
    "softmax", "log_softmax", "other_activation",
]  # fmt: skip
ReductionMeaning = Literal[
    "sum", "mean", "max", "min", "prod", "any", "all", "argmax", "argmin", "variance",
    "deviation", "vector_norm", "cumsum",
]  # fmt: skip
PoolMeaning = Literal["max_pool", "average_pool", "sum_pool", "lp_pool"]
NormalizationMeaning = Literal[
    "layer_norm", "rms_norm", "batch_norm", "group_norm", "instance_norm", "lp_norm",
    "local_response_norm",
]  # fmt: skip
LayerMeaning = Literal["matmul", "conv", "attention", "rotary", "lstm", "gru", "rnn"]
LayoutMeaning = Literal[
    "gather", "concat", "split", "slice", "reshape", "transpose", "broadcast", "tile", "repeat",
    "pad", "resize", "triangle", "one_hot",
]  # fmt: skip

Meaning = Literal[
    BinaryMeaning,
    UnaryMeaning,
    ActivationMeaning,
    ReductionMeaning,
    PoolMeaning,
    NormalizationMeaning,
    LayerMeaning,
    LayoutMeaning,
    "select",
    "top_k",
    "sort",
    "range",
    "fill",  # Makes a tensor of one number.
    "gather_points",  # Picks entries by several coordinates each.
    "cast",
    "quantize",
    "dequantize",
    "dropout",
    "identity",
    "detach",  # Passes its input on, and cuts the gradient.
    "input",  # Only declares an input of its graph.
    "shape",  # Reads its input's shape, and none of its elements.
    "random",  # Differs from run to run, so it is never a constant.
    "next_iteration",  # Its output is a real back edge.
    "irregular",  # Its work does not follow from its category: a Fourier transform, a loss.
]

COPIES: tuple[Meaning, ...] = ("identity", "detach")
"""The operators whose result always equals their input."""
