"""Adds the boxes for values to a tree of operators, and joins all leaves with wires."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from ..ir import Node, Value
from ..ir.order import Dependencies, closes_loop
from .folding import Folding
from .tree import Group, Leaf, Outline, Part, Wire, number_leaves, part_key, walk


@dataclass(frozen=True)
class Boundary:
    """What a graph's caller contributes to its outline."""

    unlinked: frozenset[Value] = frozenset()
    """Inputs and captures that arrive without a link."""
    carried: tuple[tuple[Value, Value], ...] = ()


def draws_boundary(dependencies: Dependencies) -> bool:
    """Other bodies are wired straight to their frame, but a loop's variables need boxes."""
    return dependencies.graph.kind in ("main", "loop")


def add_tensors(root: Group, dependencies: Dependencies, hidden: set[Value]) -> None:
    """Puts a box for each result after its producer, and for each weight before its reader."""
    shown_already = set(dependencies.graph.outputs) if draws_boundary(dependencies) else set()
    for group in [part for part in walk(root) if isinstance(part, Group)]:
        children: list[Part] = []
        for child in group.children:
            if not isinstance(child, Leaf) or child.node is None or child.kind != "op":
                children.append(child)
                continue
            node = child.node
            weights = [v for v in node.inputs if v and v in hidden and v.role == "weight"]
            children += [
                Leaf(part_key("w", f"{value.id}@{node.id}"), "tensor", value=value)
                for value in dict.fromkeys(weights)
            ]
            children.append(child)
            children += [
                Leaf(part_key("t", value.id), "tensor", value=value)
                for value in node.outputs
                if value not in shown_already
            ]
        group.children = children


def output_leaves(dependencies: Dependencies) -> list[Leaf]:
    if not draws_boundary(dependencies):
        return []
    seen: Counter[Value] = Counter()
    leaves = []
    for value in dependencies.graph.outputs:
        seen[value] += 1
        kind = "o" if seen[value] == 1 else f"o{seen[value]}"
        leaves.append(Leaf(part_key(kind, value.id), "output", value=value))
    return leaves


def wire_up(
    root: Group, dependencies: Dependencies, folding: Folding, boundary: Boundary
) -> Outline:
    return _Wiring(root, dependencies, folding, boundary).outline


class _Wiring:
    def __init__(
        self, root: Group, dependencies: Dependencies, folding: Folding, boundary: Boundary
    ) -> None:
        graph = dependencies.graph
        leaves = number_leaves(root)
        self._hidden = hidden = folding.hidden
        self._aliases = folding.aliases
        self._wires: dict[Value, Wire] = {}
        self._into_tensor: dict[Value, Wire] = {}
        self._control: dict[Node, Wire] = {}
        self._leaf_of = {leaf.node: leaf for leaf in leaves if leaf.node}
        for leaf in leaves:
            self._write(leaf)
        weights: dict[Value, Wire] = {}
        for leaf in leaves:
            value = leaf.value
            if value is None:
                self._read_operands(leaf, dependencies, weights)
                weights = {}
            elif leaf.kind == "input":
                if graph.kind != "main" and value not in boundary.unlinked:
                    _connect(Wire(value.id, value, None), leaf)
            elif leaf.kind == "output":
                _connect(self._wire(value), leaf)
            elif value in hidden:
                weights[value] = _start(leaf, value)
            else:
                _connect(self._into_tensor[value], leaf)
        ends = {(leaf.kind, leaf.value): leaf for leaf in leaves if leaf.value}
        leaving = {
            leaf.value: _start(leaf, leaf.value)
            for (kind, _), leaf in ends.items()
            if kind == "output" and leaf.value
        }
        for output, input_ in boundary.carried:
            # A variable that the body hands back unchanged is no recurrence.
            if output is not input_ and output in leaving:
                _connect(
                    _start(ends["output", output], output, is_back=True), ends["input", input_]
                )
        returned = {
            value: wire
            for value in (graph.outputs if graph.kind != "main" else ())
            if (wire := leaving.get(value) or self._wire(value))
        }
        for wire in returned.values():
            wire.is_returned = True
        self.outline = Outline(graph, root, hidden, returned, folding.aliases, dependencies.order)

    def _write(self, leaf: Leaf) -> None:
        if leaf.value is None and leaf.node is not None:
            for value in leaf.node.outputs:
                self._wires[value] = _start(leaf, value, is_back=closes_loop(leaf.node))
        elif leaf.value and leaf.kind != "output" and leaf.value not in self._hidden:
            wire = _start(leaf, leaf.value)
            if made := self._wires.get(leaf.value):
                wire.is_back, made.is_back = made.is_back, False
                self._into_tensor[leaf.value] = made
            self._wires[leaf.value] = wire

    def _read_operands(
        self, leaf: Leaf, dependencies: Dependencies, weights: dict[Value, Wire]
    ) -> None:
        assert leaf.node is not None
        for read in dependencies.reads[leaf.node]:
            value = self._aliases.get(read, read)
            if value not in self._hidden or value in weights:
                _connect(weights.get(value) or self._wires.get(value) or self._wire(value), leaf)
        for node in leaf.node.control_inputs:
            if node not in self._control and (source := self._leaf_of.get(node)):
                self._control[node] = Wire(f"^{node.id}", None, source, closes_loop(node))
                source.writes.append(self._control[node])
            _connect(self._control.get(node), leaf)

    def _wire(self, value: Value) -> Wire | None:
        value = self._aliases.get(value, value)
        if value in self._hidden:
            return None
        if value not in self._wires:
            self._wires[value] = Wire(value.id, value, None)
        return self._wires[value]


def _start(leaf: Leaf, value: Value, *, is_back: bool = False) -> Wire:
    leaf.writes.append(Wire(value.id, value, leaf, is_back))
    return leaf.writes[-1]


def _connect(wire: Wire | None, reader: Leaf) -> None:
    """A leaf that reads a wire twice is connected once."""
    if wire is not None and not (wire.readers and wire.readers[-1] is reader):
        wire.readers.append(reader)
        reader.reads.append(wire)
