"""Draws a view as SVG with the front end's renderer, and paints PNG and PDF from that SVG."""

from __future__ import annotations

import math

from . import headless, painting
from .request import image_request, open_levels
from .state import ViewState
from .worker import ADVICE, run_apart

MAX_BOXES = 10_000
"""More would risk the time limit."""
PNG_SCALE = 3
MIN_PNG_SCALE = 0.75
"""Below this, text could not be read."""
MAX_PNG_SIDE = 32_000
MAX_PNG_PIXELS = 64_000_000
"""Browsers and image viewers refuse much more than these."""
MAX_PDF_SIDE = 14_400
"""In points. Acrobat crops a larger page."""


def render_image(state: ViewState, format: str) -> bytes:
    boxes = sum(len(level["boxes"]) for levels in open_levels(state) for level in levels)
    if boxes > MAX_BOXES:
        raise ValueError(
            f"This view has {boxes:,} boxes, and an image holds {MAX_BOXES:,}. {ADVICE}"
        )
    svg = run_apart(headless, image_request(state, state.levels.values())).decode()
    if format == "svg":
        return svg.encode()
    size = painting.size_of(svg)
    scale = _png_scale(*size) if format == "png" else min(1, MAX_PDF_SIDE / max(size))
    return run_apart(painting, svg, format, str(scale))


def _png_scale(width: int, height: int) -> float:
    scale = min(
        PNG_SCALE, MAX_PNG_SIDE / max(width, height), math.sqrt(MAX_PNG_PIXELS / (width * height))
    )
    if scale < MIN_PNG_SCALE:
        raise ValueError(
            f"This view is {width:,} by {height:,} points, too large for a readable "
            "PNG. Close some groups, or save as .svg or .pdf."
        )
    return scale
