"""`view.edit`: turns names into nodes and values, and shows each edited version."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx import ModelProto

from ..editing.errors import EditError
from ..editing.extraction import extract
from ..editing.history import History, editable_source
from ..editing.writing import write_model
from ..ir import Model, ModelError, Node, Value
from ..readers.onnx import onnx_source
from ..scene.targets import Target
from ..scene.wire import EditState

if TYPE_CHECKING:
    from ..widget import GraphView


class Editor:
    """Edits a private copy of a view's ONNX model. A refused edit raises `EditError`."""

    def __init__(self, view: GraphView) -> None:
        self._view = view
        self._kept: History | None = None

    def connect(self, value: Value | str, node: Target, port: int | str) -> None:
        """Feeds a value into one of a node's inputs, given by index or by name."""
        history, reader = self._history, self._node(node)
        source, draft = self._value(value, reader), history.draft()
        draft.connect(source, reader, port)
        history.commit(f"connect {source.name} to {reader.op}", draft)

    def remove(self, target: Target) -> None:
        """Removes operators. Their one input takes the place of their one result."""
        history, nodes = self._history, self._nodes(target)
        draft = history.draft()
        draft.remove(nodes)
        history.commit(f"remove {nodes[0].op if len(nodes) == 1 else 'operators'}", draft)

    def set_attribute(self, node: Target, name: str, value: Any) -> None:
        """Changes or adds an attribute. None removes it."""
        history, owner = self._history, self._node(node)
        draft = history.draft()
        draft.set_attribute(owner, name, value)
        history.commit(f"set {name} of {owner.op}", draft)

    def mark_output(self, value: Value | str) -> None:
        """Makes a tensor an output of the model."""
        history, tensor = self._history, self._value(value)
        draft = history.draft()
        draft.add_output(tensor)
        history.commit(f"mark {tensor.name} as an output", draft)

    def undo(self) -> None:
        """Takes back the latest edit."""
        self._history.undo()

    def redo(self) -> None:
        """Repeats the edit that was taken back last."""
        self._history.redo()

    @property
    def _history(self) -> History:
        """Showing another model starts a new one."""
        if self._kept is None or self._kept.model is not self._view.model:
            self._kept = History(self._view.model, self._show, self._announce)
        return self._kept

    def _begin(self) -> None:
        """Copies the model ahead of the first edit, so that a drag need not wait for that."""
        if not self._obstacle():
            _ = self._history
        self._announce()

    def _obstacle(self) -> str:
        try:
            editable_source(self._view.model)
        except ModelError as error:
            return str(error)
        return ""

    def _announce(self) -> None:
        state: EditState = {"serial": self._view._edits["serial"]}
        if self._kept and self._kept.model is self._view.model:
            state["done"], state["undone"] = self._kept.done, self._kept.undone
        elif obstacle := self._obstacle():
            state["obstacle"] = obstacle
        self._view._edits = state

    def _show(self, model: Model) -> None:
        self._view.update(model)

    def _nodes(self, target: Target) -> list[Node]:
        """The operators that the target draws. A node means itself, even if it is folded."""
        nodes: list[Node] = []
        for found in self._view._targets.resolve(target):
            if isinstance(found, Node):
                nodes.append(found)
            else:
                nodes += [leaf.node for leaf in found.part.leaves if leaf.node]
        if not nodes:
            raise EditError(f"{target!r} holds no operator.")
        return list(dict.fromkeys(nodes))

    def _node(self, target: Target) -> Node:
        first, *others = self._nodes(target)
        if others:
            raise EditError(f"{target!r} stands for {len(others) + 1} operators. Name one of them.")
        return first

    def _value(self, value: Value | str, near: Node | None = None) -> Value:
        """A value of an earlier version stands for its successor."""
        model = self._view.model
        if isinstance(value, Value):
            homes = [graph for graph in model.graphs if graph.key == value.graph.key]
            name = value.name
        else:
            homes, name = [*([near.graph] if near else ()), *model.graphs], value
        for graph in homes:
            if name in graph.values:
                return graph.values[name]
        raise KeyError(f"{model.name} has no value named {name!r}. See a node's inputs or outputs.")


def extract_target(view: GraphView, target: Target) -> ModelProto:
    name = target if isinstance(target, str) else f"part of {view.model.name}"
    return extract(view.model, view.edit._nodes(target), name)


def save_model(view: GraphView, path: Path) -> None:
    source = onnx_source(view.model, "Only ONNX models can be saved as .onnx")
    proto = copy.copy(source.proto())
    if source.is_on_disk and source.path and path.exists() and path.samefile(source.path):
        view.edit._history.reload()  # The picture still reads its weights from that file.
    write_model(proto, source.path, path)
