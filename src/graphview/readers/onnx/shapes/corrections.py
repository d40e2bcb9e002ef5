"""Takes back what the symbolic engine's rules assume, where a run may prove them wrong.

Most of all, they take an input whose elements or shape they do not know for one that is absent.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ....ir import Dim, Shape
from .facts import Fact

_TO_THE_END = 2**31 - 1  # Exporters write this, or more, for a slice without an end.


class Guess(NamedTuple):
    """One result of an operator, as a rule gave it."""

    attrs: Mapping[str, Any]
    inputs: Mapping[int, Fact]
    """By position, those that are given."""
    position: int
    shape: tuple[Dim, ...]

    def integers(self, index: int, default: tuple[int, ...] = ()) -> tuple[int, ...] | None:
        """An input's elements. None unless all are numbers."""
        elements = self.inputs[index].elements if index in self.inputs else default
        numbers = tuple(each for each in elements or () if isinstance(each, int))
        return numbers if numbers == elements else None

    @property
    def source(self) -> tuple[Dim, ...]:
        return self.inputs[0].type.shape or (None,) * len(self.shape)

    def with_sizes(self, sizes: Mapping[int, Dim]) -> Shape:
        shape = list(self.shape)
        for axis, size in sizes.items():
            shape[axis] = size
        return tuple(shape)


def _split(guess: Guess) -> Shape:
    if 1 not in guess.inputs:
        return guess.shape
    sizes = guess.inputs[1].elements
    size = sizes[guess.position] if sizes else None
    return guess.with_sizes({guess.attrs.get("axis", 0): None if isinstance(size, float) else size})


def _squeeze(guess: Guess) -> Shape:
    axes = guess.integers(1, tuple(guess.attrs.get("axes", ())))
    if axes:
        dropped = {range(len(guess.source))[axis] for axis in axes}
        return tuple(size for axis, size in enumerate(guess.source) if axis not in dropped)
    is_fixed = all(isinstance(size, int) for size in guess.source)  # Any other may be 1.
    return guess.shape if is_fixed and axes is not None else None


def _slice(guess: Guess) -> Shape:
    starts, ends = guess.integers(1), guess.inputs[2].elements if 2 in guess.inputs else None
    if not starts or not ends:
        return guess.shape
    axes, steps = (
        guess.integers(3, tuple(range(len(starts)))),
        guess.integers(4, (1,) * len(starts)),
    )
    if axes is None or steps is None:
        return guess.with_sizes(dict.fromkeys(axes or range(len(guess.shape))))
    sizes: dict[int, Dim] = {}
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        whole = guess.source[axis]
        # An open axis may be shorter than the slice. It is only taken not to be empty.
        if not isinstance(whole, int) and isinstance(end, int) and 1 < end < _TO_THE_END:
            is_plain = whole and whole.isidentifier() and (start, step) == (0, 1)
            sizes[axis] = f"Min({end}, {whole})" if is_plain else None
    return guess.with_sizes(sizes)


def _pool(guess: Guess) -> Shape:
    """Rounding up adds no window that would start beyond the input."""
    if not guess.attrs.get("ceil_mode"):
        return guess.shape
    kernel = guess.attrs["kernel_shape"]
    strides = guess.attrs.get("strides", [1] * len(kernel))
    after = guess.attrs.get("pads", [0] * len(kernel))[-len(kernel) :]
    windows = enumerate(zip(kernel, strides, after, strict=True), start=2)
    risky = [axis for axis, (size, stride, pad) in windows if pad + stride > size]
    return guess.with_sizes({at: None for at in risky if not isinstance(guess.source[at], int)})


def _resize(guess: Guess) -> Shape:
    axes = guess.attrs.get("axes", range(len(guess.shape)))
    is_stretched = guess.attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch"
    if is_stretched or all(isinstance(guess.source[axis], int) for axis in axes):
        return guess.shape
    return guess.with_sizes(dict.fromkeys(axes))


def _attention(guess: Guess) -> Shape:
    """The values may be wider than the queries, and there may be more keys than queries."""
    if all(guess.inputs[at].type.shape is not None for at in (1, 2) if at in guess.inputs):
        return guess.shape
    return None if guess.position else guess.with_sizes({-1: None})


def _packed_attention(guess: Guess) -> Shape:
    """Without keys, the first input holds the queries, the keys and the values."""
    if 1 in guess.inputs or guess.position:
        return guess.shape if 1 in guess.inputs else None
    heads, width = guess.attrs["num_heads"], guess.source[-1]
    total = heads + 2 * guess.attrs.get("kv_num_heads", heads)
    return guess.with_sizes({-1: width * heads // total if isinstance(width, int) else None})


CORRECTIONS: dict[str, Callable[[Guess], Shape]] = {
    "Split": _split,
    "Squeeze": _squeeze,
    "Slice": _slice,
    "Resize": _resize,
    **dict.fromkeys(("DecoderMaskedMultiHeadAttention", "SparseAttention"), _packed_attention),
    "MelWeightMatrix": lambda guess: None,  # The rule mixes its inputs up.
    **dict.fromkeys(("MaxPool", "AveragePool", "LpPool", "QLinearAveragePool"), _pool),
    **dict.fromkeys(("Attention", "FlexAttention", "MultiHeadAttention"), _attention),
}
