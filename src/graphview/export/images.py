"""SVG, PNG and PDF of one drawing. Graphviz's cairo paints the last two."""

from __future__ import annotations

import html
import math

from . import engine
from .drawing import draw
from .figure import figure_of
from .layout import lay_out
from .marks import FONTS, Card, Mark, Words, extent
from .palette import WHITE
from .state import ViewState
from .text import printable, shorten

MAX_BOXES = 10_000
PNG_SCALE = 3
MIN_PNG_SCALE = 0.75
"""Below this, text could not be read."""
MAX_PNG_SIDE = 32_000
MAX_PNG_PIXELS = 64_000_000
MAX_PDF_SIDE = 14_400
"""In points. Acrobat crops a larger page."""
_MARGIN = 12


def render_image(state: ViewState, format: str) -> bytes:
    figure = figure_of(state)
    if len(figure.items) > MAX_BOXES:
        raise ValueError(
            f"This view has {len(figure.items):,} boxes, and an image holds {MAX_BOXES:,}. "
            "Close some groups, or save as .html or .dot."
        )
    marks = draw(figure, lay_out(figure, engine.run_apart))
    if format == "svg":
        return to_svg(marks, state.scene.model.name).encode()
    page = _page(marks)
    # Graphviz's page starts at the origin, which is the lower left corner.
    origin = page.x, page.y + page.height
    side = MAX_PDF_SIDE / 72
    scale = f"dpi={72 * _png_scale(page):.2f}" if format == "png" else f'dpi=72 size="{side}"'
    source = [
        f'digraph {{ pad=0 margin=0 notranslate=true bb="0,0,{page.width},{page.height}" {scale}',
        "node [shape=none margin=0 height=0]",
    ]
    background = []
    for index, mark in enumerate((page, *marks)):
        if isinstance(mark, Words):
            source.append(f"{index} [{mark.dot_attributes(origin)}]")
        else:
            background.append(mark.xdot(origin))
    return engine.run_apart("\n".join([*source, "}"]), format, "nop2", " ".join(background))


def to_svg(marks: list[Mark], title: str) -> str:
    page = _page(marks)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{page.width}" height="{page.height}" '
        f'viewBox="{page.x} {page.y} {page.width} {page.height}" role="img" '
        f'font-family="{FONTS}" text-anchor="middle">'
        f"<title>{html.escape(printable(shorten(title, 200)))}</title>"
        f"{''.join(mark.svg() for mark in (page, *marks))}</svg>"
    )


def _page(marks: list[Mark]) -> Card:
    left, top, right, bottom = map(round, extent(marks))
    width, height = right - left + 2 * _MARGIN, bottom - top + 2 * _MARGIN
    return Card(left - _MARGIN, top - _MARGIN, width, height, 0, WHITE)


def _png_scale(page: Card) -> float:
    scale = min(
        PNG_SCALE,
        MAX_PNG_SIDE / max(page.width, page.height),
        math.sqrt(MAX_PNG_PIXELS / (page.width * page.height)),
    )
    if scale < MIN_PNG_SCALE:
        raise ValueError(
            f"This view is {page.width:,} by {page.height:,} points, too large for a readable "
            "PNG. Close some groups, or save as .svg or .pdf."
        )
    return scale
