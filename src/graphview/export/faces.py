"""The texts and sizes of boxes and links in an image."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from .figure import Edge, Figure, Item
from .text import fit, fit_words, measure, shape_text

LABEL, SMALL = 12, 10
"""Font sizes."""
STACK_DEPTH = 8
_MAX_TEXT = 260


@dataclass(frozen=True)
class Face:
    """A closed box, or the title of an open one."""

    label: str
    lines: list[str]
    width: float
    height: float
    depth: float = 0
    """How far a stack's rear cards reach."""


@dataclass(frozen=True)
class Strand:
    """One line, for all the edges that join two boxes in the same way."""

    edge: Edge
    count: int
    text: str


def face_of(item: Item) -> Face:
    box = item.box
    label = fit(box["label"], LABEL, _MAX_TEXT, bold=True)
    width = measure(label, LABEL, bold=True)
    texts = [box.get("detail"), None if item.children else box.get("shapes")]
    lines = [fit_words(text, SMALL, _MAX_TEXT) for text in texts if text]
    widths = [measure(line, SMALL) for line in lines]
    if item.children:
        return Face(label, lines, width + sum(widths) + 8 + 10 * len(lines), 16)
    width = max(120, 28 + max([width, *widths]))
    depth = STACK_DEPTH if box.get("repeat", 1) > 1 else 0
    return Face(label, lines, round(width), 26 + 12.5 * len(lines), depth)


def strands_of(figure: Figure) -> list[Strand]:
    bundles: defaultdict[object, list[Edge]] = defaultdict(list)
    arriving: defaultdict[Item, set[str]] = defaultdict(set)
    for edge in figure.edges:
        apart = edge.argument, edge.stub and edge.stub_text
        bundles[edge.source, edge.target, edge.control, edge.back, edge.dimmed, apart].append(edge)
        arriving[edge.target].add(shape_text(edge.value))
    strands = []
    labelled: set[tuple[Item, str]] = set()
    for edge, *others in bundles.values():
        count = len({edge.port, *(other.port for other in others)})
        shape = shape_text(edge.value)
        # A shape is written where it changes, once, and not if a box beside it says it.
        said = " ".join(
            f"{end.box.get('detail')} {end.box.get('shapes')}" for end in (edge.source, edge.target)
        )
        if count > 1:
            shape = "" if edge.control else f"{count} tensors"
        elif (
            edge.stub
            or shape in arriving[edge.source]
            or shape in said.split()
            or f"[{shape.replace('×', ',')}]" in said
            or (edge.source, shape) in labelled
        ):
            shape = ""
        labelled.add((edge.source, shape))
        parts = fit(edge.argument, SMALL, 80), fit(shape, SMALL, 150)
        strands.append(Strand(edge, count, ": ".join(filter(None, parts))))
    return strands


def stub_label(edge: Edge) -> str:
    return fit(edge.stub_text, SMALL, 120)
