"""What each of PyTorch's ATen operators is: its category and meaning. It imports no torch."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from ...ir import Category, Meaning, OpSpec

_Key = TypeVar("_Key")


def _by_op(groups: dict[_Key, str]) -> dict[str, _Key]:
    return {op: key for key, ops in groups.items() for op in ops.split()}


# Names are as `_plain` leaves them.
_MATMUL = "linear matmul mm bmm addmm baddbmm addbmm mv addmv dot scaled_mm int_mm"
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
_IDENTITY = "alias clone contiguous detach lift_fresh"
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
    "pool": " ".join(
        f"{kind}_pool{rank}d{extra}"
        for kind in ("max", "avg", "adaptive_max", "adaptive_avg")
        for rank in (1, 2, 3)
        for extra in ("", "_with_indices")
    ),
    "reduce": """mean sum prod max min amax amin argmax argmin any all var std var_mean norm
        linalg_vector_norm logsumexp cumsum cumprod topk sort argsort median count_nonzero""",
    "math": """add sub rsub mul div truediv true_divide floordiv floor_divide mod fmod remainder neg
        pow square sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p erf sin cos tan asin
        acos atan atan2 sinh cosh abs sign floor ceil round trunc clamp clamp_min clamp_max clip
        maximum minimum sym_max sym_min eq ne lt le gt ge and or xor not invert logical_and
        logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not where
        masked_fill lerp addcmul addcdiv isnan isinf nan_to_num tril triu outer diff""",
    "layout": f"""{_RESHAPE} {_TRANSPOSE} {_BROADCAST} {_CONCAT} {_CAST} {_IDENTITY} {_SHAPE} split
        split_with_sizes tensor_split chunk unbind slice select narrow index index_select gather
        getitem index_put scatter slice_scatter select_scatter copy pad constant_pad_nd
        reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d repeat tile
        repeat_interleave flip roll unfold im2col as_strided pixel_shuffle pixel_unshuffle one_hot
        upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d
        upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d item local_scalar_dense""",
    "quantize": f"""{_QUANTIZE} {_DEQUANTIZE} fake_quantize_per_tensor_affine
        fake_quantize_per_channel_affine""",
    "control": """cond while_loop scan map_impl associative_scan invoke_subgraph
        wrap_with_set_grad_enabled wrap_with_autocast""",
    "constant": """arange linspace eye zeros ones full empty zeros_like ones_like full_like
        empty_like new_zeros new_ones new_full new_empty scalar_tensor""",
}
_MEANING_GROUPS: dict[Meaning, str] = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "neg": "neg",
    "div": "div truediv true_divide",
    "pow": "pow square",
    "sqrt": "sqrt",
    "rsqrt": "rsqrt",
    "reciprocal": "reciprocal",
    "exp": "exp",
    "erf": "erf",
    "tanh": "tanh",
    "sigmoid": "sigmoid",
    "relu": "relu",
    "gelu": "gelu",
    "softmax": "softmax safe_softmax",
    "mean": "mean",
    "sum": "sum",
    "max": "amax max",
    "matmul": f"{_MATMUL} einsum",
    "conv": _CONV,
    "gather": "embedding gather index index_select",
    "concat": _CONCAT,
    "reshape": _RESHAPE,
    "transpose": _TRANSPOSE,
    "broadcast": _BROADCAST,
    "cast": _CAST,
    "identity": _IDENTITY,
    "layer_norm": _LAYER_NORM,
    "batch_norm": _BATCH_NORM,
    "attention": _ATTENTION,
    "quantize": _QUANTIZE,
    "dequantize": _DEQUANTIZE,
    "shape": _SHAPE,
    "random": """rand randn randint randperm rand_like randn_like randint_like bernoulli normal
        uniform multinomial poisson exponential""",
}
_COMMUTATIVE = """add mul maximum minimum eq ne and or xor logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor"""
_CATEGORIES = _by_op(_CATEGORY_GROUPS)
_MEANINGS = _by_op(_MEANING_GROUPS)


def aten_spec(target: str, input_names: Iterable[str] = ()) -> OpSpec:
    """`target` is `torch.ops.aten.add_.Tensor`, `aten.add_.Tensor`, `aten::add_` or `add_`."""
    return _spec(target, tuple(input_names))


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
    )


def _plain(name: str) -> str:
    """Private, in-place and copying variants are the same operator to a reader."""
    plain = name.strip("_")
    original = plain.removesuffix("_copy")
    return original if _CATEGORIES.get(original) == "layout" and original != "index" else plain
