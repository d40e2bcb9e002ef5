"""The output shapes of common `keras.ops` functions, and of their TensorFlow kin in Keras 2."""

from __future__ import annotations

import re
from typing import Any

from .rules import Config, Dims, axes_of, broadcast, derive, reshaped

_ELEMENTWISE = re.compile(
    "add|subtract|multiply|divide|truedivide|truediv|maximum|minimum|power|pow|negative|abs"
    "|absolute|exp|log|sqrt|rsqrt|square|tanh|sigmoid|relu|relu6|gelu|silu|softmax|logsoftmax"
    "|softplus|leakyrelu|elu|erf|sin|cos|clip|cast|where|stopgradient|equal|greater|less"
)
_REDUCTIONS = frozenset(["mean", "sum", "max", "min", "amax", "amin", "prod", "std", "var"])


def operation_name(op: str, config: Config) -> str:
    """`reduce_mean` in Keras 2 and `Mean` in Keras 3 are both `mean`."""
    name = str(config.get("function", op)) if op == "TFOpLambda" else op
    return name.rpartition(".")[2].removeprefix("reduce_").replace("_", "").lower()


def derive_operation(name: str, c: Config, xs: list[Dims], constants: list[Any]) -> list[Dims]:
    """`constants` are the arguments that hold no tensor."""
    x = xs[0]
    if _ELEMENTWISE.fullmatch(name):
        if any(isinstance(constant, list | tuple | dict) for constant in constants):
            raise LookupError("an array operand may broadcast")
        return [broadcast(xs)]
    if name in _REDUCTIONS:
        axes = range(len(x)) if c["axis"] is None else axes_of(c["axis"], len(x))
        kept = [i for i in range(len(x)) if i not in axes or c.get("keepdims")]
        return [tuple(1 if i in axes else x[i] for i in kept)]
    match name:
        case "concatenate" | "concat":
            return derive("Concatenate", c, xs)[0]
        case "reshape":
            return [reshaped(x, c["newshape"])]
        case "transpose":
            return [x[::-1] if c["axes"] is None else tuple(x[axis] for axis in c["axes"])]
        case "expanddims" | "stack":
            (axis,) = axes_of(c["axis"], len(x) + 1)
            return [(*x[:axis], len(xs), *x[axis:])]
        case "squeeze":
            return [tuple(d for i, d in enumerate(x) if i not in axes_of(c["axis"], len(x)))]
        case "matmul" if len(x) > 1 and not (c.get("transpose_a") or c.get("transpose_b")):
            return [(*broadcast([x[:-2], xs[1][:-2]]), x[-2], xs[1][-2:][1])]
        case "split":
            (axis,), count = axes_of(c["axis"], len(x)), c["indices_or_sections"]
            if 0 < count <= 1000:
                return [(*x[:axis], x[axis] and x[axis] // count, *x[axis + 1 :])] * count
        case "getitem" if len(xs) == 1:
            return [_indexed(x, constants[0])]
    raise LookupError(name)


def _indexed(x: Dims, key: Any) -> Dims:
    keys = list(key) if isinstance(key, list | tuple) else [key]
    if ... in keys:
        at, rest = keys.index(...), len(x) - len(keys) + keys.count(None) + 1
        keys[at : at + 1] = [slice(None)] * rest
    left, dims = list(x), list[Any]()
    for item in keys:
        size = 1 if item is None else left.pop(0)
        if item is None or isinstance(item, slice):
            dims.append(size and len(range(size)[item or slice(None)]))
        elif not isinstance(item, int):
            raise LookupError("an index array")
    return (*dims, *left)
