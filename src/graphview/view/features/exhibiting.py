"""Sends the pictures of the boxes on show, and makes the view tall enough for them."""

from __future__ import annotations

from ...scene.exhibits.boxes import exhibited_run
from ...scene.exhibits.sprites import sprites_on_show
from ...scene.heights import fitting_height
from ...scene.insets import drawn_insets
from ...scene.scene import Scene
from ...scene.wire.decorations import Decorations
from ...scene.wire.traits import Traits
from ..controller import Controller
from ..feature import Feature, FeatureLayer, SentPlaces


class _SpriteLayer(FeatureLayer):
    def __init__(self, scene: Scene, traits: Traits) -> None:
        self._scene, self._traits = scene, traits
        self.follows_view = exhibited_run(scene) is not None

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        if found := sprites_on_show(self._scene, self._traits["expanded"], self._traits["insets"]):
            decorations["sprites"] = found


class Exhibiting(Feature):
    def __init__(self, controller: Controller, height: int | None) -> None:
        """Without a `height`, the view fits what it shows until somebody resizes it."""
        self._controller = controller
        self._fitted = self._needed_height() if height is None else None
        controller.traits["height"] = height if height is not None else self._fitted or 0

    def layer_for(self, scene: Scene) -> FeatureLayer:
        return _SpriteLayer(scene, self._controller.traits)

    def scene_changed(self, before: Scene) -> None:
        traits = self._controller.traits
        if self._controller.scene.findings.run and self._fitted == traits["height"]:
            traits["height"] = self._fitted = max(traits["height"], self._needed_height())

    def _needed_height(self) -> int:
        controller, expanded = self._controller, set(self._controller.traits["expanded"])
        insets = drawn_insets(controller.scene, expanded, controller.traits["insets"])
        run, drift = controller.scene.findings.run, controller.scene.findings.drift
        bars = 0 if run is None else 2 if run.gradients or drift else 1
        return fitting_height(controller.sent.by_id, expanded, insets, bars=bars)
