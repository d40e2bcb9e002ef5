"""The settings of the operators that a textbook calls layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..meanings import Meaning

Integers = tuple[int, ...]


class Factor(NamedTuple):
    """One side of a contraction. Its axes pair up in order with those of the other side."""

    input: int
    contracted: Integers | None
    """None also where it is stored packed or flattened, so that no axes of its own are summed."""
    batch: Integers | None = ()
    """The axes that both sides and the result share."""


@dataclass(frozen=True, slots=True)
class Contraction:
    """A sum of products of two tensors: a matrix product, a dense layer, an einsum."""

    left: Factor
    right: Factor
    in_features: int | None
    """How many products make one element of the result."""
    out_features: int | None
    """The size of the axes that only `right` has."""
    bias: int | None = None
    activation: Meaning | None = None
    scale: float | None = 1
    """What the product is multiplied by, before the bias is added."""
    density: float = 1
    """The share of its elements that a sparse factor stores."""


class ImageAxes(NamedTuple):
    channels: int
    spatial: Integers | None
    """In the order of the kernel's sizes."""


@dataclass(frozen=True, slots=True)
class Convolution:
    """It is depthwise if `groups` equals `in_channels`."""

    input: int
    weight: int | None
    kernel: Integers | None
    stride: Integers | None
    dilation: Integers | None
    groups: int | None
    in_channels: int | None
    out_channels: int | None
    input_axes: ImageAxes | None
    output_axes: ImageAxes | None
    is_transposed: bool = False
    bias: int | None = None
    activation: Meaning | None = None
    pointwise: int | None = None
    """The second weight of a separable convolution. `groups` describes the first."""
    residual: int | None = None
    """An input that is added before the activation."""


@dataclass(frozen=True, slots=True)
class Pool:
    """A global or adaptive pool has no kernel or stride."""

    kernel: Integers | None
    stride: Integers | None
    axes: ImageAxes | None
    is_global: bool = False
    is_adaptive: bool = False
    """Whether its windows are chosen to give a stated size, other than the 1 of a global pool."""
    activation: Meaning | None = None


@dataclass(frozen=True, slots=True)
class Normalization:
    axes: Integers | None
    """What a layer, RMS or Lp norm reduces. For the other kinds, the channel axis alone."""
    scale: int | None = None
    bias: int | None = None
    groups: int | None = None
    order: float | None = None
    """The p of an Lp norm."""
    residual: int | None = None
    """An input that is added first."""
    activation: Meaning | None = None


class Projection(NamedTuple):
    """A weight matrix within a fused attention."""

    weight: int | None
    """None if the source does not list it."""
    applies_to: tuple[Literal["query", "key", "value", "output"], ...]
    """Several, if their matrices are joined into one."""


@dataclass(frozen=True, slots=True)
class Attention:
    """Where one input holds several of query, key and value, they have the same index."""

    query: int
    key: int
    value: int
    sequence_axis: int | None
    """The axis of `key` that runs over positions."""
    heads: int | None
    key_value_heads: int | None
    head_size: int | None
    value_head_size: int | None
    scale: float | None
    """What the scores are multiplied by, stated or by default."""
    is_causal: bool | None = False
    """Whether the operator itself hides later positions. `mask` may do so too."""
    mask: int | None = None
    is_mask_inverted: bool = False
    """Whether true in a boolean mask hides a position, rather than showing it."""
    window: int | None = None
    """How many positions a query sees, with its own. None if there is no sliding window."""
    is_rotary: bool = False
    past: int | None = None
    """The cached keys, whose last axis but one runs over positions."""
    projections: tuple[Projection, ...] = ()


@dataclass(frozen=True, slots=True)
class Recurrence:
    """A recurrent layer, a stack of them, or a cell that takes one step."""

    input: int
    hidden_size: int | None
    matrices: Integers | None
    """The weights that are applied once at each step. None if they are mixed with biases."""
    layers: int | None = 1
    directions: int | None = 1
    is_cell: bool = False
    feature_axis: int = -1
    packed_weights: int | None = None
    """How many elements the matrices have, where they lie in one vector with the biases."""
    is_convolutional: bool = False
    """Whether it takes [batch, steps, image], and its matrices are kernels."""
    pixels: int | None = None
    """At how many places of an image they are then applied."""


@dataclass(frozen=True, slots=True)
class ClassLoss:
    """A loss that compares a score for each class with the number of the right one."""

    scores: int
    target: int
    class_axis: int
    takes_logarithms: bool = False
    """Whether it takes log-probabilities. Otherwise it applies a softmax itself."""


@dataclass(frozen=True, slots=True)
class BinaryLoss:
    """A loss over yes-or-no answers that applies a sigmoid to its scores."""

    scores: int


@dataclass(frozen=True, slots=True)
class Lookup:
    """Picks the entries of `table` at `indices` along an axis."""

    table: int
    indices: int | None
    axis: int | None
    added_tables: Integers = ()
    """Further tables whose entries are added, such as those of positions."""
    is_normalized: bool = False
    """Whether a layer norm follows within the operator."""
