"""The heading of one operator or formula, from its meaning and settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast, get_args

from ...analysis.masks import counts_positions
from ...ir import CallTypes, Node, Value, settings_of
from ...ir.settings import (
    Binary,
    Contraction,
    Convolution,
    Dropout,
    Lookup,
    Pool,
    Recurrence,
    Resize,
)
from ..blocks import Block
from .heading import Heading, Topic, by, known, number, widths

NAMES: Mapping[str | None, str] = {
    "layer_norm": "layer norm",
    "rms_norm": "RMS norm",
    "batch_norm": "batch norm",
    "group_norm": "group norm",
    "instance_norm": "instance norm",
    "local_response_norm": "local response norm",
    "relu": "ReLU",
    "relu6": "ReLU6",
    "leaky_relu": "leaky ReLU",
    "prelu": "PReLU",
    "elu": "ELU",
    "selu": "SELU",
    "gelu": "GELU",
    "silu": "SiLU",
    "swish": "swish",
    "mish": "Mish",
    "sigmoid": "sigmoid",
    "tanh": "tanh",
    "softplus": "softplus",
    "softsign": "softsign",
    "hard_sigmoid": "hard sigmoid",
    "hard_swish": "hard swish",
    "softmax": "softmax",
    "log_softmax": "log softmax",
    "rotary": "rotary",
}
"""As they are written within a sentence."""
_POOLS: Mapping[str | None, str] = {"max_pool": "max pool", "average_pool": "average pool"}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def operator_heading(block: Block, types: CallTypes) -> Heading | None:
    """None where the operator's own name says as much."""
    node, meaning = block.node, block.meaning
    if meaning in NAMES:
        topic = cast(Topic, meaning) if meaning in get_args(Topic) else None
        return Heading(capitalised(NAMES[meaning]), topic=topic)
    match settings_of(node, types):
        case Convolution() as conv:
            return _convolution(conv)
        case Contraction() as product if block.is_projection:
            sizes = widths(product.in_features, product.out_features)
            notes = known(NAMES.get(product.activation))
            return Heading(f"Linear {sizes}".strip(), notes, "linear", kind="Linear")
        case Pool() as pool if meaning in _POOLS:
            return _pool(
                pool, _POOLS[meaning], "max_pool" if meaning == "max_pool" else "average_pool"
            )
        case Lookup() if block.category == "embedding":
            return _embedding(node, types)
        case Recurrence() as recurrence if meaning in ("lstm", "gru", "rnn"):
            return _recurrence(recurrence, cast(Topic, meaning))
        case Resize() as resize:
            return _resize(resize)
        case Dropout(rate, is_active):
            when = "" if is_active else "in training"
            return Heading("Dropout", known(rate and f"{rate:.0%}", when), "dropout")
        case Binary(activation=fused) if meaning == "add" and fused in NAMES:
            return Heading("Add", (NAMES[fused],), "sum")
    if meaning == "mul" and any(map(_is_weight, node.inputs)):
        return Heading("Learned scale")
    if meaning == "reshape" and _flattens(node, types):
        return Heading("Flatten", topic="flatten")
    return None


def _is_weight(value: Value | None) -> bool:
    """Perhaps reshaped, so that it broadcasts along the channels."""
    if value and value.producer and value.producer.spec.meaning == "reshape":
        value = value.producer.input_at(0)
    return value is not None and value.role == "weight"


def _window(sizes: tuple[int, ...] | None) -> str:
    """`3×3`, and `width-3` for a signal."""
    if not sizes:
        return ""
    return by(sizes) if len(sizes) > 1 else f"Width-{sizes[0]}"


def _step(name: str, sizes: tuple[int, ...] | None) -> str:
    """`stride 2`, or nothing where it is 1 throughout."""
    if not sizes or max(sizes) <= 1:
        return ""
    return f"{name} {sizes[0] if len(set(sizes)) == 1 else by(sizes)}"


def _convolution(conv: Convolution) -> Heading:
    groups = conv.groups or 1
    is_depthwise = groups > 1 and groups == conv.in_channels and conv.pointwise is None
    topic: Topic = "conv"
    noun = "separable conv" if conv.pointwise is not None else "conv"
    if conv.is_transposed:
        noun, topic = "up-conv" if _step("", conv.stride) else "transposed conv", "transposed_conv"
    elif is_depthwise:
        noun, topic = "depthwise conv", "depthwise_conv"
    kind = capitalised(f"{_window(conv.kernel)} {noun}".strip())
    channels = "" if is_depthwise or not conv.out_channels else number(conv.out_channels)
    stride = (
        "" if conv.is_transposed and conv.stride == conv.kernel else _step("stride", conv.stride)
    )
    is_grouped = groups > 1 and not is_depthwise and conv.pointwise is None
    notes = known(
        NAMES.get(conv.activation),
        is_grouped and f"{groups} groups",
        _step("dilation", conv.dilation),
    )
    return Heading(", ".join(known(kind, channels, stride)), notes, topic, kind=kind)


def _pool(pool: Pool, noun: str, topic: Topic) -> Heading:
    if pool.is_global:
        return Heading(f"Global {noun}", topic="global_pool")
    if pool.is_adaptive:
        return Heading(f"Adaptive {noun}", topic=topic)
    kind = capitalised(f"{_window(pool.kernel)} {noun}".strip())
    # Windows that touch are what the word pool suggests, so only another stride is named.
    stride = _step("stride", pool.stride) or ("stride 1" if pool.stride else "")
    return Heading(
        ", ".join(known(kind, pool.stride != pool.kernel and stride)), (), topic, kind=kind
    )


def table_size(node: Node, types: CallTypes) -> str:
    """`50,257 × 768`."""
    lookup = settings_of(node, types)
    table = node.input_at(lookup.table) if isinstance(lookup, Lookup) else None
    shape = (types.of(table).shape if table else None) or ()
    sizes = [number(size) for size in shape if isinstance(size, int)]
    return " × ".join(sizes) if len(sizes) == len(shape) else ""


def looks_up_positions(node: Node, types: CallTypes) -> bool:
    lookup = settings_of(node, types)
    indices = node.input_at(lookup.indices) if isinstance(lookup, Lookup) else None
    return indices is not None and counts_positions(indices, types)


def _embedding(node: Node, types: CallTypes) -> Heading:
    notes = known(table_size(node, types))
    if looks_up_positions(node, types):
        evidence = "It looks up rows of a table by indices that count upwards."
        return Heading("Position embedding", notes, "position_embedding", evidence)
    return Heading("Embedding", notes, "embedding")


def _recurrence(found: Recurrence, topic: Topic) -> Heading:
    kind = f"{topic.upper()} cell" if found.is_cell else topic.upper()
    size = found.hidden_size and number(found.hidden_size)
    layers = (found.layers or 1) > 1 and f"{found.layers} layers"
    notes = known(layers, found.directions == 2 and "both directions")
    return Heading(", ".join(known(kind, size)), notes, topic, kind=kind)


def _resize(resize: Resize) -> Heading:
    scales = {scale for scale in resize.scales or (None,) if scale != 1}
    scale = scales.pop() if len(scales) == 1 else None
    title = f"Upsample by {scale:g}" if scale and scale > 1 else "Resize"
    return Heading(title, known(resize.mode), "resize")


def _flattens(node: Node, types: CallTypes) -> bool:
    """Whether it makes each example, with its channels and positions, one vector."""
    source = node.input_at(0) if node.inputs else None
    before, after = types.of(source).shape if source else None, types.of(node.outputs[0]).shape
    return bool(before and after and len(before) > 2 == len(after) and before[0] == after[0])
