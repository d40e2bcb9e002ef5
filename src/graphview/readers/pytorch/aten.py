"""What each of PyTorch's ATen operators is: its category, meaning and settings.

It imports no torch.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from ...ir import Category, Meaning, OpSpec
from ..common.arguments import Describer, by_operator, describer, same_names
from .describing import rule_of
from .documentation import documenter
from .signatures import AtenArguments


def _pools(kind: str) -> str:
    names = (f"{way}{kind}_pool{rank}d" for way in ("", "adaptive_") for rank in (1, 2, 3))
    return " ".join(f"{name} {name}_with_indices" for name in names)


# Names are as `_plain` leaves them.
_MATMUL = """linear matmul mm bmm addmm baddbmm addbmm mv addmv dot scaled_mm int_mm sparse_mm
    sparse_addmm"""
_CONV = """conv1d conv2d conv3d convolution conv_transpose1d conv_transpose2d conv_transpose3d
    convolution_mode"""
_ATTENTION = """scaled_dot_product_attention scaled_dot_product_flash_attention
    scaled_dot_product_flash_attention_for_cpu scaled_dot_product_efficient_attention
    scaled_dot_product_cudnn_attention scaled_dot_product_attention_math flex_attention"""
_LAYER_NORM = "layer_norm native_layer_norm"
_BATCH_NORM = """batch_norm native_batch_norm native_batch_norm_legit cudnn_batch_norm
    native_batch_norm_legit_no_training native_batch_norm_legit_functional batch_norm_no_update
    batch_norm_with_update"""
_RESHAPE = "view view_as reshape reshape_as unsafe_view flatten unflatten squeeze unsqueeze"
_TRANSPOSE = "t transpose permute movedim moveaxis swapaxes swapdims numpy_T mT"
_BROADCAST = "expand expand_as broadcast_to"
_CONCAT = "cat concat concatenate stack hstack vstack"
_CAST = "to type_as"
_IDENTITY = "alias clone contiguous lift_fresh"
_PAD = "pad constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d"
_RESIZE = """upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d
    upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d"""
_SHAPE = "sym_size sym_numel sym_stride sym_storage_offset size numel dim assert_tensor_metadata"
_QUANTIZE = "quantize_per_tensor quantize_per_channel"
_DEQUANTIZE = "dequantize dequantize_per_tensor dequantize_per_channel"

_CATEGORY_GROUPS: dict[Category, str] = {
    "linear": f"{_MATMUL} einsum bilinear tensordot",
    "conv": _CONV,
    "attention": f"{_ATTENTION} native_multi_head_attention",
    "recurrent": "lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell",
    "embedding": "embedding embedding_bag",
    "activation": """relu relu6 leaky_relu prelu rrelu elu selu celu gelu silu mish glu sigmoid
        tanh hardtanh hardswish hardsigmoid hardshrink softshrink softplus log_sigmoid threshold
        softmax safe_softmax log_softmax""",
    "norm": f"{_LAYER_NORM} {_BATCH_NORM} group_norm native_group_norm instance_norm rms_norm",
    "pool": f"{_pools('max')} {_pools('avg')}",
    "reduce": """mean sum prod max min amax amin argmax argmin any all var std var_mean norm
        linalg_vector_norm logsumexp cumsum cumprod topk sort argsort median count_nonzero""",
    "math": """add sub rsub mul div truediv true_divide floordiv floor_divide mod fmod remainder neg
        pow square sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p erf sin cos tan asin
        acos atan atan2 sinh cosh abs sign floor ceil round trunc clamp clamp_min clamp_max clip
        maximum minimum sym_max sym_min eq ne lt le gt ge and or xor not invert logical_and
        logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not where
        masked_fill lerp addcmul addcdiv isnan isinf nan_to_num erfc tril triu outer diff""",
    "layout": f"""{_RESHAPE} {_TRANSPOSE} {_BROADCAST} {_CONCAT} {_CAST} {_IDENTITY} {_SHAPE} split
        split_with_sizes tensor_split chunk unbind slice select narrow index index_select gather
        getitem index_put scatter slice_scatter select_scatter copy detach repeat tile {_PAD}
        repeat_interleave flip roll unfold im2col as_strided pixel_shuffle pixel_unshuffle one_hot
        {_RESIZE} item local_scalar_dense""",
    "quantize": f"""{_QUANTIZE} {_DEQUANTIZE} fake_quantize_per_tensor_affine
        fake_quantize_per_channel_affine""",
    "control": """cond while_loop scan map_impl associative_scan invoke_subgraph
        wrap_with_set_grad_enabled wrap_with_autocast""",
    "constant": """arange linspace eye zeros ones full empty zeros_like ones_like full_like
        empty_like new_zeros new_ones new_full new_empty scalar_tensor""",
}
_MEANING_GROUPS: dict[Meaning, str] = {
    "add": "add",
    "sub": "sub rsub",
    "mul": "mul",
    "div": "div truediv true_divide",
    "pow": "pow square",
    "mod": "mod fmod remainder",
    "floor_div": "floordiv floor_divide",
    "minimum": "minimum sym_min",
    "maximum": "maximum sym_max",
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "and": "and logical_and bitwise_and",
    "or": "or logical_or bitwise_or",
    "xor": "xor logical_xor bitwise_xor",
    "not": "not invert logical_not bitwise_not",
    "hard_sigmoid": "hardsigmoid",
    "hard_swish": "hardswish",
    "clip": "clamp clamp_min clamp_max clip hardtanh",
    "softmax": "softmax safe_softmax",
    "max": "amax max",
    "min": "amin min",
    "variance": "var",
    "deviation": "std",
    "vector_norm": "norm linalg_vector_norm",
    "max_pool": _pools("max"),
    "average_pool": _pools("avg"),
    "layer_norm": _LAYER_NORM,
    "batch_norm": _BATCH_NORM,
    "group_norm": "group_norm native_group_norm",
    "matmul": f"{_MATMUL} einsum tensordot",
    "conv": _CONV,
    "attention": f"{_ATTENTION} native_multi_head_attention",
    "lstm": "lstm lstm_cell",
    "gru": "gru gru_cell",
    "rnn": "rnn_tanh rnn_relu rnn_tanh_cell rnn_relu_cell",
    "gather": "embedding gather index index_select",
    "concat": _CONCAT,
    "split": "split split_with_sizes tensor_split chunk unbind",
    "slice": "slice select narrow",
    "reshape": _RESHAPE,
    "transpose": _TRANSPOSE,
    "broadcast": _BROADCAST,
    "tile": "repeat tile",
    "repeat": "repeat_interleave",
    "pad": _PAD,
    "resize": _RESIZE,
    "triangle": "tril triu",
    "select": "where masked_fill",
    "top_k": "topk",
    "sort": "sort argsort",
    "range": "arange",
    "fill": """zeros ones full zeros_like ones_like full_like new_zeros new_ones new_full
        scalar_tensor""",
    "cast": _CAST,
    "quantize": _QUANTIZE,
    "dequantize": _DEQUANTIZE,
    "dropout": """dropout dropout1d dropout2d dropout3d native_dropout feature_dropout alpha_dropout
        feature_alpha_dropout""",
    "identity": _IDENTITY,
    "detach": "detach",
    "shape": _SHAPE,
    "random": """rand randn randint randperm rand_like randn_like randint_like bernoulli normal
        uniform multinomial poisson exponential""",
}
_COMMUTATIVE = """add mul maximum minimum eq ne and or xor logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor"""
_NAMED_AS_THEIR_MEANING = """neg abs sign floor ceil round sqrt rsqrt reciprocal exp log erf erfc
    sin cos relu relu6 leaky_relu prelu elu selu gelu silu mish sigmoid tanh softplus log_softmax
    sum mean prod any all argmax argmin cumsum rms_norm instance_norm one_hot"""
# A quantised kernel is drawn as the operator at its heart.
_QUANTIZED = by_operator(
    {
        "linear": "linear_relu linear_dynamic linear_relu_dynamic linear_dynamic_fp16",
        **{f"conv{n}d": f"conv{n}d_relu conv{n}d_dynamic" for n in (1, 2, 3)},
        "batch_norm": "batch_norm2d batch_norm3d batch_norm2d_relu batch_norm3d_relu",
        "add": "add_relu",
        "embedding": "embedding_byte embedding_4bit",
        "lstm": "quantized_lstm",
        "gru": "quantized_gru",
    }
)
_CATEGORIES = by_operator(_CATEGORY_GROUPS)
_MEANINGS = same_names(_NAMED_AS_THEIR_MEANING) | by_operator(_MEANING_GROUPS)


def aten_spec(target: str, input_names: Iterable[str] = ()) -> OpSpec:
    """`target` is `torch.ops.aten.add_.Tensor`, `aten.add_.Tensor`, `aten::add_` or `add_`."""
    return _spec(target, tuple(input_names))


def module_spec(target: str, input_names: Iterable[str], held: Mapping[str, Any]) -> OpSpec:
    """For a module that does what `target` does, with its attributes as further arguments."""
    return replace(aten_spec(target, input_names), describe=_describer(target, held))


def split_target(target: str) -> tuple[str, str, str]:
    """The namespace, name and overload: `aten`, `add_`, `Tensor`. What is absent is empty."""
    steps = target.removeprefix("torch.ops.").replace("::", ".").split(".", 2)
    if len(steps) == 1:
        return "", steps[0], ""
    return steps[0], steps[1], "".join(steps[2:])


@lru_cache(maxsize=4096)
def _spec(target: str, input_names: tuple[str, ...]) -> OpSpec:
    _, name, overload = split_target(target)
    plain = _plain(name)
    if plain in ("max", "min") and overload == "other":  # Of two tensors, so no reduction.
        plain += "imum"
    return OpSpec(
        _CATEGORIES.get(plain, "other"),
        _MEANINGS.get(plain),
        input_names,
        commutative=plain in _COMMUTATIVE.split(),
        doc=documenter(name),
        describe=_describer(plain, {}),
    )


def _describer(plain: str, held: Mapping[str, Any]) -> Describer | None:
    return describer(rule_of(plain, _MEANINGS.get(plain)), partial(AtenArguments, plain, held))


def _plain(name: str) -> str:
    """Private, in-place and copying variants are the same operator to a reader."""
    plain = _QUANTIZED.get(name, name).strip("_")
    original = plain.removesuffix("_copy")
    return original if _CATEGORIES.get(original) == "layout" and original != "index" else plain
