"""After `y[0] = x`, later nodes still read the old name `y`. A control edge shows the write."""

from __future__ import annotations

from ....ir import GraphBuilder, Node, Value
from ..aten import split_target
from .arguments import Reference, decode, flatten
from .types import Json

_VIEWS = """alias detach view slice select narrow diagonal squeeze unsqueeze t transpose permute
    split split_with_sizes chunk unbind as_strided"""
_IS_VIEW = frozenset(_VIEWS.split())


def _is_in_place(op: str) -> bool:
    return op.endswith("_") and not op.endswith("__")


def overwritten(nodes: list[Json]) -> set[str]:
    """The names of the tensors that are written into, directly or through a view."""
    names: set[str] = set()
    for node in reversed(nodes):
        op = split_target(node["target"])[1]
        if node["inputs"] and (_is_in_place(op) or op in _IS_VIEW):
            first = decode(node["inputs"][0]["arg"])
            results = flatten([decode(output) for output in node["outputs"]])
            is_written = any(isinstance(r, Reference) and r.name in names for r in results)
            if isinstance(first, Reference) and (is_written or _is_in_place(op)):
                names.add(first.name)
    return names


class Writes:
    def __init__(self) -> None:
        self._bases: dict[Value, Value] = {}
        self._writers: dict[Value, Node] = {}
        """The last node that wrote into each base."""
        self._seen: dict[Value, Node | None] = {}
        """The last write that each alias is known to follow."""

    def follow(self, node: Node) -> None:
        """Takes each node in the order of execution."""
        inputs = [value for value in node.inputs if value]
        writers = [
            writer
            for value in inputs
            if (writer := self._writers.get(self._bases.get(value, value)))
            and self._seen.get(value) is not writer
        ]
        if writers:
            GraphBuilder.run_after(node, dict.fromkeys(writers))
        is_in_place = _is_in_place(node.op)
        if inputs and node.domain == "aten" and (is_in_place or node.op in _IS_VIEW):
            base = self._bases.get(inputs[0], inputs[0])
            if is_in_place:
                self._writers[base] = node
            for value in node.outputs:
                self._bases[value], self._seen[value] = base, self._writers.get(base)
