"""Carries out what the browser's edit mode asks for."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from ...editing.errors import EditError
from ...ir import Node, Value
from ...scene.captions import outputs_of
from ...scene.places import Place
from ...scene.wire.messages import EditAction, EditRequest, OutputPort
from ..controller import Controller
from .editing import Editing
from .editor import Editor

LITERAL_CHARACTERS = 10_000
"""Parsing a much longer literal can exhaust the stack."""
_STALE = "The model changed in the meantime, so nothing was done. Try again."


@dataclass(frozen=True)
class EditMode:
    """Turns the boxes and ports of a request into nodes and values, and makes the edit."""

    controller: Controller
    editing: Editing
    editor: Editor

    def answer(self, request: EditRequest) -> list[str] | int:
        """Returns a probe's objections, or else the serial of the model after the action."""
        action, traits = request["action"], self.controller.traits
        if action["kind"] == "begin":
            self.editing.begin()
        elif request["serial"] != traits["_edits"]["serial"]:
            raise EditError(_STALE)
        elif action["kind"] == "probe":
            ports = [(self._node(box), index) for box, index in action["targets"]]
            return self.editing.history.draft().objections(self._value(action["source"]), ports)
        else:
            self._apply(action)
        return traits["_edits"]["serial"]

    def _apply(self, action: EditAction) -> None:
        edit = self.editor
        if action["kind"] == "connect":
            box, index = action["target"]
            edit.connect(self._value(action["source"]), self._node(box), index)
        elif action["kind"] == "remove":
            leaves = [leaf for box in action["boxes"] for leaf in self._place(box).part.leaves]
            if not (nodes := [leaf.node for leaf in leaves if leaf.node]):
                raise EditError("Only operators and blocks can be removed.")
            edit.remove(nodes)
        elif action["kind"] == "attribute":
            node, name = self._node(action["box"]), action["name"]
            edit.set_attribute(node, name, parse_attribute(action["text"], node.attrs.get(name)))
        elif action["kind"] == "output":
            edit.mark_output(self._value(action["source"]))
        elif action["kind"] == "undo":
            edit.undo()
        elif action["kind"] == "redo":
            edit.redo()

    def _place(self, box: str) -> Place:
        with self.controller.exclusively():
            place = self.controller.scene.find(box)
        if place is None:
            raise EditError(_STALE)
        if place.role is not None:
            raise EditError("That is a body. Open it and edit its operators.")
        return place

    def _node(self, box: str) -> Node:
        if node := self._place(box).node:
            return node
        raise EditError("That box is no operator. Open it and choose one.")

    def _value(self, port: OutputPort) -> Value:
        for value in outputs_of(self._place(port["box"])):
            if value.id == port["value"]:
                return value
        raise EditError(_STALE)


def parse_attribute(text: str, current: object) -> object:
    """Reads typed text as a Python literal. Text needs no quotes, and an empty field is None."""
    if len(text) > LITERAL_CHARACTERS:
        raise EditError("That value is too long to type. Use view.edit.set_attribute.")
    if not (text := text.strip()):
        return None
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return text if isinstance(current, str | bytes) and not isinstance(value, str) else value
