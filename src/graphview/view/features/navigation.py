"""What is open, what is selected, and where the camera looks."""

from __future__ import annotations

from collections.abc import Iterable

from ...scene.boxes import Box, Link, make_box, visible_links
from ...scene.opening import open_to_depth
from ...scene.places import Place, way_to
from ...scene.targets import Target
from ..controller import Controller


class Navigation:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._traits = controller.traits

    def boxes(self) -> list[Box]:
        with self._controller.exclusively():
            scene, expanded = self._controller.scene, set(self._traits["expanded"])
            return [make_box(scene, *shown) for shown in scene.visible(expanded)]

    def links(self) -> list[Link]:
        with self._controller.exclusively():
            return visible_links(self._controller.scene, set(self._traits["expanded"]))

    def selected_boxes(self) -> list[Box]:
        with self._controller.exclusively():
            scene, expanded = self._controller.scene, set(self._traits["expanded"])
            return [
                make_box(scene, place, place.can_open and place.id in expanded)
                for place in filter(None, map(scene.find, self._traits["selection"]))
            ]

    def select(self, target: Target) -> None:
        with self._controller.changing():
            self._traits["selection"] = [place.id for place in self._open_way_to(target)]

    def reveal(self, target: Target) -> None:
        with self._controller.changing():
            boxes = [place.id for place in self._open_way_to(target)]
            last = self._traits["_focus"]
            self._traits["_focus"] = {"serial": last["serial"] + 1 if last else 1, "boxes": boxes}

    def expand(self, target: Target) -> None:
        with self._controller.changing():
            places = self._controller.targets.places(target)
            self._open([*way_to(places), *(place for place in places if place.can_open)])

    def collapse(self, target: Target) -> None:
        with self._controller.changing():
            closing = {place.id for place in self._controller.targets.places(target)}
            self._controller.set_expanded(b for b in self._traits["expanded"] if b not in closing)

    def expand_all(self) -> None:
        with self._controller.changing():
            self._controller.set_expanded(open_to_depth(self._controller.scene, None))

    def collapse_all(self) -> None:
        self._controller.set_expanded(())

    def _open_way_to(self, target: Target) -> list[Place]:
        """Opens the groups around the target, and returns its boxes."""
        places = self._controller.targets.places(target)
        self._open(way_to(places))
        return places

    def _open(self, frames: Iterable[Place]) -> None:
        self._controller.set_expanded([*self._traits["expanded"], *(f.id for f in frames)])
