"""What a box says about itself."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Topic = Literal[
    "linear", "conv", "depthwise_conv", "transposed_conv", "max_pool", "average_pool",
    "global_pool", "resize", "flatten", "dropout", "sum", "product", "concat",
    "layer_norm", "rms_norm", "batch_norm", "group_norm", "instance_norm",
    "relu", "relu6", "leaky_relu", "elu", "gelu", "silu", "mish", "sigmoid", "tanh", "softmax",
    "hard_swish", "hard_sigmoid",
    "embedding", "token_embedding", "position_embedding", "patch_embedding", "class_token",
    "attention", "self_attention", "causal_attention", "cross_attention", "attention_core",
    "query", "key", "value", "query_key_value", "attention_output", "rotary", "mask",
    "position_bias", "feed_forward", "gated_feed_forward", "gate", "up", "down",
    "mixture", "router", "experts", "encoder_layer", "decoder_layer", "transformer_layer",
    "residual", "bottleneck", "inverted_residual", "squeeze_excitation", "inception",
    "dense_layer", "dense_block", "lstm", "gru", "rnn", "output_head", "classifier",
    "normal_cell", "reduction_cell", "channel_shuffle", "first_token",
]  # fmt: skip
"""What the inspector explains."""
Glyph = Literal["sum", "product", "concat"]


@dataclass(frozen=True)
class Heading:
    title: str
    notes: tuple[str, ...] = ()
    """Its settings, the most telling first. Those that do not fit on the box are left out."""
    topic: Topic | None = None
    evidence: str = ""
    """What in the graph shows that the title is true."""
    kind: str = ""
    """The title without its sizes, which a stack of unlike members can still use."""


def known(*notes: object) -> tuple[str, ...]:
    """The notes that are text. Write an optional one as `condition and text`."""
    return tuple(note for note in notes if note and isinstance(note, str))


def number(count: int) -> str:
    """`4096`, but `14,336`."""
    return f"{count:,}" if count >= 10_000 else str(count)


def widths(*sizes: int | None) -> str:
    """`768 → 3072`, or nothing unless all are known."""
    return " → ".join(number(size) for size in sizes if size) if all(sizes) else ""


def by(sizes: Iterable[int]) -> str:
    return "×".join(map(str, sizes))
