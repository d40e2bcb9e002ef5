"""What the IL and its DOT form both say, before it becomes the IR."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...ir import UNKNOWN, Type


class DumpError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass(eq=False)
class Variable:
    name: str
    type: Type = UNKNOWN


@dataclass(eq=False)
class Constant:
    type: Type
    text: str = ""
    """Its elements, which nncase prints only when there are at most eight."""


@dataclass(eq=False)
class Statement:
    """A call, or else the op `tuple`, `marker` or `if`."""

    name: str
    op: str
    operands: list[Operand]
    type: Type
    line: int
    properties: dict[str, str] = field(default_factory=dict)
    ports: tuple[str, ...] = ()
    """The operands' names, where the dump gives them."""
    callee: Function | None = None
    branches: dict[str, Statement | None] = field(default_factory=dict)
    """By role, the result of each branch of an `if`."""
    printed_in: Branch | None = None


Operand = Variable | Constant | Statement | None
Branch = tuple[Statement, str]


@dataclass(eq=False)
class Function:
    name: str
    kind: str
    """`fn`, `fusion` or `prim_wrapper`, or empty if the dump does not say."""
    target: str = ""
    parameters: list[Variable] = field(default_factory=list)
    result: Type = UNKNOWN
    statements: list[Statement] = field(default_factory=list)
    """With those of all branches. Each follows what it reads, and an `if` its branches."""
    script: list[str] = field(default_factory=list)
    """The lines of a wrapped primitive function."""
    depth: int = 0
    """The levels of bodies below it."""
