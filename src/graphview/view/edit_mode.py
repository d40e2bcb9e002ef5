"""Carries out what the browser's edit mode asks for."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ..editing.errors import EditError
from ..ir import Node, Value
from ..scene.captions import outputs_of
from ..scene.messages import EditAction, EditRequest, OutputPort
from ..scene.places import Place

if TYPE_CHECKING:
    from ..widget import GraphView

LITERAL_CHARACTERS = 10_000
_STALE = "The model changed in the meantime, so nothing was done. Try again."


def answer_edit(request: EditRequest, view: GraphView) -> list[str] | None:
    action = request["action"]
    if action["kind"] == "begin":
        view.edit._begin()
        return None
    if request["serial"] != view._edits["serial"]:
        raise EditError(_STALE)
    if action["kind"] == "probe":
        ports = [(_node(view, box), index) for box, index in action["targets"]]
        return view.edit._history.draft().objections(_value(view, action["source"]), ports)
    _apply(action, view)
    return None


def _apply(action: EditAction, view: GraphView) -> None:
    edit = view.edit
    if action["kind"] == "connect":
        box, index = action["target"]
        edit.connect(_value(view, action["source"]), _node(view, box), index)
    elif action["kind"] == "remove":
        leaves = [leaf for box in action["boxes"] for leaf in _place(view, box).part.leaves]
        if not (nodes := [leaf.node for leaf in leaves if leaf.node]):
            raise EditError("Only operators and blocks can be removed.")
        edit.remove(nodes)
    elif action["kind"] == "attribute":
        node, name = _node(view, action["box"]), action["name"]
        edit.set_attribute(node, name, parse_attribute(action["text"], node.attrs.get(name)))
    elif action["kind"] == "output":
        edit.mark_output(_value(view, action["source"]))
    elif action["kind"] == "undo":
        edit.undo()
    elif action["kind"] == "redo":
        edit.redo()


def parse_attribute(text: str, current: object) -> object:
    """A Python literal, which is never executed. Text needs no quotes, and nothing means None."""
    if len(text) > LITERAL_CHARACTERS:
        raise EditError("That value is too long to type. Use view.edit.set_attribute.")
    if not (text := text.strip()):
        return None
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return text if isinstance(current, str | bytes) and not isinstance(value, str) else value


def _place(view: GraphView, box: str) -> Place:
    with view._feed.lock:
        place = view._scene.find(box)
    if place is None:
        raise EditError(_STALE)
    if place.role is not None:
        raise EditError("That is a body. Open it and edit its operators.")
    return place


def _node(view: GraphView, box: str) -> Node:
    if node := _place(view, box).node:
        return node
    raise EditError("That box is no operator. Open it and choose one.")


def _value(view: GraphView, port: OutputPort) -> Value:
    for value in outputs_of(_place(view, port["box"])):
        if value.id == port["value"]:
            return value
    raise EditError(_STALE)
