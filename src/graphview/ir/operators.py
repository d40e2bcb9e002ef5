"""What a reader says about an operator type, so that no later stage learns a format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Category = Literal[
    "linear",
    "conv",
    "attention",
    "recurrent",
    "embedding",
    "activation",
    "norm",
    "pool",
    "reduce",
    "math",
    "layout",
    "quantize",
    "control",
    "constant",
    "other",
]

# The few operators that recognising a pattern needs, under one spelling for every format.
Meaning = Literal[
    "add",
    "sub",
    "mul",
    "neg",
    "div",
    "pow",
    "sqrt",
    "rsqrt",
    "reciprocal",
    "exp",
    "erf",
    "tanh",
    "sigmoid",
    "relu",
    "gelu",
    "softmax",
    "mean",
    "sum",
    "max",
    "matmul",
    "conv",
    "gather",
    "concat",
    "reshape",
    "transpose",
    "broadcast",
    "cast",
    "identity",
    "layer_norm",
    "batch_norm",
    "attention",
    "quantize",
    "dequantize",
    "shape",  # Reads its input's shape, and none of its elements.
    "random",  # Differs from run to run, so it is never a constant.
    "next_iteration",  # Its output is a real back edge.
]


@dataclass(frozen=True, slots=True)
class OpSpec:
    """Shared by every node of one operator type."""

    category: Category = "other"
    meaning: Meaning | None = None
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()
    commutative: bool = False
    """Whether the order of the arguments is irrelevant, so the picture need not name ports."""
    doc: Callable[[], str] | None = None
    """Returns the operator's documentation, in Markdown."""
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The values of the attributes that a node leaves out."""


def port_names(names: tuple[str, ...], count: int) -> list[str]:
    """Names `count` ports. Extra ones share the last name, as variadic arguments do."""
    if count <= len(names):
        return list(names[:count])
    if not names:
        return [str(index) for index in range(count)]
    return [*names[:-1], *(f"{names[-1]}[{index}]" for index in range(count - len(names) + 1))]


UNKNOWN_OP = OpSpec()
