"""The functions that a node calls, and how its ports meet theirs."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import NamedTuple

from ...ir import Binding, GraphKind
from .entry import Proto

_CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall", "TPUPartitionedCall"})
_LEADING_ROLES = ("then_branch", "cond")


class Use(NamedTuple):
    role: str
    function: str
    kind: GraphKind
    first_argument: int | None
    """The node's input that is the function's first. None if the wiring is not known."""
    returns: bool

    def binding(self, inputs: int, outputs: int) -> Binding:
        """For a function of so many inputs, and a node of so many outputs."""
        first = self.first_argument
        return Binding(
            tuple(None if first is None else first + index for index in range(inputs)),
            tuple(index if self.returns else None for index in range(outputs)),
            tuple((i, i) for i in range(inputs) if self.kind == "loop" and self.returns),
        )


def uses(node: Proto, library: Container[str]) -> list[Use]:
    if node.op in library:
        return [Use("f", node.op, "function", 0, True)]
    named = []
    for key, value in node.attr.items():
        kind = value.WhichOneof("value")
        if kind == "func":
            named.append((key, value.func.name))
        elif kind == "list":
            named += [(f"{key}[{i}]", item.name) for i, item in enumerate(value.list.func)]
    named.sort(key=lambda pair: (pair[0] not in _LEADING_ROLES, pair[0].partition("[")[0]))
    named = [(role, name) for role, name in named if name and not role.startswith("_")]
    op = node.op.removeprefix("Stateless").removeprefix("Xla")
    if op == "While":
        return [Use(role, name, "loop", 0, role == "body") for role, name in named]
    if op in ("If", "Case"):
        return [Use(role, name, "branch", 1, True) for role, name in named]
    is_call = op in _CALLS
    return [Use(role, name, "function", 0 if is_call else None, is_call) for role, name in named]


def readable_name(function: str) -> str:
    """Without what tracing adds: `dense` for `__inference_dense_38`."""
    return re.sub(r"^__inference_|_\d+$", "", function) or function


def call_title(called: list[Use]) -> str | None:
    is_call = len(called) == 1 and called[0].kind == "function" and called[0].returns
    return readable_name(called[0].function) if is_call else None
