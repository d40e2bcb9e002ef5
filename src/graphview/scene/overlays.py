"""The one way that data is painted on boxes, and highlights."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import webcolors

from ..ir import Node
from .places import Place
from .scene import Scene
from .stacks import members_of
from .tally import Tally
from .wire.decorations import Highlight, Overlay, OverlayClass

MAX_CLASSES = 24
_COLOR_SYNTAX = re.compile(r"#([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})|(rgb|hsl)a?\([-\d.,%/ ]+\)")


def is_color(text: object) -> bool:
    return isinstance(text, str) and bool(
        _COLOR_SYNTAX.fullmatch(text.lower()) or text.lower() in webcolors.names()
    )


@dataclass(frozen=True)
class OverlayRule:
    """An overlay before it is limited to the boxes that were sent."""

    name: str
    title: str
    value_of: Callable[[Place], float | None]
    unit: str = ""
    classes: Sequence[OverlayClass] = ()
    ranking: str = ""
    flag_of: Callable[[Place], str] | None = None
    alarm_of: Callable[[Place], str] | None = None
    floor: float = 0
    is_by_layer: bool = False
    """Whether it is read along the depth of the model, so that a stack shows its members."""

    def over(self, places: Iterable[Place]) -> Overlay:
        held = with_members(places) if self.is_by_layer else list(places)
        values = ((place.id, self.value_of(place)) for place in held)
        overlay: Overlay = {
            "name": self.name,
            "title": self.title,
            "values": [(box, value) for box, value in values if value is not None],
        }
        if self.unit:
            overlay["unit"] = self.unit
        if self.ranking:
            overlay["ranking"] = self.ranking
        if self.classes:
            overlay["classes"] = list(self.classes)
        if self.floor:
            overlay["floor"] = self.floor
        if self.flag_of:
            overlay["flags"] = [(place.id, flag) for place in held if (flag := self.flag_of(place))]
        if self.alarm_of:
            overlay["alarms"] = [(at.id, alarm) for at in held if (alarm := self.alarm_of(at))]
        if self.is_by_layer:
            stacks = (place for place in held if place.kind == "repeat")
            overlay["stacks"] = [(at.id, [each.id for each in members_of(at)]) for at in stacks]
        return overlay


def with_members(places: Iterable[Place]) -> list[Place]:
    """The boxes, and the members of the stacks among them."""
    held = list(places)
    members = (each for place in held if place.kind == "repeat" for each in members_of(place))
    return list(dict.fromkeys([*held, *members]))


def color_by_data(name: str, title: str, data: Mapping[Node, object]) -> OverlayRule:
    """Numbers go on a scale, where a group shows its largest. Anything else names a class."""
    plain = {
        node: value.item() if isinstance(value, np.generic | np.ndarray) else value
        for node, value in data.items()
        if value is not None
    }
    numbers = {
        node: float(value)
        for node, value in plain.items()
        if isinstance(value, Real) and not isinstance(value, bool)
    }
    if len(numbers) == len(plain):
        finite = {node: value for node, value in numbers.items() if math.isfinite(value)}
        largest: Tally[float | None] = Tally(
            finite.get, lambda values: max((v for v in values if v is not None), default=None)
        )
        return OverlayRule(name, title, largest.of)
    return _color_by_class(name, title, {node: str(value) for node, value in plain.items()})


def _color_by_class(name: str, title: str, labels: Mapping[Node, str]) -> OverlayRule:
    common = sorted(label for label, _ in Counter(labels.values()).most_common(MAX_CLASSES))
    index = {label: at for at, label in enumerate(common)}
    classes: list[OverlayClass] = [
        {"label": label, "color": label} if is_color(label) else {"label": label}
        for label in common
    ]
    others = len(classes)
    classes.append({"label": "mixed or other", "color": "#9aa3b2"})

    def agree(values: Iterable[int | None]) -> int | None:
        distinct = set(values) - {None}
        return others if len(distinct) > 1 else next(iter(distinct), None)

    def own(node: Node) -> int | None:
        return index.get(labels[node], others) if node in labels else None

    tally: Tally[int | None] = Tally(own, agree)

    def value_of(place: Place) -> int | None:
        return own(place.node) if place.node in labels and place.node else tally.of(place)

    return OverlayRule(name, title, value_of, classes=classes)


@dataclass
class Highlights:
    """Colours by id, so that they outlive an update. A node counts at each of its calls."""

    nodes: dict[str, str] = field(default_factory=dict)
    boxes: dict[str, str] = field(default_factory=dict)

    def over(self, scene: Scene, places: Sequence[Place]) -> list[Highlight]:
        colors = dict.fromkeys([*self.nodes.values(), *self.boxes.values()])
        return [self._of_color(scene, places, color) for color in colors]

    def _of_color(self, scene: Scene, places: Sequence[Place], color: str) -> Highlight:
        nodes = {node for node, own in self.nodes.items() if own == color}
        chosen = (scene.find(box) for box, own in self.boxes.items() if own == color)
        boxes = dict.fromkeys(filter(None, chosen))
        held = Counter(frame for place in boxes for frame in place.ancestors())
        tally: Tally[int] = Tally(lambda node: node.id in nodes, sum)
        for place in places if nodes else ():
            count = tally.of(place)
            if count and place.kind not in ("group", "repeat") and place.role is None:
                own = sum(node.id in nodes for node in place.nodes)
                count -= own
                if own and place.id not in self.boxes:
                    boxes[place] = None
            held[place] += count
        return {
            "color": color,
            "boxes": [place.id for place in boxes],
            "holders": [(place.id, min(count, 2**53)) for place, count in held.items() if count],
        }
