"""The sizes that products, convolutions, pools, norms and recurrent layers refuse."""

from __future__ import annotations

import math

from ...ir.settings import Contraction, Convolution, Factor, Normalization, Pool, Recurrence
from .attempt import Attempt, Explanation, Sizes, axes, by, counted

_GATES = {"lstm": 4, "gru": 3, "rnn": 1}
_TOO_SMALL = r"too small|greater than actual input|negative|zero or|must be positive|larger than"
"""Settings do not hold the padding, so only the framework knows that a window does not fit."""
_OF_RANK = r"ndim|rank|\dD\b|dimensional|num_dims"


def of_product(a: Attempt, found: Contraction) -> Explanation | None:
    left, right = a.sizes(found.left.input), a.sizes(found.right.input)
    if left is None or right is None:
        return None
    given, taken = _summed(left, found.left), _summed(right, found.right)
    if given is None or taken is None:
        return None
    if given == taken:
        return _of_batches(a, found, left, right)
    if a.is_weight(found.right.input) and not a.is_weight(found.left.input):
        return _of_features(a, found.left.input, math.prod(taken), math.prod(given))
    fits_turned = len(right) > 1 and given == right[-1:] != taken
    return Explanation(
        f"{a.subject} cannot multiply {by(left)} by {by(right)}.",
        f"The sizes that it sums over must be equal, and they are {by(given)} and {by(taken)}."
        + " They would be if the second were transposed." * fits_turned,
    )


def _summed(sizes: Sizes, side: Factor) -> Sizes | None:
    return tuple(sizes[axis] for axis in side.contracted) if side.contracted else None


def _of_batches(a: Attempt, found: Contraction, left: Sizes, right: Sizes) -> Explanation | None:
    for one, other in zip(found.left.batch or (), found.right.batch or (), strict=False):
        if left[one] != right[other] and 1 not in (left[one], right[other]):
            return Explanation(
                f"{a.subject} cannot multiply {by(left)} by {by(right)}.",
                f"They hold different numbers of matrices: {left[one]} and {right[other]}.",
            )
    return None


def _of_features(a: Attempt, index: int, expected: int, got: int) -> Explanation | None:
    sizes = a.sizes(index) or ()
    if expected == got:
        return None
    has = f"Its input has {got}{a.flattening(index) or a.origin(index)}."
    if len(sizes) > 2 and math.prod(sizes[1:]) == expected:
        has = (
            f"Its input is {by(sizes)}, of which it reads only the last axis. "
            f"Flattened, {by(sizes[1:])} would be {expected}."
        )
    elif len(sizes) > 2:
        has = f"Its input is {by(sizes)}{a.origin(index)}, of which it reads the last axis."
    if len(sizes) > 1 and sizes[:-1].count(expected) == 1 and math.prod(sizes[1:]) != expected:
        has += f" Axis {sizes.index(expected)} of {by(sizes)} has {expected}."
    return Explanation(
        f"{a.subject} expects {counted(expected, 'feature')} and got {got}.",
        f"Its weight takes {counted(expected, 'feature')}. {has}",
    )


def of_convolution(a: Attempt, found: Convolution) -> Explanation | None:
    sizes, layout = a.sizes(found.input), found.input_axes
    if sizes is None or layout is None or found.kernel is None:
        return None
    spatial, expected = len(found.kernel), found.in_channels
    if not spatial + 1 <= len(sizes) <= spatial + 2:
        return _of_rank(a, sizes, spatial)
    if len(sizes) == spatial + 1 and a.mentions(_OF_RANK):  # Some frameworks need no batch.
        return _of_rank(a, sizes, spatial)
    got = sizes[layout.channels]
    if not expected or got == expected:
        return _of_window(a, found.input, found.kernel, layout.spatial)
    is_first = layout.channels % len(sizes) < len(sizes) - 1
    other = sizes[-1] if is_first else sizes[-spatial - 1]
    hint = ""
    if other == expected:
        here, there = ("last", "before") if is_first else ("first", "after")
        hint = f" The input seems to have its channels {here}. Move them {there} the other sizes."
    elif len(sizes) == spatial + 1:
        hint = (
            f" With {axes(len(sizes))}, it is read as one example. "
            "If its first axis is the batch, it lacks an axis for the channels."
        )
    return Explanation(
        f"{a.subject} expects {counted(expected, 'channel')} and got {got}.",
        f"Its input is {by(sizes)}{a.origin(found.input)}, and it reads the channels from axis "
        f"{layout.channels % len(sizes)}.{hint}",
    )


def of_pool(a: Attempt, found: Pool) -> Explanation | None:
    sizes = a.sizes(0)
    if sizes is None or found.kernel is None or found.axes is None:
        return None
    if len(sizes) != len(found.kernel) + 2 and a.mentions(_OF_RANK):
        return _of_rank(a, sizes, len(found.kernel))
    return _of_window(a, 0, found.kernel, found.axes.spatial)


def _of_rank(a: Attempt, sizes: Sizes, spatial: int) -> Explanation:
    lacking = " The batch axis or the channel axis is missing." * (len(sizes) == spatial + 1)
    return Explanation(
        f"{a.subject} expects {axes(spatial + 2)} and got {len(sizes)}.",
        f"It takes a batch, channels and {counted(spatial, 'spatial size')}. "
        f"Its input is {by(sizes)}.{lacking}",
    )


def _of_window(a: Attempt, index: int, kernel: Sizes, spatial: Sizes | None) -> Explanation | None:
    sizes = a.sizes(index)
    if sizes is None or spatial is None or not a.mentions(_TOO_SMALL):
        return None
    image = tuple(sizes[axis] for axis in spatial)
    if all(size >= window for size, window in zip(image, kernel, strict=True)):
        return None
    return Explanation(
        f"{a.subject} has a window of {by(kernel)}, and its input is only {by(image)}.",
        f"Its input is {by(sizes)}. Use a larger input, padding, or fewer layers that shrink it.",
    )


def of_normalization(a: Attempt, found: Normalization) -> Explanation | None:
    sizes, scale = a.sizes(0), a.sizes(found.bias if found.scale is None else found.scale)
    if sizes is None or scale is None or not found.axes:
        return None
    got = tuple(sizes[axis] for axis in found.axes)
    if math.prod(got) == math.prod(scale):
        return None
    has = f"Its input is {by(sizes)}{a.origin(0)}"
    if a.node.spec.meaning in ("layer_norm", "rms_norm"):
        return Explanation(f"{a.subject} normalises over {by(scale)} and got {by(got)}.", f"{has}.")
    return Explanation(
        f"{a.subject} expects {counted(math.prod(scale), 'channel')} and got {by(got)}.",
        f"{has}, and it reads the channels from axis {found.axes[0]}.",
    )


def of_recurrence(a: Attempt, found: Recurrence) -> Explanation | None:
    sizes, gates = a.sizes(found.input), _GATES.get(str(a.node.spec.meaning))
    if sizes and len(sizes) != 3 and not found.is_cell and a.mentions(_OF_RANK):
        return Explanation(
            f"{a.subject} expects 3 axes and got {len(sizes)}.",
            "It takes a batch of sequences of features. "
            f"Its input is {by(sizes)}{a.origin(found.input)}.",
        )
    matrix = a.sizes(found.matrices[0]) if found.matrices else None
    if not (sizes and matrix and gates and found.hidden_size):
        return None
    # Formats store the matrix either way round, and its other side holds the gates.
    sides = list(matrix[-2:])
    if len(sides) != 2 or gates * found.hidden_size not in sides:
        return None
    sides.remove(gates * found.hidden_size)
    return _of_features(a, found.input, sides[0], sizes[found.feature_axis])
