"""The few marks that an image is made of. Each writes itself as SVG and for Graphviz.

y grows downwards, and upwards in Graphviz.
"""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .text import measure

Point = tuple[float, float]
Dash = Literal["solid", "dashed", "dotted"]
FONTS = "Helvetica,Arial,Liberation Sans,sans-serif"
_DASHES = {"solid": "", "dashed": ' stroke-dasharray="5 3"', "dotted": ' stroke-dasharray="1.5 3"'}


def _short(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0")


def _svg_points(points: Sequence[Point]) -> str:
    return " ".join(f"{_short(x)} {_short(y)}" for x, y in points)


def _svg_pen(color: str | None, width: float, dash: Dash) -> str:
    thickness = f' stroke-width="{width}"' if width != 1 else ""
    return f' stroke="{color}"{thickness}{_DASHES[dash]}' if color else ""


def _counted(text: str) -> str:
    return f"{len(text.encode())} -{text}"


def _xdot_points(points: Sequence[Point], origin: Point) -> str:
    return f"{len(points)} {_svg_points([(x - origin[0], origin[1] - y) for x, y in points])}"


def _xdot_pen(color: str, width: float, dash: Dash) -> str:
    return f"S {_counted(dash)} S {_counted(f'setlinewidth({width})')} c {_counted(color)}"


@dataclass(frozen=True)
class Card:
    x: float
    y: float
    width: float
    height: float
    radius: float
    fill: str
    line: str | None = None
    pen: float = 1
    dash: Dash = "solid"

    def corners(self) -> Sequence[Point]:
        return (self.x, self.y), (self.x + self.width, self.y + self.height)

    def svg(self) -> str:
        return (
            f'<rect x="{_short(self.x)}" y="{_short(self.y)}" width="{_short(self.width)}" '
            f'height="{_short(self.height)}" rx="{_short(self.radius)}" fill="{self.fill}"'
            f"{_svg_pen(self.line, self.pen, self.dash)}/>"
        )

    def xdot(self, origin: Point) -> str:
        (left, top), (right, bottom) = self.corners()
        far, near = self.radius, self.radius * 0.448
        points = [(left, top + far)]
        turns = (left, top, 1, 0), (right, top, 0, 1), (right, bottom, -1, 0), (left, bottom, 0, -1)
        for x, y, dx, dy in turns:
            start = x - dy * far, y + dx * far
            points += [points[-1], start, start, (x - dy * near, y + dx * near)]
            points += [(x + dx * near, y + dy * near), (x + dx * far, y + dy * far)]
        points += [points[-1], points[0], points[0]]
        pen = _xdot_pen(self.line or self.fill, self.pen, self.dash)
        return f"{pen} C {_counted(self.fill)} b {_xdot_points(points, origin)}"


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]
    color: str
    pen: float
    dash: Dash

    def corners(self) -> Sequence[Point]:
        return self.points

    def svg(self) -> str:
        path = f"M{_svg_points(self.points[:1])}C{_svg_points(self.points[1:])}"
        return f'<path d="{path}" fill="none"{_svg_pen(self.color, self.pen, self.dash)}/>'

    def xdot(self, origin: Point) -> str:
        pen = _xdot_pen(self.color, self.pen, self.dash)
        return f"{pen} B {_xdot_points(self.points, origin)}"


@dataclass(frozen=True)
class Polygon:
    points: Sequence[Point]
    color: str

    def corners(self) -> Sequence[Point]:
        return self.points

    def svg(self) -> str:
        return f'<path d="M{_svg_points(self.points)}z" fill="{self.color}"/>'

    def xdot(self, origin: Point) -> str:
        pen = _xdot_pen(self.color, 0.1, "solid")
        return f"{pen} C {_counted(self.color)} P {_xdot_points(self.points, origin)}"


@dataclass(frozen=True)
class Words:
    x: float
    y: float
    """Of the line's middle."""
    text: str
    """Printable."""
    size: float
    color: str
    style: Literal["", "Bold", "Italic"] = ""
    centred: bool = True

    @property
    def width(self) -> float:
        return measure(self.text, self.size, bold=self.style == "Bold")

    def corners(self) -> Sequence[Point]:
        left = self.x - self.width / 2 * self.centred
        return (left, self.y - self.size / 2), (left + self.width, self.y + self.size / 2)

    def svg(self) -> str:
        style = {"": "", "Bold": ' font-weight="bold"', "Italic": ' font-style="italic"'}
        anchor = "" if self.centred else ' text-anchor="start"'
        return (
            f'<text x="{_short(self.x)}" y="{_short(self.y + 0.35 * self.size)}" '
            f'font-size="{self.size}" fill="{self.color}"{style[self.style]}{anchor}>'
            f"{html.escape(self.text, quote=False)}</text>"
        )

    def dot_attributes(self, origin: Point) -> str:
        """Of a pinned node, because text in a background crashes Graphviz."""
        x = self.x + (0 if self.centred else self.width / 2) - origin[0]
        label = html.escape(self.text).replace("\\", "\\\\") + ("" if self.centred else "\\l")
        return (
            f'pos="{x:.1f},{origin[1] - self.y:.1f}" width={self.width / 72:.3f} label="{label}" '
            f'fontname="{FONTS}, {self.style}" fontsize={self.size} fontcolor="{self.color}"'
        )


Mark = Card | Curve | Polygon | Words


def extent(marks: Sequence[Mark]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    xs, ys = zip(*[point for mark in marks for point in mark.corners()] or [(0, 0)], strict=True)
    return min(xs), min(ys), max(xs), max(ys)
