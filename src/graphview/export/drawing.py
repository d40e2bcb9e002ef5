"""Draws a laid-out figure in the widget's look."""

from __future__ import annotations

import math
from collections.abc import Iterator

from .coloring import Coloring, ramp_at
from .faces import LABEL, SMALL, stub_label
from .figure import Figure, Item, faded
from .layout import Layout, Route, Spot
from .marks import Card, Curve, Dash, Mark, Polygon, Words, extent
from .palette import MUTED, NOTE_FILL, NOTE_LINE, TEXT, WHITE, mix
from .text import count_text, fit, measure, wrap_note

_NOTE_WIDTH = 200


def draw(figure: Figure, layout: Layout) -> list[Mark]:
    spots = layout.spots.items()
    marks: list[Mark] = []
    marks += (mark for item, spot in spots if item.children for mark in _body(item, spot))
    marks += (mark for route in layout.routes for mark in _link(route))
    marks += (mark for item, spot in spots if not item.children for mark in _body(item, spot))
    marks += (mark for item, spot in spots for mark in (*_texts(item, spot), *_tags(item, spot)))
    marks += (mark for route in layout.routes for mark in _link_texts(route))
    left, _, right, bottom = extent(marks)
    marks += _notes(layout, right + 24)
    if figure.coloring:
        marks += _legend(figure.coloring, left, bottom + 24, max(right - left, 240))
    return marks


def _body(item: Item, spot: Spot) -> Iterator[Mark]:
    x, y, width, height = spot.bounds
    kind, depth = item.box["kind"], spot.face.depth
    radius = 8 if item.children else {"input": 13, "output": 13, "tensor": 2}.get(kind, 6)
    if item.highlight:
        color = faded(item.highlight, item.dimmed)
        yield Card(x - 4, y - 4, width + depth + 8, height + depth + 8, radius + 4, color)
    for shift in (depth, depth / 2) if depth else ():
        yield Card(x + shift, y + shift, width, height, radius, item.fill, mix(item.line, 0.55))
    if "change" in item.box and item.box["change"]["kind"] == "removed":
        yield Card(x, y, width, height, radius, WHITE, faded(MUTED, item.dimmed), 1, "dotted")
        return
    dash: Dash = "dashed" if kind == "input" else "solid"
    yield Card(x, y, width, height, radius, item.fill, item.line, 1 + (kind == "output"), dash)
    if kind == "function":
        lining = mix(item.line, 0.5)
        yield Card(x + 2.5, y + 2.5, width - 5, height - 5, radius - 2, item.fill, lining)


def _texts(item: Item, spot: Spot) -> Iterator[Mark]:
    face, (x, y, width, _) = spot.face, spot.bounds
    strong = faded(TEXT, item.dimmed)
    is_filled = (item.amount or item.highlight) and not item.children
    weak = strong if is_filled else faded(MUTED, item.dimmed)
    if spot.title:
        x, y = spot.title[0] - face.width / 2 + 3, spot.title[1]
        label = Words(x, y, face.label, LABEL, strong, "Bold", centred=False)
        x += label.width + 10
        for words in (label, *(Words(x, y, t, SMALL, weak, centred=False) for t in face.lines)):
            # Links pass behind a title.
            yield Card(words.x - 1, y - 6, words.width + 2, 12, 2, item.fill)
            yield words
        return
    yield Words(x + width / 2, y + 13, face.label, LABEL, strong, "Bold")
    for row, line in enumerate(face.lines):
        yield Words(x + width / 2, y + 27.5 + 12.5 * row, line, SMALL, weak)


def _tags(item: Item, spot: Spot) -> Iterator[Mark]:
    """Pills along the top edge, from the right."""
    tags = [(count_text(count), mix(color, 0.34), color) for color, count in item.badges]
    if change := item.box.get("change"):
        tags.append((change["kind"], WHITE, item.line))
    if not item.children and (held := item.box.get("changesHeld")):
        tags.append((f"{count_text(held)} change{'s' * (held > 1)}", WHITE, item.line))
    if item.box.get("differences"):
        tags.append(("≠", WHITE, item.line))
    if item.amount and not item.box.get("detail", "").startswith(f"{item.amount} "):
        tags.insert(0, (fit(item.amount, SMALL, 90), WHITE, item.line))
    x, y, width, _ = spot.bounds
    right = x + width + 5
    for text, fill, line in tags:
        size = max(16, measure(text, SMALL, bold=True) + 9)
        yield Card(right - size, y - 9, size, 14, 7, fill, line)
        yield Words(right - size / 2, y - 2, text, SMALL, faded(TEXT, item.dimmed), "Bold")
        right -= size + 2


def _link(route: Route) -> Iterator[Mark]:
    edge, is_bundle = route.strand.edge, route.strand.count > 1
    dash: Dash = "dotted" if edge.control else "dashed" if edge.back else "solid"
    yield Curve(route.curve, edge.color, 2.8 if is_bundle else 1.2, dash)
    (x, y), (tip_x, tip_y) = route.curve[-1], route.tip
    scale = (4.5 if is_bundle else 3.2) / (math.hypot(tip_x - x, tip_y - y) or 1)
    dx, dy = (tip_y - y) * scale, (x - tip_x) * scale
    yield Polygon([route.tip, (x + dx, y + dy), (x - dx, y - dy)], edge.color)


def _link_texts(route: Route) -> Iterator[Mark]:
    color = faded(MUTED, route.strand.edge.dimmed)
    if route.label:
        yield Words(*route.label, route.strand.text, SMALL, color)
    if route.stub:
        yield Words(*route.stub, stub_label(route.strand.edge), SMALL, color, "Italic")


def _notes(layout: Layout, left: float) -> Iterator[Mark]:
    """In the margin, where they cover nothing. A number ties each to its box."""
    noted = [(spot.bounds, item.notes) for item, spot in layout.spots.items() if item.notes]
    top = -math.inf
    for number, ((x, y, *_), notes) in enumerate(sorted(noted, key=lambda n: n[0][1::-1]), 1):
        lines = wrap_note("\n".join(notes), 11, _NOTE_WIDTH - 24)
        top, height = max(top, y), 14 * len(lines) + 14
        yield Card(left, top, _NOTE_WIDTH, height, 4, NOTE_FILL, mix(NOTE_LINE, 0.4))
        for row, line in enumerate(lines):
            yield Words(left + 12, top + 14 + 14 * row, line, 11, TEXT, centred=False)
        for pin_x, pin_y in (x, y), (left, top):
            yield Card(pin_x - 8, pin_y - 8, 16, 16, 8, NOTE_LINE)
            yield Words(pin_x, pin_y, str(number), SMALL, WHITE, "Bold")
        top += height + 14


def _legend(coloring: Coloring, left: float, y: float, width: float) -> Iterator[Mark]:
    yield Words(left, y, fit(coloring.title, 11, width), 11, TEXT, "Bold", centred=False)
    x, y = left, y + 18
    if coloring.bounds:
        for step in range(40):
            yield Card(x + 4 * step, y - 6, 4, 10, 0, color := ramp_at(step / 39), color)
        low, high = (fit(bound, SMALL, 75) for bound in coloring.bounds)
        yield Words(x, y + 14, low, SMALL, MUTED, centred=False)
        yield Words(x + 160 - measure(high, SMALL), y + 14, high, SMALL, MUTED, centred=False)
    for paint in coloring.classes:
        text = fit(paint.text, SMALL, 200)
        if x > left and x + 16 + measure(text, SMALL) > left + width:
            x, y = left, y + 16
        fill = paint.color if paint.solid else mix(paint.color, 0.14)
        yield Card(x, y - 5.5, 11, 11, 3, fill, paint.color)
        yield Words(x + 16, y, text, SMALL, MUTED, centred=False)
        x += 30 + measure(text, SMALL)
