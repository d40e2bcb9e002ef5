"""A model's blocks, shapes and parameters as a table for the terminal."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from ..outline import Group
from ..scene.captions import label_of, outputs_of
from ..scene.places import Place
from ..scene.scene import MAX_OPEN_BOXES, Scene
from ..scene.segments import body_values
from ..scene.stacks import members_of
from ..scene.text import printable
from ..scene.weights import parameter_count

READABLE_ROWS = 60
SHAPE_CHARACTERS = 40
_HEADINGS = ("Block", "Type", "Output shape", "Parameters")
_FIRST = " (the first)"

_Line = tuple[str, Place]
_Row = tuple[str, str, str, str]


def summary_table(scene: Scene, focus: Sequence[Place], depth: int | None) -> str:
    """Without `depth`, it goes as deep as stays readable."""
    tops = focus or scene.root.children
    if depth is None:
        lines = _readable_tree(tops, is_focused=bool(focus))
    else:
        lines = _tree(tops, depth, lambda place: place.can_open)
    if len(lines) > MAX_OPEN_BOXES:
        raise ValueError(f"That is more than {MAX_OPEN_BOXES:,} rows. Give a smaller --depth.")
    rows = [_HEADINGS, *(_row(scene, *line) for line in lines)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    heading, *body = (_aligned(row, widths) for row in rows)
    rule = "─" * _width(heading)
    model = scene.model
    title = printable(f"{model.name} · {model.description}")
    return "\n".join([title, "", heading, rule, *body, rule, *_totals(scene)])


def listed_as(scene: Scene, name: str) -> list[Place]:
    """The boxes that a summary lists by that name, outermost first. A stack's count is optional."""
    name = name.removesuffix(_FIRST)
    lines = _tree(scene.root.children, MAX_OPEN_BOXES, lambda place: place.can_open)
    found = []
    for _, place in lines:
        label = printable(label_of(scene, place))
        if name in (label, label.removesuffix(f" ×{_repeat(place)}")):
            found.append(place)
    return sorted(found, key=lambda place: len(place.way()))


def _readable_tree(tops: Sequence[Place], *, is_focused: bool) -> list[_Line]:
    def opens(place: Place) -> bool:
        return place.can_open and ((is_focused and place in tops) or not _is_idiom(place))

    depth = int(is_focused)
    lines = _tree(tops, depth, opens)
    while len(lines) < len(deeper := _tree(tops, depth + 1, opens)) <= READABLE_ROWS:
        depth, lines = depth + 1, deeper
    return lines


def _is_idiom(place: Place) -> bool:
    """A few operators, such as a spelled-out LayerNorm, for which the block's name says enough."""
    part = place.part
    is_recognised = isinstance(part, Group) and bool(part.block or part.is_inferred)
    return is_recognised and not any(child.can_open for child in place.children)


def _tree(tops: Sequence[Place], depth: int, opens: Callable[[Place], bool]) -> list[_Line]:
    """Each box with its branch. A stack's first member stands for all of them."""

    def walk(places: Sequence[Place], left: int, stem: str | None) -> Iterator[_Line]:
        for place in places:
            branch, below = ("└─ ", "   ") if place is places[-1] else ("├─ ", "│  ")
            yield "" if stem is None else stem + branch, place
            if left and opens(place):
                inside = [next(members_of(place))] if _repeat(place) > 1 else place.children
                yield from walk(inside, left - 1, "" if stem is None else stem + below)

    return list(islice(walk(tops, depth, None), MAX_OPEN_BOXES + 1))


def _repeat(place: Place) -> int:
    return place.part.repeat if isinstance(place.part, Group) else 1


def _row(scene: Scene, branch: str, place: Place) -> _Row:
    label = printable(label_of(scene, place))
    if branch and place.parent and _repeat(place.parent) > 1:
        label += _FIRST
    if idle := scene.idle.of.get(place.part):
        kind = idle.layers[0].kind if idle.path else ""
        return branch + label, printable(kind), "", _count(idle.parameters)
    parameters = _count(parameter_count(scene.weights.of(place)))
    return branch + label, printable(_kind(place)), printable(_shapes(scene, place)), parameters


def _count(parameters: int | None) -> str:
    return "?" if parameters is None else f"{parameters:,}" if parameters else ""


def _kind(place: Place) -> str:
    part = place.part
    if isinstance(part, Group):
        if part.repeat > 1:
            return "stack"
        classes = place.call.outline.graph.scope_classes
        return "block" if part.is_inferred else classes.get(part.scope, "block")
    return place.node.op if place.node and place.kind == "op" else place.kind


def _shapes(scene: Scene, place: Place) -> str:
    values = outputs_of(place) if place.role is None else body_values(place)[1]
    types = (place.inner if place.role is not None and place.inner else place.call).types(True)
    shapes = [
        type_.container or scene.symbols.shape(type_.shape) or "?"
        for type_ in map(types.of, values)
    ]
    if len(shapes) == 1 and " " not in shapes[0]:
        return shapes[0]
    return textwrap.shorten(", ".join(shapes), SHAPE_CHARACTERS, placeholder=" …")


def _totals(scene: Scene) -> Iterator[str]:
    count = scene.parameters
    if failure := scene.model.failure:
        yield printable(f"{failure.sentence}, so this is what ran.")
    yield f"Operators in the model: {sum(len(graph.nodes) for graph in scene.model.graphs):,}"
    yield f"Parameters in the model: {'unknown' if count is None else format(count, ',')}"
    if symbols := scene.symbols.short:
        yield printable(", ".join(f"{short} = {name}" for name, short in symbols.items()))


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def _aligned(row: _Row, widths: list[int]) -> str:
    gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
    cells = [cell + gap for cell, gap in zip(row[:-1], gaps, strict=False)]
    return "  ".join([*cells, gaps[-1] + row[-1]]).rstrip()
