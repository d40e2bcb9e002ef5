"""The boxes and edges that DOT lists, with their colours."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...scene.wire.levels import Level, ValueInfo, WireBox
from ...scene.wire.traits import Direction
from ..headless import Renderer
from ..privacy import shared_decorations
from ..state import ViewState
from . import palette
from .coloring import Paint, paints_of
from .palette import MUTED, TEXT, WHITE, from_css, mix
from .wiring import joined

RANK_DIRECTIONS = {"down": "TB", "right": "LR", "up": "BT", "left": "RL"}


@dataclass(eq=False)
class DotItem:
    """A closed box, or an open one, which has children."""

    name: str
    """Safe in DOT."""
    box: WireBox
    parent: DotItem | None
    children: list[DotItem] = field(default_factory=list)
    fill: str = WHITE
    line: str = MUTED
    amount: str = ""
    highlight: str | None = None
    badges: list[tuple[str, int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dimmed: bool = False

    def outward(self) -> Iterator[DotItem]:
        item: DotItem | None = self
        while item:
            yield item
            item = item.parent

    def leaf(self, index: int) -> DotItem:
        return self.children[index].leaf(index) if self.children else self


@dataclass(eq=False)
class Edge:
    source: DotItem
    target: DotItem
    value: ValueInfo | None
    port: str
    """The value's id, as the target's pins know it."""
    argument: str
    control: bool
    back: bool
    stub: bool
    dimmed: bool

    @property
    def color(self) -> str:
        return faded(palette.LINK_TONES[palette.link_tone(self.value)], self.dimmed)

    @property
    def stub_text(self) -> str:
        box = self.source.box
        if self.value is None or box["kind"] == "input":
            return box["label"]
        return self.value.get("name", self.value["id"])

    def ends(self) -> tuple[str, str, dict[str, str]]:
        """Graphviz joins only nodes, and cuts an edge short at the clusters that it is told."""
        clips = {}
        if self.source.children and not self.stub and self.source not in self.target.outward():
            clips["ltail"] = self.source.name
        if self.target.children and (self.stub or self.target not in self.source.outward()):
            clips["lhead"] = self.target.name
        return self.source.leaf(-1).name, self.target.leaf(0).name, clips


@dataclass(frozen=True)
class Figure:
    items: list[DotItem]
    """Each frame comes before its inside."""
    edges: list[Edge]
    direction: Direction


def faded(color: str, dimmed: bool) -> str:
    return mix(color, 0.25) if dimmed else color


def figure_of(state: ViewState) -> Figure:
    """Returns what is open to view, with links joined across frames."""
    expanded = set(state.traits["expanded"])
    items: dict[str, DotItem] = {}
    levels: dict[str, Level] = {"": state.levels[""]}
    pending: list[tuple[WireBox, DotItem | None]] = [
        (box, None) for box in reversed(levels[""]["boxes"])
    ]
    while pending:
        box, parent = pending.pop()
        inside = state.levels.get(box["id"]) if box["id"] in expanded else None
        item = items[box["id"]] = DotItem(f"n{len(items)}", box, parent)
        if parent:
            parent.children.append(item)
        if inside and inside["boxes"]:
            item.name = f"cluster_{item.name}"
            levels[box["id"]] = inside
            pending += [(child, item) for child in reversed(inside["boxes"])]

    trace = state.traits["_trace"]
    lit = Renderer().trace(list(state.levels.values()), trace) if trace else None
    paints = paints_of(state)
    _decorate(state, items)
    for id, item in items.items():
        item.dimmed = lit is not None and id not in lit
        _paint(item, paints)

    values = {(id, value["id"]): value for id, level in levels.items() for value in level["values"]}
    edges = [
        Edge(
            items[path[0].segment["source"]],
            items[path[-1].segment["target"]],
            values.get((path[0].level, path[0].segment["port"])),
            path[-1].segment["port"],
            path[-1].segment.get("argument", ""),
            control=any("control" in step.segment for step in path),
            back=any("back" in step.segment for step in path),
            stub=any("stub" in step.segment for step in path),
            dimmed=lit is not None and any(step.key not in lit for step in path),
        )
        for path in joined(levels)
    ]
    return Figure(list(items.values()), edges, state.traits["direction"])


def _decorate(state: ViewState, items: dict[str, DotItem]) -> None:
    for highlight in state.decorations["highlights"]:
        color = from_css(highlight["color"])
        for id in highlight["boxes"]:
            if id in items:
                items[id].highlight = color
        for id, count in highlight["holders"]:
            if id in items and not items[id].children:
                items[id].badges.append((color, count))
    for report in shared_decorations(state.decorations).get("reports", []):
        shown = [items[id] for id in report["way"] if id in items and "failed" in items[id].box]
        for item in shown[-1:]:
            item.highlight = palette.FAILED
            item.notes.append(f"The call failed. {report['headline']}")
    for id, text in state.decorations.get("notes", []):
        if id in items:
            items[id].notes.append(text)
        elif place := state.scene.find(id):
            holder = next((frame.id for frame in place.ancestors() if frame.id in items), None)
            if holder:
                items[holder].notes.append(f"Inside: {text}")


def _paint(item: DotItem, paints: Mapping[str, Paint] | None) -> None:
    box = item.box
    paint = paints.get(box["id"]) if paints else None
    item.amount = paint.text if paint else ""
    if item.highlight:
        fill = mix(item.highlight, 0.1 if item.children else 0.34)
        line = mix(item.highlight, 0.6, TEXT)
    elif item.children and (tone := palette.FRAME_TONES.get(box["kind"])):
        fill, line = mix(tone, 0.04), mix(tone, 0.7)
    elif item.children:
        fill = palette.FRAME if len(list(item.outward())) % 2 else palette.FRAME_NESTED
        line = palette.FRAME_LINE
    elif paint and paint.solid:
        fill, line = paint.color, mix(paint.color, 0.6, TEXT)
    elif paint:
        fill, line = mix(paint.color, 0.14), paint.color
    elif paints is not None or "idle" in box or box["kind"] in ("input", "output", "tensor"):
        fill, line = WHITE, MUTED
    else:
        line = palette.TONES[box["category"]]
        fill = mix(line, 0.14)
    item.fill, item.line = faded(fill, item.dimmed), faded(line, item.dimmed)
