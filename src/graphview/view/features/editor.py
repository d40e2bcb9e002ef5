"""`view.edit`: turns names into nodes and values, and shows each edited version."""

from __future__ import annotations

from typing import Any

from ...editing.errors import EditError
from ...ir import Node, Value
from ...scene.targets import Target, Targets
from ..controller import Controller
from .editing import Editing


class Editor:
    """Edits a private copy of a view's ONNX model. A refused edit raises `EditError`."""

    def __init__(self, controller: Controller, editing: Editing) -> None:
        self._controller = controller
        self._editing = editing

    def connect(self, value: Value | str, node: Target, port: int | str) -> None:
        """Feeds a value into one of a node's inputs, given by index or by name."""
        history, reader = self._editing.history, self._node(node)
        source, draft = self._value(value, reader), history.draft()
        draft.connect(source, reader, port)
        history.commit(f"connect {source.name} to {reader.op}", draft)

    def remove(self, target: Target) -> None:
        """Removes operators. Their one input takes the place of their one result."""
        history, nodes = self._editing.history, operators_of(self._controller.targets, target)
        draft = history.draft()
        draft.remove(nodes)
        history.commit(f"remove {nodes[0].op if len(nodes) == 1 else 'operators'}", draft)

    def set_attribute(self, node: Target, name: str, value: Any) -> None:
        """Changes or adds an attribute. None removes it."""
        history, owner = self._editing.history, self._node(node)
        draft = history.draft()
        draft.set_attribute(owner, name, value)
        history.commit(f"set {name} of {owner.op}", draft)

    def mark_output(self, value: Value | str) -> None:
        """Makes a tensor an output of the model."""
        history, tensor = self._editing.history, self._value(value)
        draft = history.draft()
        draft.add_output(tensor)
        history.commit(f"mark {tensor.name} as an output", draft)

    def undo(self) -> None:
        """Takes back the latest edit."""
        self._editing.history.undo()

    def redo(self) -> None:
        """Repeats the edit that was taken back last."""
        self._editing.history.redo()

    def _node(self, target: Target) -> Node:
        first, *others = operators_of(self._controller.targets, target)
        if others:
            raise EditError(f"{target!r} stands for {len(others) + 1} operators. Name one of them.")
        return first

    def _value(self, value: Value | str, near: Node | None = None) -> Value:
        """Finds a value by name, or the successor of an earlier version's value."""
        model = self._controller.scene.model
        if isinstance(value, Value):
            homes = [graph for graph in model.graphs if graph.key == value.graph.key]
            name = value.name
        else:
            homes, name = [*([near.graph] if near else ()), *model.graphs], value
        for graph in homes:
            if name in graph.values:
                return graph.values[name]
        raise KeyError(f"{model.name} has no value named {name!r}. See a node's inputs or outputs.")


def operators_of(targets: Targets, target: Target) -> list[Node]:
    """The operators that the target draws. A node means itself, even if it is folded."""
    nodes: list[Node] = []
    for found in targets.resolve(target):
        if isinstance(found, Node):
            nodes.append(found)
        else:
            nodes += found.call.outline.operators_of(found.part)
    if not nodes:
        raise EditError(f"{target!r} holds no operator.")
    return list(dict.fromkeys(nodes))
