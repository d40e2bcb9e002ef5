"""Which insets are drawn. The browser follows the same rule, in store/insets.ts."""

from __future__ import annotations

from collections.abc import Container, Iterable

from .places import Place
from .scene import Scene
from .stacks import has_inset, members_of


def shown_for(place: Place) -> Place:
    """The box whose inside an inset of `place` shows. For a stack, that is its first member."""
    members = members_of(place) if place.kind == "repeat" else ()
    return next((member for member in members if has_inset(member)), place)


def as_members(scene: Scene, insets: Iterable[str]) -> list[str]:
    """The ids, each once, with a member in the place of each stack."""
    ids = (shown_for(place).id if (place := scene.find(id)) else id for id in insets)
    return list(dict.fromkeys(ids))


def drawn_insets(scene: Scene, expanded: Container[str], insets: Iterable[str]) -> list[Place]:
    """The insets whose boxes exist and are not open in place, outermost first."""
    places = [place for place in map(scene.find, insets) if place and place.can_open]
    drawn: list[Place] = []
    for place in sorted(places, key=lambda place: len(place.way())):
        frame: Place | None = place
        while frame and frame.parent and frame not in drawn and frame.id in expanded:
            frame = frame.parent
        if frame and frame.parent and frame not in drawn:
            drawn.append(place)
    return drawn


def drawn_levels(scene: Scene, expanded: Iterable[str], insets: Iterable[str]) -> list[Place]:
    """The boxes whose insides a front end needs for the picture, each after those around it."""
    opened = set(expanded)
    frames = scene.open_levels(opened)
    for inset in drawn_insets(scene, opened, insets):
        frames += [*inset.way(), *scene.open_levels(opened, inset)]
    return frames
