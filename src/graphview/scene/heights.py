"""Estimates how tall the browser will draw the first view, so that the widget opens at that size.

The sizes follow js/src/layout. The height is sent before anything is laid out, so nothing jumps.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from .places import Place
from .wire.levels import Exhibit, Level, WireBox

HEIGHTS = (520, 860)
"""The least leaves room for the inspector, and the most fits a laptop's screen."""
TALL_ROWS = 12
"""An overview with this many rows leaves out its blocks' third lines."""
_BARS = 104
"""The toolbar, the status line and the margins around the picture."""
_REPORT_BAR = 36
_GAP, _ENDS, _TITLE, _INSET_TITLE, _PORT_LABELS = 21, 10, 24, 48, 36
_CIRCLE, _FIRST_LINE, _LINE, _CARDS = 20, 26, 13, 8
_EXHIBIT_ROW, _TOKENS_WIDTH, _LETTER, _CHIP = 19, 210, 6, 11


def fitting_height(
    levels: Mapping[str, Level], expanded: Container[str], insets: Sequence[Place], *, bars: int
) -> int:
    """A height in pixels at which the overview and its insets show at their full size.

    `bars` counts those for a run's verdict and for a legend.
    """
    columns: defaultdict[tuple[Place, bool], int] = defaultdict(int)
    for inset in insets:
        # The insets of one inset's boxes stand one above another.
        is_inner = inset.parent in insets and inset.kind != "repeat"
        column = inset.parent if is_inner and inset.parent else inset
        frame = _INSET_TITLE + (0 if is_inner else _PORT_LABELS)
        columns[column, is_inner] += frame + _height(levels, inset.id, expanded)
    bars = bars or any("failed" in box for box in levels[""]["boxes"])
    needed = _BARS + _REPORT_BAR * bars + max([_height(levels, "", expanded), *columns.values()])
    return min(max(needed, HEIGHTS[0]), HEIGHTS[1])


def _height(levels: Mapping[str, Level], id: str, expanded: Container[str]) -> int:
    level = levels[id]
    rows = _rows(level)
    is_tall = max(rows.values(), default=0) >= TALL_ROWS
    heights: defaultdict[int, int] = defaultdict(int)
    for box in level["boxes"]:
        if box["id"] in expanded and box["id"] in levels:
            own = _height(levels, box["id"], expanded) + (0 if "wrapper" in box else _TITLE)
        else:
            own = _closed_height(box, is_tall)
        heights[rows[box["id"]]] = max(heights[rows[box["id"]]], own + _GAP)
    # A U climbs again beside its way down.
    skips = [rows[link["source"]] for link in level["links"] if "skip" in link]
    last = max(skips) + 3 if skips and not id else len(rows) * 2
    return _ENDS + sum(height for row, height in heights.items() if row <= last)


def _rows(level: Level) -> dict[str, int]:
    sources: defaultdict[str, list[tuple[str, bool]]] = defaultdict(list)
    for link in level["links"]:
        if link["source"] and "back" not in link and link.get("side") != "encoder":
            sources[link["target"]].append((link["source"], "side" in link))
    tables = {box["id"] for box in level["boxes"] if box.get("topic") == "position_embedding"}
    rows: dict[str, int] = {}
    for box in level["boxes"]:
        if "idle" in box:
            rows[box["id"]] = 1 + max(rows.values(), default=0)
            continue
        own = sources[box["id"]]
        flanks = {source for source, is_side in own if is_side or source in tables}
        above = (rows.get(s, 0) + (bool(flanks) and s not in flanks) for s, _ in own)
        rows[box["id"]] = 1 + max(above, default=0)
        rows.update(dict.fromkeys(flanks, rows[box["id"]] - 1))
    return rows


def _exhibit_height(exhibit: Exhibit) -> int:
    if exhibit["kind"] == "heads":
        return math.ceil(exhibit["count"] / exhibit["columns"]) * (exhibit["side"] + 3) + 5
    if exhibit["kind"] == "tokens":
        width = sum(_LETTER * len(text) + _CHIP for _, text in exhibit["tokens"])
        return _EXHIBIT_ROW * math.ceil(width / _TOKENS_WIDTH) + 5
    if exhibit["kind"] == "image":
        return exhibit["height"] + 8
    return _EXHIBIT_ROW * len(exhibit["bars"]) + 5


def _closed_height(box: WireBox, is_tall: bool) -> int:
    if "glyph" in box:
        return _CIRCLE
    if exhibit := box.get("exhibit"):
        return _FIRST_LINE + _LINE * (exhibit["kind"] == "heads") + _exhibit_height(exhibit)
    has_third = "note" in box or ("shapes" in box and "slab" not in box)
    lines = ("detail" in box) + (has_third and not (is_tall and "canOpen" in box))
    return _FIRST_LINE + lines * _LINE + _CARDS * ("repeat" in box)
