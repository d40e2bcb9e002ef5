"""Which variables and constants count as parameters."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...ir import Type, ValueRole
from .entry import Proto

VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})
_LEARNABLE = re.compile(r"b?float|complex|q|u?int(2|4|8|16)$")
_OPTIMIZER = re.compile(r"(Resource)?(Sparse)?Apply[A-Z]")


def variable_role(held: Type) -> ValueRole:
    """Wide integers are step counters and seeds."""
    return "weight" if _LEARNABLE.match(held.dtype or "") else "constant"


def constant_role(held: Type) -> ValueRole:
    return variable_role(held) if held.shape and 0 not in held.shape else "constant"


def training_state(nodes: Mapping[str, Proto]) -> set[str]:
    """Nodes that look like weights but are an optimiser's state, or a variable's first value."""
    found = set()
    for node in nodes.values():
        if node.op in ("Assign", "AssignVariableOp") or _OPTIMIZER.match(node.op):
            for reference in node.input[1:]:
                source = nodes.get(reference.partition(":")[0])
                if source and source.op in ("Identity", "ReadVariableOp") and source.input:
                    source = nodes.get(source.input[0].partition(":")[0])
                if source and (source.op == "Const" or not node.op.startswith("Assign")):
                    found.add(source.name)
    return found
