"""Asks dot where blank boxes of known sizes go. It sees no text, so it loads no font."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .faces import SMALL, Face, Strand, face_of, strands_of, stub_label
from .figure import RANK_DIRECTIONS, Figure, Item
from .marks import Point
from .text import measure

Engine = Callable[[str, str], bytes]
Bounds = tuple[float, float, float, float]
"""Left, top, width and height."""


@dataclass(frozen=True)
class Spot:
    face: Face
    bounds: Bounds
    title: Point | None
    """The middle of an open box's title."""


@dataclass(frozen=True)
class Route:
    strand: Strand
    curve: list[Point]
    """Cubic Bézier points, which stop short of the arrow's tip."""
    tip: Point
    label: Point | None
    stub: Point | None


@dataclass(frozen=True)
class Layout:
    spots: dict[Item, Spot]
    routes: list[Route]


def lay_out(figure: Figure, engine: Engine) -> Layout:
    faces = {item: face_of(item) for item in figure.items}
    strands = strands_of(figure)
    placed = json.loads(engine(_source(figure, faces, strands), "json0"))
    objects = {entry["name"]: entry for entry in placed.get("objects", [])}
    spots = {item: _spot(face, objects[item.name]) for item, face in faces.items()}
    routes = []
    for entry in placed.get("edges", []):
        index = int(entry["id"])
        if "pos" not in entry:
            raise RuntimeError("Graphviz lost a link of this view. Close some groups and retry.")
        tip, *rest = entry["pos"].split()
        curve = [_point(point) for point in rest]
        stub = objects.get(f"stub{index}")
        routes.append(
            Route(
                strands[index],
                curve[::-1] if tip.startswith("s") else curve,
                _point(tip[2:]),
                _point(entry["lp"]) if entry.get("lp") else None,
                _point(stub["pos"]) if stub else None,
            )
        )
    return Layout(spots, routes)


def _point(text: str) -> Point:
    x, y = text.split(",")
    return float(x), -float(y)


def _spot(face: Face, entry: dict[str, Any]) -> Spot:
    if "bb" in entry:
        left, bottom, right, top = map(float, entry["bb"].split(","))
        return Spot(face, (left, -top, right - left, top - bottom), _point(entry["lp"]))
    x, y = _point(entry["pos"])
    left, top = x - (face.width + face.depth) / 2, y - (face.height + face.depth) / 2
    return Spot(face, (left, top, face.width, face.height), None)


def _blank_label(width: float, height: float) -> str:
    cell = f'<TD WIDTH="{width:.0f}" HEIGHT="{height:.0f}"></TD>'
    return f'label=<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0"><TR>{cell}</TR></TABLE>>'


def _node(name: str, width: float, height: float) -> str:
    return f"{name} [width={width / 72:.3f} height={height / 72:.3f}]"


def _source(figure: Figure, faces: dict[Item, Face], strands: list[Strand]) -> str:
    is_vertical = figure.direction in ("down", "up")
    lines = [
        f"digraph {{ rankdir={RANK_DIRECTIONS[figure.direction]} compound=true newrank=true",
        f"nodesep=0.28 ranksep={0.3 if is_vertical else 0.4} labeljust=l",
        'node [shape=box fixedsize=true label=""] edge [arrowsize=0.6]',
    ]
    stubs: defaultdict[Item, list[str]] = defaultdict(list)
    edges = []
    for index, strand in enumerate(strands):
        edge = strand.edge
        tail, head, clips = edge.ends()
        if edge.stub:
            tail = f"stub{index}"
            stubs[edge.target].append(_node(tail, measure(stub_label(edge), SMALL) + 6, 14))
        elif edge.back:
            tail, head = head, tail
            clips = {"lhead" if end == "ltail" else "ltail": at for end, at in clips.items()}
            clips["dir"] = "back"
        options = [f"id={index}", *(f"{name}={value}" for name, value in clips.items())]
        if strand.text:
            options.append(_blank_label(measure(strand.text, SMALL) + 10, 12))
        edges.append(f"{tail} -> {head} [{' '.join(options)}]")

    def add(item: Item) -> None:
        face = faces[item]
        lines.extend(stubs[item])
        if not item.children:
            lines.append(_node(item.name, face.width + face.depth, face.height + face.depth))
            return
        lines.append(f"subgraph {item.name} {{ margin=12 {_blank_label(face.width, face.height)}")
        lines.append(f"labelloc={'b' if figure.direction == 'up' else 't'}")
        for child in item.children:
            add(child)
        lines.append("}")

    for item in figure.items:
        if item.parent is None:
            add(item)
    return "\n".join([*lines, *edges, "}"])
