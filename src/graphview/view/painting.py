"""Turns the argument of `color_by` into an overlay."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..ir import Node
from ..scene.overlays import Coloring, color_by_data
from ..scene.scene import Scene
from ..scene.targets import Targets

NodeData = Mapping[Any, object] | Callable[[Node], object]

DRAWN_BY_THE_BROWSER = ("category", "parameters")
CUSTOM = "custom"


def custom_coloring(scene: Scene, data: NodeData) -> Coloring:
    if callable(data):
        name = getattr(data, "__name__", "")
        title = name.replace("_", " ") if name.isidentifier() else "your data"
        return color_by_data(CUSTOM, title, {node: data(node) for node in scene.nodes})
    by_name = {key.id if isinstance(key, Node) else key: value for key, value in data.items()}
    values = {
        node: by_name.get(node.id, by_name.get(node.name) if node.name else None)
        for node in scene.nodes
    }
    return color_by_data(CUSTOM, "your data", values)


def check_names(scene: Scene, data: NodeData) -> None:
    """A mapping may cover more than this model, but one that names no node is a mistake."""
    if callable(data):
        return
    if not hasattr(data, "items"):
        raise TypeError(f"color_by takes a name, a mapping or a function, not {data!r}.")
    keys = [key.id if isinstance(key, Node) else key for key, _ in data.items()]
    known = {name for node in scene.nodes for name in (node.name, node.id)}
    if keys and known.isdisjoint(keys):
        raise KeyError(f"No key names a node. {Targets(scene).unknown(str(keys[0]))}")
