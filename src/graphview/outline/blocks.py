"""What recognition finds: operators, and the textbook blocks that they make up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from ..ir import CallTypes, Category, Meaning, Node, Value
from .dag import Dag

if TYPE_CHECKING:
    from .attention_facts import AttentionFacts

Scope = tuple[str, ...]

Role = Literal[
    # A formula that an exporter spelled out. The block's meaning says which.
    "formula",
    "round_trip",
    "rotary",
    # One operator with those that serve it: a bias, reshapes, a norm, an activation.
    "layer",
    "attention",
    "query",
    "key",
    "value",
    "query_key_value",
    "key_value",
    "query_key",
    "attention_core",
    "attention_output",
    "mask",
    "position_bias",
    "rotary_positions",
    "feed_forward",
    "gate",
    "up",
    "gate_and_up",
    "down",
    "mixture",
    "router",
    "experts",
    "transformer_layer",
    "token_embedding",
    "patch_embedding",
    "position_embedding",
    "class_token",
    "output_head",
    "classifier",
    "residual",
    "bottleneck",
    "inverted_residual",
    "squeeze_excitation",
    "inception",
    "dense_layer",
    "dense_block",
    "separable",
    "normal_cell",
    "reduction_cell",
    "branch_pair",
    "channel_shuffle",
    "global_pool",
    "first_token",
    "lstm_cell",
    "gru_cell",
]
Side = Literal["query", "key", "value", "output"]


@dataclass(frozen=True, slots=True)
class AttentionAnatomy:
    """Where the parts of one attention lie. Its sizes are read from these at each call."""

    mix: Node
    """The fused operator, or the product of the probabilities with the values."""
    scores: Node | None
    softmax: Node | None
    operands: Mapping[Side, Value]
    """The query, key and value as the products receive them."""
    projections: Mapping[Side, Node]
    is_cross: bool | None
    is_rotary: bool
    copies: int = 1
    """How many such attentions are joined, where the author gave each head its own module."""
    facts: dict[CallTypes, AttentionFacts] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )
    """What has been read at each call. Several boxes ask, and a mask is slow to evaluate."""


@dataclass(frozen=True, slots=True)
class FeedForwardAnatomy:
    up: Node
    down: Node
    activation: Meaning | None
    is_gated: bool


@dataclass(frozen=True, slots=True)
class MixtureAnatomy:
    router: Node
    count: int
    active: int | None
    weights: frozenset[Value]
    """Those of all the experts together."""


@dataclass(eq=False, slots=True)
class Block:
    """One operator, or several that belong together."""

    node: Node
    """The operator. Of several, the one whose settings describe them all."""
    category: Category
    meaning: Meaning | None
    scope: Scope
    """The innermost scope around all of it."""
    role: Role | None = None
    inside: Dag[Block] | None = None
    size: int = 1
    is_returned: bool = False
    """Whether it computes an output of the graph."""
    is_projection: bool = False
    """Whether it multiplies one tensor by stored weights."""
    resamples: bool = False
    """Whether it changes the resolution of an image or a signal."""
    has_projected_shortcut: bool = False
    anatomy: AttentionAnatomy | FeedForwardAnatomy | MixtureAnatomy | None = None

    @property
    def members(self) -> list[Block]:
        return self.inside.items if self.inside else []

    @property
    def is_plain(self) -> bool:
        """Whether it is one operator that does not open."""
        return self.inside is None and not self.node.bodies

    def walk(self) -> Iterator[Block]:
        """It and all within it, each before its members."""
        pending = [self]
        while pending:
            yield (block := pending.pop())
            if block.inside:
                pending += block.inside.items[::-1]

    def operators(self) -> list[Node]:
        return [block.node for block in self.walk() if block.inside is None]
