"""The shapes of common operators, for graphs that record none. Anything else stays unknown."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from .entry import Proto
from .tensors import attribute

Dims = Sequence[Any]


class ShapeOperands(NamedTuple):
    """A rule may assume that all it reads is known: `infer_shape` catches what is not."""

    node: Proto
    shapes: Sequence[Any]
    constant: Callable[[int], Any]
    """A small constant input, as a number or a list."""


def infer_shape(operands: ShapeOperands) -> tuple[int | None, ...] | None:
    """The shape of the first output, or of every output for `SAME_FOR_ALL_OUTPUTS`."""
    rule = _RULES.get(operands.node.op)
    try:
        dims = tuple(rule(operands)) if rule else None
    except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError):
        return None
    is_valid = dims and all(d is None or (isinstance(d, int) and d >= 0) for d in dims)
    return dims if is_valid or dims == () else None


def common(shapes: Sequence[Any]) -> Any:
    """What holds whichever of the shapes turns up."""
    if not shapes or None in shapes or len(set(map(len, shapes))) > 1:
        return None
    return tuple(dims[0] if len(set(dims)) == 1 else None for dims in zip(*shapes, strict=True))


def _broadcast(*shapes: Dims) -> Dims:
    result = []
    for dims in zip_longest(*map(reversed, shapes), fillvalue=1):
        (size,) = set(dims) - {1, None} or {None if None in dims else 1}
        result.append(size)
    return result[::-1]


def _matmul(o: ShapeOperands) -> Dims:
    a, b = o.shapes
    flip_a = attribute(o.node, "transpose_a") or attribute(o.node, "adj_x")
    flip_b = attribute(o.node, "transpose_b") or attribute(o.node, "adj_y")
    return [*_broadcast(a[:-2], b[:-2]), a[-1 if flip_a else -2], b[-2 if flip_b else -1]]


def _window(o: ShapeOperands) -> Dims:
    dims, node = list(o.shapes[0]), o.node
    channel = 1 if attribute(node, "data_format", "NHWC").startswith("NC") else len(dims) - 1
    strides, padding = attribute(node, "strides"), attribute(node, "padding")
    if len(strides) != len(dims):
        raise ValueError
    sizes = attribute(node, "ksize")
    if sizes is None:
        *sizes, depth, filters = o.shapes[1]
        dims[channel] = depth * filters if node.op.startswith("Depthwise") else filters
        sizes.insert(0, 1)
        sizes.insert(channel, 1)
    dilations = attribute(node, "dilations") or [1] * len(dims)
    for axis, size in enumerate(dims):
        if size is not None:
            lost = {"SAME": 0, "VALID": (sizes[axis] - 1) * dilations[axis]}[padding]
            dims[axis] = -((lost - size) // strides[axis])
    return dims


def _reshape(o: ShapeOperands) -> Dims:
    dims, source = o.constant(1), o.shapes[0]
    if -1 not in dims or source is None or None in source:
        return [None if dim == -1 else dim for dim in dims]
    return [math.prod(source) // -math.prod(dims) if dim == -1 else dim for dim in dims]


def _reduce(o: ShapeOperands) -> Dims:
    dims, given = o.shapes[0], o.constant(1)
    axes = {axis % len(dims) for axis in (given if isinstance(given, list) else [given])}
    keep = attribute(o.node, "keep_dims")
    return [1 if axis in axes else dim for axis, dim in enumerate(dims) if keep or axis not in axes]


def _concat(o: ShapeOperands) -> Dims:
    *shapes, _ = o.shapes
    axis = o.constant(-1) % len(shapes[0])
    return [
        (None if None in dims else sum(dims)) if at == axis else next(filter(None, dims), dims[0])
        for at, dims in enumerate(zip(*shapes, strict=True))
    ]


def _inserted(dims: Dims, axis: int, size: int) -> Dims:
    axis %= len(dims) + 1
    return [*dims[:axis], size, *dims[axis:]]


def _squeeze(o: ShapeOperands) -> Dims:
    dims = o.shapes[0]
    axes = {axis % len(dims) for axis in attribute(o.node, "squeeze_dims", ())}
    if not axes and None in dims:
        raise ValueError
    return [dim for axis, dim in enumerate(dims) if (axis not in axes if axes else dim != 1)]


def _split(o: ShapeOperands) -> Dims:
    dims, axis = list(o.shapes[1]), o.constant(0)
    dims[axis] = dims[axis] and dims[axis] // attribute(o.node, "num_split")
    return dims


def _pad(o: ShapeOperands) -> Dims:
    pairs = zip(o.shapes[0], o.constant(1), strict=True)
    return [None if dim is None else dim + sum(added) for dim, added in pairs]


def _gather(o: ShapeOperands) -> Dims:
    dims, indices = o.shapes[:2]
    axis = o.constant(2) % len(dims) if o.node.op == "GatherV2" else 0
    if attribute(o.node, "batch_dims"):
        raise ValueError
    return [*dims[:axis], *indices, *dims[axis + 1 :]]


SAME_FOR_ALL_OUTPUTS = frozenset({"Switch", "RefSwitch", "Split"})
_GROUPS: dict[str, Callable[[ShapeOperands], Dims]] = {
    "Identity ReadVariableOp StopGradient Snapshot Cast Relu Relu6 LeakyRelu Elu Selu Sigmoid Tanh "
    "Softplus Softsign Softmax LogSoftmax Neg Abs Exp Log Sqrt Rsqrt Square Reciprocal Erf Erfc "
    "Floor Ceil Round Sign Sin Cos LogicalNot ZerosLike OnesLike BiasAdd AddN ClipByValue LRN "
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 Enter Exit Switch RefEnter RefExit RefSwitch "
    "NextIteration LoopCond AssignAdd AssignSub": lambda o: o.shapes[0],
    "Add AddV2 Sub Mul Div RealDiv FloorDiv FloorMod Pow Maximum Minimum SquaredDifference Less "
    "LessEqual Greater GreaterEqual LogicalAnd LogicalOr SelectV2": lambda o: _broadcast(*o.shapes),
    "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3": _matmul,
    "Conv2D Conv3D DepthwiseConv2dNative MaxPool AvgPool MaxPool3D AvgPool3D": _window,
    "Sum Mean Max Min Prod All Any ArgMax ArgMin": _reduce,
    "Fill RandomUniform RandomStandardNormal TruncatedNormal": lambda o: o.constant(0),
    "Pad PadV2 MirrorPad": _pad,
    "Gather GatherV2 ResourceGather": _gather,
    "Size Rank": lambda o: (),
    "Assign": lambda o: o.shapes[1],
    "Merge": lambda o: common(o.shapes),
    "Reshape": _reshape,
    "ConcatV2": _concat,
    "Squeeze": _squeeze,
    "Split": _split,
    "Shape": lambda o: [None if o.shapes[0] is None else len(o.shapes[0])],
    "Transpose": lambda o: [o.shapes[0][axis] for axis in o.constant(1)],
    "ExpandDims": lambda o: _inserted(o.shapes[0], o.constant(1), 1),
    "Pack": lambda o: _inserted(o.shapes[0], attribute(o.node, "axis", 0), len(o.shapes)),
}
_RULES = {op: rule for ops, rule in _GROUPS.items() for op in ops.split()}
