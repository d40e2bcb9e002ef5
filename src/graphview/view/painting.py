"""Turns the argument of `color_by` into an overlay."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from ..analysis.dims import Dims
from ..ir import Node
from ..scene.overlays import OverlayRule, color_by_data
from ..scene.scene import Scene
from ..scene.targets import Targets
from .measures import COUNTED, TIME, Inputs, painter_for

NodeData = Mapping[Any, object] | Callable[[Node], object]

DRAWN_BY_THE_BROWSER = ("category", "parameters")
BUILT_IN = (*DRAWN_BY_THE_BROWSER, *COUNTED, TIME)
CUSTOM = "custom"


def check_options(data: object, dims: Dims | None, profile: object) -> None:
    name = data if isinstance(data, str) else CUSTOM
    if profile is not None and name != TIME:
        raise ValueError("profile goes with color_by('time'). Leave it out.")
    if dims is not None and (name not in (*COUNTED, TIME) or profile is not None):
        raise ValueError("dims goes with 'flops', 'memory', or 'time' without a saved profile.")


def paint_built_in(
    widget: Any, name: str, dims: Dims | None = None, profile: str | os.PathLike[str] | None = None
) -> None:
    if name in DRAWN_BY_THE_BROWSER:
        widget._color = name
        return
    scene, feed = widget._scene, widget._feed
    painter = painter_for(scene.model, name, dims, profile, _last_inputs(widget))
    coloring = painter(scene)
    with feed.lock, widget.hold_sync():
        feed.painters[name], feed.colorings[name] = painter, coloring
        feed.decorate()
        widget._color = name


def paint_on_demand(widget: Any, name: str) -> None:
    """The Colour menu offers the counts before anyone has made them."""
    if name in COUNTED and name not in widget._feed.colorings:
        paint_built_in(widget, name)


def _last_inputs(widget: Any) -> Inputs:
    run = widget._scene.findings.run
    if run is None or run.error:
        return {}
    return {value: run[value] for value in run.model.main.inputs if value in run}


def custom_coloring(scene: Scene, data: NodeData) -> OverlayRule:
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
