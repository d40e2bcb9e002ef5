"""The picture as a program sees it."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Literal

from ..ir import Node, Shape, Value
from ..outline import Group
from .captions import label_of, outputs_of
from .headings import title_of
from .insets import drawn_insets
from .places import Place
from .scene import Scene
from .segments import body_values, join
from .wire.levels import BoxKind


@dataclass(frozen=True)
class Box:
    """A box of a view, at one call."""

    id: str
    parent: str | None
    label: str
    kind: BoxKind
    can_open: bool
    is_open: bool
    repeat: int
    node: Node | None
    """The operator that it draws."""
    _place: Place = field(repr=False, compare=False)
    _scene: Scene = field(repr=False, compare=False)

    @property
    def title(self) -> str:
        """The heading that is drawn, such as `Decoder layer ×32`."""
        place = self._place
        return title_of(self._scene, place, place.call.types(final=True))

    @property
    def nodes(self) -> tuple[Node, ...]:
        """All that it stands for, folded nodes included."""
        return self._place.nodes

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The shapes of its outputs, at this call."""
        place = self._place
        values = outputs_of(place) if place.role is None else body_values(place)[1]
        types = place.call.types(final=True)
        return tuple(types.of(value).shape for value in values)


@dataclass(frozen=True)
class Link:
    """A link between two boxes of a view, from end to end through any frames."""

    source: str
    target: str
    value: Value | None
    kind: Literal["data", "control"]


def make_box(scene: Scene, place: Place, is_open: bool) -> Box:
    return Box(
        place.id,
        (place.parent.id or None) if place.parent else None,
        label_of(scene, place),
        place.kind,
        place.can_open,
        is_open,
        place.part.repeat if isinstance(place.part, Group) else 1,
        place.node,
        place,
        scene,
    )


def visible_boxes(scene: Scene, expanded: Container[str], insets: Iterable[str]) -> list[Box]:
    """The boxes that are open to view, and then those of each inset. A box is listed once."""
    shown = dict(scene.visible(expanded))
    for inset in drawn_insets(scene, expanded, insets):
        shown.setdefault(inset, True)
        shown.update(scene.visible(expanded, inset))
    return [make_box(scene, *each) for each in shown.items()]


def visible_links(scene: Scene, expanded: Container[str], insets: Iterable[str]) -> list[Link]:
    """The links of the overview, and then those between the boxes of each inset."""
    tops = [scene.root, *drawn_insets(scene, expanded, insets)]
    links = (
        Link(source.id, target.id, first.value, "data" if first.value else "control")
        for top in tops
        for first, source, target in join(scene.open_levels(expanded, top))
    )
    return list(dict.fromkeys(links))
