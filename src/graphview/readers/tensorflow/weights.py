"""Which variables and constants count as parameters."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import chain

from ...ir import Type, ValueRole
from .entry import Entry, Proto

VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})
_VARIABLE_READS = frozenset({"ReadVariableOp", "ResourceGather"})
_LEARNABLE = re.compile(r"b?float|complex|q|u?int(2|4|8|16)$")
_OPTIMIZER = re.compile(r"(Resource)?(Sparse)?Apply[A-Z]")


def variable_role(held: Type) -> ValueRole:
    """Wide integers are step counters and seeds."""
    return "weight" if _LEARNABLE.match(held.dtype or "") else "constant"


def constant_role(held: Type) -> ValueRole:
    return variable_role(held) if held.shape and 0 not in held.shape else "constant"


def is_frozen(entry: Entry) -> bool:
    """Only a graph without variables keeps its weights in constants."""
    functions = entry.graph_def.library.function
    nodes = chain(entry.graph_def.node, *(function.node_def for function in functions))
    return not any(node.op in VARIABLES or node.op in _VARIABLE_READS for node in nodes)


def training_state(nodes: Mapping[str, Proto]) -> set[str]:
    """What an optimiser's update reads besides its weight, such as Adam's moments."""
    found = set()
    for node in nodes.values():
        for reference in node.input[1:] if _OPTIMIZER.match(node.op) else ():
            name = reference.partition(":")[0]
            source = nodes.get(name)
            if source and source.op in ("Identity", "ReadVariableOp") and source.input:
                name = source.input[0].partition(":")[0]
            found.add(name)
    return found
