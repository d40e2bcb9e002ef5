"""An HLO module in the one form that both text and protos are read into."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from ...ir import Dim, Tensor, Type


class MalformedError(Exception):
    """What is wrong with a module, as a clause of the reader's message."""


@dataclass(frozen=True, slots=True)
class HloShape:
    element: str
    """A NumPy-style name, or `tuple`, `token` or `opaque`."""
    dims: tuple[Dim, ...] = ()
    minor_to_major: tuple[int, ...] = ()
    members: tuple[HloShape, ...] = ()

    @property
    def type(self) -> Type:
        if self.element in ("tuple", "token", "opaque"):
            return Type(container=str(self))
        return Type(self.element, self.dims)

    def __str__(self) -> str:
        if self.element == "tuple":
            return f"({', '.join(map(str, self.members))})"
        sizes = ",".join("?" if dim is None else str(dim) for dim in self.dims)
        return f"{self.element}[{sizes}]" if sizes else self.element


@dataclass(frozen=True, slots=True)
class InstructionOrigin:
    """The framework's operation that an instruction was made from."""

    op_type: str = ""
    op_name: str = ""
    file: str = ""
    line: int = 0
    function: str = ""


@dataclass(slots=True, eq=False)
class Instruction:
    name: str
    opcode: str
    shape: HloShape
    operands: list[Instruction] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    """Named and spelt as HLO text prints them."""
    called: dict[str, Computation] = field(default_factory=dict)
    """By role."""
    after: list[Instruction] = field(default_factory=list)
    literal: Tensor | None = None
    origin: InstructionOrigin = InstructionOrigin()


@dataclass(slots=True, eq=False)
class Computation:
    """Its instructions come after their operands."""

    name: str
    instructions: list[Instruction]
    root: Instruction


@dataclass(slots=True)
class Module:
    """Its computations come after those that they call."""

    name: str
    computations: list[Computation]
    entry: Computation


_FAMILIES = {"s": "int", "u": "uint", "f": "float", "bf": "bfloat", "c": "complex"}


def element_name(hlo_name: str) -> str:
    """`float32` for `f32`, and `float8_e4m3fn` for `f8e4m3fn`."""
    stem, _, variant = hlo_name.partition("e")
    family = stem.rstrip("0123456789")
    if family not in _FAMILIES or family == stem:
        return "bool" if hlo_name == "pred" else hlo_name
    return _FAMILIES[family] + stem[len(family) :] + (f"_e{variant}" if variant else "")


def backend_config(text: str) -> str:
    """Text and protos order the keys of the same JSON differently."""
    try:
        return json.dumps(json.loads(text), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return text


def branch_roles(count: int, selector: HloShape) -> list[str]:
    if selector.element == "bool" and count == 2:
        return ["true", "false"]
    return [f"branch {index}" for index in range(count)]
