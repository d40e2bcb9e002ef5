"""Builds the settings of products, convolutions, pools and attention for any format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from ...ir import Meaning, Shape
from ...ir.settings import (
    Attention,
    Contraction,
    Convolution,
    Factor,
    ImageAxes,
    Integers,
    Pool,
    Reduction,
    Settings,
    Transposition,
)
from .arguments import Arguments, all_from_front, divided, rank_of, size_of, times


def contraction(
    a: Arguments,
    left: Factor,
    right: Factor,
    bias: int | None = None,
    activation: Meaning | None = None,
) -> Contraction:
    """Counts the factors' axes from the front, and reads the features off their shapes."""
    shapes = a.shape(left.input), a.shape(right.input)
    return _contraction(left, right, *shapes, bias, activation)


@lru_cache(maxsize=1024)
def _contraction(
    left: Factor,
    right: Factor,
    left_shape: Shape,
    shape: Shape,
    bias: int | None,
    activation: Meaning | None,
) -> Contraction:
    left, right = (
        Factor(index, *(all_from_front(axes, rank_of(own)) for axes in (contracted, batch)))
        for (index, contracted, batch), own in ((left, left_shape), (right, shape))
    )
    own = None
    if shape is not None and right.contracted is not None and right.batch is not None:
        own = [axis for axis in range(len(shape)) if axis not in right.contracted + right.batch]
    # A size of 1 may be broadcast. Otherwise they differ only in a failure, where the weight tells.
    given, taken = size_of(left_shape, left.contracted), size_of(shape, right.contracted)
    depth = taken if taken and taken > 1 else given or taken or None
    return Contraction(left, right, depth, size_of(shape, own), bias, activation)


def matrix_product(
    a: Arguments,
    left: int = 0,
    right: int = 1,
    *,
    transposed: tuple[object, object] = (False, False),
    bias: int | None = None,
    activation: Meaning | None = None,
) -> Contraction:
    """A product as NumPy's `matmul` does it, with either side's last two axes exchanged."""
    if None in transposed:
        raise LookupError("whether a side is transposed is only known at run time")
    ranks = [a.rank(left), a.rank(right)]
    known = [rank for rank in ranks if rank is not None]
    shared = max(min(known) - 2, 0) if len(known) == 2 or min(known, default=3) <= 2 else None
    batch = None if shared is None else tuple(range(-2 - shared, -2))
    first = -2 if transposed[0] and ranks[0] != 1 else -1
    second = -1 if transposed[1] or ranks[1] == 1 else -2
    found = contraction(
        a, Factor(left, (first,), batch), Factor(right, (second,), batch), bias, activation
    )
    if ranks[1] is None and rank_of(a.result) == ranks[0] != 1:
        return replace(found, out_features=size_of(a.result, [-1]))
    return found


def flattening_product(
    a: Arguments, left: int, right: int, bias: int | None, activation: Meaning | None = None
) -> Contraction:
    """A dense layer with a weight of [out, in], which flattens its input's last axes to fit."""
    shape, depth = a.shape(left), a.size(right, -1)
    tails = (tuple(range(-count, 0)) for count in range(1, len(shape or ()) + 1))
    summed = next((axes for axes in tails if depth and size_of(shape, axes) == depth), None)
    return contraction(a, Factor(left, summed), Factor(right, (-1,)), bias, activation)


def einsum(
    a: Arguments, equation: str, bias: int | None = None, activation: Meaning | None = None
) -> Settings | None:
    """The equation applied to the first inputs. None for over two, whose order is left open."""
    given, arrow, result = equation.replace(" ", "").replace("...", ".").partition("->")
    terms = given.split(",")
    if not arrow:
        once = sorted(x for x in given if x.isalpha() and given.count(x) == 1)
        result = "." * ("." in given) + "".join(once)
    if len(terms) > 2 or any(len(set(term)) < len(term) for term in terms):
        return None
    if len(terms) == 1:
        if summed := [x for x in given if x not in result]:
            return Reduction(_axes_of(summed, given, a.rank()))
        return Transposition(_axes_of(result, given, a.rank()))
    summed = [x for x in dict.fromkeys(given) if x not in result + ","]
    if not all(x in term for x in summed for term in terms):
        return None
    shared = [x for x in terms[0] if x in terms[1] and x in result]
    left, right = (
        Factor(at, _axes_of(summed, term, a.rank(at)), _axes_of(shared, term, a.rank(at)))
        for at, term in enumerate(terms)
    )
    return contraction(a, left, right, bias, activation)


def _axes_of(letters: Sequence[str], term: str, rank: int | None) -> Integers | None:
    """Where the letters stand in an einsum term, in which a dot is the ellipsis."""
    axes: list[int] = []
    for letter in letters:
        at = term.index(letter)
        if letter != ".":
            axes.append(at - len(term) if "." in term[:at] else at)
        elif rank is None:
            return None
        else:
            axes += range(at, at + rank - len(term) + 1)
    return all_from_front(axes, rank)


def image_axes(rank: int | None, spatial: int | None, *, is_last: bool) -> ImageAxes:
    """The axes of an image with channels first or last. It has a batch unless `rank` denies it."""
    if spatial is None and rank is not None:
        spatial = rank - 2
    if spatial is None:
        return ImageAxes(-1 if is_last else 1, None)
    rank = rank or spatial + 2
    first = rank - spatial - 1
    if is_last:
        return ImageAxes(rank - 1, tuple(range(first, rank - 1)))
    return ImageAxes(first, tuple(range(first + 1, rank)))


def for_each_axis(sizes: Integers | None, count: int | None) -> Integers | None:
    """Spells out a single size that stands for all spatial axes. None if they do not fit."""
    if sizes is not None and len(sizes) == 1:
        return None if count is None else sizes * count
    return sizes if sizes is None or count in (None, len(sizes)) else None


def convolution(
    a: Arguments,
    image: int,
    weight: int | None,
    order: str,
    *,
    is_last: bool,
    stride: Integers | None,
    dilation: Integers | None,
    groups: int | None = None,
    kernel: Integers | None = None,
    is_transposed: bool = False,
    is_depthwise: bool = False,
    bias: int | None = None,
    activation: Meaning | None = None,
) -> Convolution:
    """`order` spells the weight's axes: `i` for channels in, `o` for out, `*` for the kernel.

    `is_last` says where the image has its channels. `groups` follows from the shapes if None.
    """
    stored_kernel, inner, outer = _weight_sizes(a.shape(weight), order)
    rank = a.rank(image) or rank_of(a.result)
    weight_rank = a.rank(weight)
    count = weight_rank - 2 if weight_rank else len(kernel) if kernel else rank and rank - 2
    axes = image_axes(rank, count, is_last=is_last)
    entering, leaving = a.size(image, axes.channels), size_of(a.result, [axes.channels])
    if is_depthwise:
        entering, leaving = entering or inner, leaving or times(inner, outer)
        groups = entering
    elif is_transposed:
        groups = groups or divided(leaving, outer)
        entering, leaving = inner or entering, times(outer, groups) or leaving
    else:
        groups = groups or divided(entering, inner)
        entering, leaving = times(inner, groups) or entering, outer or leaving
    sizes = (for_each_axis(each, count) for each in (kernel or stored_kernel, stride, dilation))
    kernel, stride, dilation = sizes
    return Convolution(
        *(image, weight, kernel, stride, dilation, groups, entering, leaving, axes, axes),
        is_transposed=is_transposed,
        bias=bias,
        activation=activation,
    )


def _weight_sizes(shape: Shape, order: str) -> tuple[Integers | None, int | None, int | None]:
    if shape is None or len(shape) < len(order):
        return None, None, None
    letters = order.replace("*", "*" * (len(shape) - len(order) + 1))
    sizes = [size for size, letter in zip(shape, letters, strict=True) if letter == "*"]
    kernel = tuple(size for size in sizes if isinstance(size, int))
    inner, outer = (size_of(shape, [letters.index(x)]) if x in order else None for x in "io")
    return kernel if len(kernel) == len(sizes) else None, inner, outer


def windowed_pool(
    a: Arguments,
    kernel: Integers | None,
    stride: Integers | None,
    *,
    is_last: bool,
    spatial: int | None = None,
    activation: Meaning | None = None,
) -> Pool:
    """`spatial` counts the pooled axes, where one size may stand for all of them."""
    count = spatial or (len(kernel) if kernel else None)
    axes = image_axes(a.rank(), count, is_last=is_last)
    kernel, stride = for_each_axis(kernel, count), for_each_axis(stride, count)
    return Pool(kernel, stride, axes, activation=activation)


def global_pool(a: Arguments, *, is_last: bool, spatial: int | None = None) -> Pool:
    return Pool(None, None, image_axes(a.rank(), spatial, is_last=is_last), is_global=True)


def default_scale(head_size: int | None) -> float | None:
    return head_size**-0.5 if head_size else None


def attention_of_heads(a: Arguments, query: int, key: int, value: int) -> Attention:
    """Attention on tensors of [..., heads, positions, head size], with no mask."""
    rank, size = a.rank(key), a.size(query, -1)
    # With fewer than four axes, the one before the positions may as well be a batch.
    heads, shared = (a.size(at, -3) if (a.rank(at) or 0) > 3 else None for at in (query, key))
    sequence = rank - 2 if rank else -2
    return Attention(
        query, key, value, sequence, heads, shared, size, a.size(value, -1), default_scale(size)
    )
