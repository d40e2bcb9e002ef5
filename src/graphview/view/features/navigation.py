"""What is open, what is selected, and where the camera looks."""

from __future__ import annotations

from collections.abc import Iterable

from ...scene.boxes import Box, Link, make_box, visible_boxes, visible_links
from ...scene.insets import shown_for
from ...scene.opening import open_to_depth
from ...scene.places import Place, way_to
from ...scene.targets import Target
from ...scene.wire.traits import Focus
from ..controller import Controller


class Navigation:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._traits = controller.traits

    def boxes(self, with_insets: bool = False) -> list[Box]:
        with self._controller.exclusively():
            insets = self._traits["insets"] if with_insets else ()
            return visible_boxes(self._controller.scene, set(self._traits["expanded"]), insets)

    def links(self, with_insets: bool = False) -> list[Link]:
        with self._controller.exclusively():
            insets = self._traits["insets"] if with_insets else ()
            return visible_links(self._controller.scene, set(self._traits["expanded"]), insets)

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
            self._traits["_focus"] = self._focus_on(self._open_way_to(target))

    def inset(self, target: Target) -> None:
        """Draws the target's inside beside it, and closes it if it was open in place."""
        with self._controller.changing():
            asked = self._controller.targets.places(target)
            if not (places := [shown_for(place) for place in asked if place.can_open]):
                raise ValueError(
                    "The target has no inside to show. Name a block, or a box that can open."
                )
            closing = {place.id for place in places}
            insets = [*self._traits["insets"], *(place.id for place in places)]
            self._traits["insets"] = list(dict.fromkeys(insets))
            self._controller.set_expanded(b for b in self._traits["expanded"] if b not in closing)
            self._traits["_focus"] = {**self._focus_on(places), "insets": True}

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

    def _focus_on(self, places: Iterable[Place]) -> Focus:
        last, boxes = self._traits["_focus"], [place.id for place in places]
        return {"serial": last["serial"] + 1 if last else 1, "boxes": boxes}

    def _open_way_to(self, target: Target) -> list[Place]:
        """Opens the groups around the target, and returns its boxes."""
        places = self._controller.targets.places(target)
        self._open(way_to(places))
        return places

    def _open(self, frames: Iterable[Place]) -> None:
        self._controller.set_expanded([*self._traits["expanded"], *(f.id for f in frames)])
