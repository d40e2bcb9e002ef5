"""Highlights and traces."""

from __future__ import annotations

from dataclasses import dataclass
from typing import get_args

from ...ir import Node
from ...scene.overlays import Highlights, is_color
from ...scene.places import way_to
from ...scene.scene import Scene
from ...scene.targets import Target
from ...scene.tracing import traced_nodes
from ...scene.wire.decorations import Decorations
from ...scene.wire.traits import TraceDirection
from ..arguments import require_choice
from ..controller import Controller
from ..feature import Feature, FeatureLayer, SentPlaces


@dataclass(frozen=True)
class _HighlightLayer(FeatureLayer):
    scene: Scene
    highlights: Highlights

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        if self.highlights != Highlights():
            decorations["highlights"] += self.highlights.over(self.scene, places())


class Marking(Feature):
    layer: _HighlightLayer

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.layer = _HighlightLayer(controller.scene, Highlights())

    def layer_for(self, scene: Scene) -> FeatureLayer:
        return _HighlightLayer(scene, self.layer.highlights)

    def highlight(self, target: Target, color: str) -> None:
        if not is_color(color):
            raise ValueError(f"{color!r} is no CSS colour. Try 'gold', 'tomato' or '#4c9aff'.")
        with self._controller.changing():
            highlights = self.layer.highlights
            for found in self._controller.targets.resolve(target):
                colors = highlights.nodes if isinstance(found, Node) else highlights.boxes
                colors[found.id] = color
            self._controller.repaint()

    def clear(self) -> None:
        with self._controller.changing():
            self.layer = _HighlightLayer(self._controller.scene, Highlights())
            self._controller.repaint()
            self._controller.traits["_trace"] = None

    def trace(self, target: Target, direction: TraceDirection) -> list[Node]:
        require_choice("direction", direction, get_args(TraceDirection))
        controller = self._controller
        with controller.changing():
            places = controller.targets.places(target)
            nodes = traced_nodes(controller.scene, places, direction)
            controller.provide(way_to(places))
            boxes = [place.id for place in places]
            controller.traits["_trace"] = (
                {"boxes": boxes, "direction": direction} if boxes else None
            )
        return nodes
