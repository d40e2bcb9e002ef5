"""Turns the argument of `color_by` into an overlay."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...analysis.dims import Dims, sizes_given
from ...ir import Node
from ...readers.abilities import provider
from ...runtime.drift import Drift
from ...runtime.training.contract import Trainer
from ...scene.overlays import OverlayRule, color_by_data
from ...scene.parameter_places import ParameterPlaces
from ...scene.scene import Scene
from ...scene.targets import Targets
from ...scene.training_overlays import GRADIENT, TRAINABLE, trainable_rule
from ...scene.wire.decorations import Decorations
from ..arguments import require_choice
from ..controller import Controller
from ..feature import Feature, FeatureLayer, SentPlaces
from .measures import COUNTED, TIME, Inputs, Painter, painter_for
from .runs import RUN_COLORS, Runs
from .watching import WATCH_COLORS, Watching

NodeData = Mapping[Any, object] | Callable[[Node], object]

DRAWN_BY_THE_BROWSER = ("category", "parameters")
NAMED = (*DRAWN_BY_THE_BROWSER, *COUNTED, TIME, *RUN_COLORS, GRADIENT, TRAINABLE, *WATCH_COLORS)
CUSTOM = "custom"


@dataclass(frozen=True)
class _ColorLayer(FeatureLayer):
    colorings: Mapping[str, OverlayRule]

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        decorations["overlays"] += [each.over(places()) for each in self.colorings.values()]


class Colors(Feature):
    layer: _ColorLayer

    def __init__(self, controller: Controller, runs: Runs, watching: Watching) -> None:
        self._controller = controller
        self._runs, self._watching = runs, watching
        self._painters: dict[str, Painter] = {}
        self._sizes: Dims = {}
        self.layer = _ColorLayer({})

    def layer_for(self, scene: Scene) -> FeatureLayer:
        return _ColorLayer({name: paint(scene) for name, paint in self._painters.items()})

    def scene_changed(self, before: Scene) -> None:
        self._sizes = self._last_sizes(self._controller.scene)

    def color_by(
        self,
        data: str | NodeData | Drift,
        dims: Dims | None = None,
        profile: str | os.PathLike[str] | None = None,
    ) -> None:
        _check_options(data, dims, profile)
        scene = self._controller.scene
        if isinstance(data, Drift):
            self._runs.color_by_drift(data)
        elif not isinstance(data, str):
            _check_names(scene, data)
            self._paint(CUSTOM, lambda scene: _custom_coloring(scene, data))
        elif data in RUN_COLORS:
            self._runs.color_by_statistic(data)
        elif data == TRAINABLE:
            _trainer(scene).parameters_of(scene.model)
            self._paint(TRAINABLE, _trainable_coloring)
        elif data in (*DRAWN_BY_THE_BROWSER, GRADIENT, *WATCH_COLORS):
            self._require_training(data)
            with self._controller.changing():
                self._controller.traits["_color"] = data
        else:
            require_choice("color_by", data, NAMED)
            inputs = _last_inputs(scene)
            self._paint(data, painter_for(scene, data, dims, profile, inputs, self._last_sizes))

    def chosen(self, name: str) -> None:
        """Counts what a reader chose in the Colour menu, which offers counts before they exist."""
        is_statistic = name in RUN_COLORS and self._controller.scene.findings.run is not None
        if is_statistic or (name in (*COUNTED, TRAINABLE) and name not in self._painters):
            self.color_by(name)

    def _require_training(self, name: str) -> None:
        if name in DRAWN_BY_THE_BROWSER or self._watching.shows(name):
            return
        if name != GRADIENT:
            raise ValueError(f"Colouring by {name} needs a training loop in `with view.watch():`.")
        if GRADIENT not in self._runs.layer.overlays.colorings:
            raise ValueError(
                "Colouring by gradient needs one. Call view.run(inputs, loss=...) first."
            )

    def _last_sizes(self, scene: Scene) -> Dims:
        """They outlive the run, so that counts before and after an edit can be compared."""
        return self._sizes if scene.findings.run is None else sizes_given(_last_inputs(scene))

    def _paint(self, name: str, painter: Painter) -> None:
        with self._controller.changing():
            coloring = painter(self._controller.scene)
            self._painters[name] = painter
            self.layer = _ColorLayer({**self.layer.colorings, name: coloring})
            self._controller.repaint()
            self._controller.traits["_color"] = name


def _check_options(data: object, dims: Dims | None, profile: object) -> None:
    name = data if isinstance(data, str) else CUSTOM
    if profile is not None and name != TIME:
        raise ValueError("profile goes with color_by('time'). Leave it out.")
    if dims is not None and (name not in (*COUNTED, TIME) or profile is not None):
        raise ValueError("dims goes with 'flops', 'memory', or 'time' without a saved profile.")


def _last_inputs(scene: Scene) -> Inputs:
    run = scene.findings.run
    if run is None or run.error:
        return {}
    return {value: run[value] for value in run.model.main.inputs if value in run}


def _trainer(scene: Scene) -> Trainer:
    trainer: Trainer = provider(
        scene.model.without_loss or scene.model, "train", "asked what trains"
    )
    return trainer


def _trainable_coloring(scene: Scene) -> OverlayRule:
    """After an update to a model that cannot say, it colours nothing."""
    is_known = scene.model.trainable_parameters is not None and not scene.model.failure
    parameters = _trainer(scene).parameters_of(scene.model) if is_known else []
    return trainable_rule(ParameterPlaces(scene, parameters))


def _custom_coloring(scene: Scene, data: NodeData) -> OverlayRule:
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


def _check_names(scene: Scene, data: NodeData) -> None:
    """Refuses a mapping that names no node. One that also covers other models is fine."""
    if callable(data):
        return
    if not hasattr(data, "items"):
        raise TypeError(f"color_by takes a name, a mapping or a function, not {data!r}.")
    keys = [key.id if isinstance(key, Node) else key for key, _ in data.items()]
    known = {name for node in scene.nodes for name in (node.name, node.id)}
    if keys and known.isdisjoint(keys):
        raise KeyError(f"No key names a node. {Targets(scene).unknown(str(keys[0]))}")
