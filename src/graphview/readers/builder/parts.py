"""What a `Builder` records, and how it reads types and arrays."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...ir import UNKNOWN, Dim, GraphKind, OpSpec, Tensor, Type, ValueRole

_TYPE = re.compile(r"\s*([A-Za-z_]\w*)?\s*(?:\[([^\[\]]*)\])?\s*")


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Handle:
    """A value of a graph that is being described."""

    name: str
    type: Type
    role: ValueRole = "activation"
    data: Tensor | None = None

    def __repr__(self) -> str:
        return f"<value {self.name!r}>"


@dataclass(frozen=True, slots=True, eq=False)
class BuilderOperator:
    op: str
    name: str
    inputs: tuple[Handle | None, ...]
    outputs: tuple[Handle, ...]
    scope: tuple[str, ...]
    spec: OpSpec
    attrs: dict[str, Any]
    body: Description | None = None


@dataclass(eq=False)
class Description:
    name: str
    kind: GraphKind
    values: dict[Handle, None] = field(default_factory=dict)
    inputs: list[Handle] = field(default_factory=list)
    outputs: list[Handle] = field(default_factory=list)
    operators: list[BuilderOperator] = field(default_factory=list)
    classes: dict[tuple[str, ...], str] = field(default_factory=dict)
    depth: int = 0
    """How many levels of calls lie below it."""


def parse_type(text: object) -> Type:
    if text is None:
        return UNKNOWN
    match = _TYPE.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f"{text!r} is not a type. Write one like 'float32[batch, 3, ?]'.")
    if match[2] is None:
        return Type(match[1])
    sizes = match[2].split(",") if match[2].strip() else []
    return Type(match[1], tuple(_dimension(size.strip(), match[0]) for size in sizes))


def _dimension(size: str, text: str) -> Dim:
    if not size or size.startswith("-"):
        raise ValueError(f"{text!r} has an empty or negative size. Write ? for an unknown one.")
    if size in ("?", "None"):
        return None
    return int(size) if size.isdecimal() else size


def constant(name: str, data: object, role: ValueRole) -> Handle:
    """Copies the data, as a model never changes."""
    array = np.array(data)
    if array.dtype.kind in "OSU":
        raise TypeError(f"{name!r} needs numbers or an array, not {type(data).__name__}.")
    array.flags.writeable = False
    tensor = Tensor(array.dtype.name, array.shape, lambda: array, in_memory=True)
    return Handle(name, Type(tensor.dtype, tensor.shape), role, tensor)
