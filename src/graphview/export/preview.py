"""The picture that a displayed view carries, for readers who have no kernel.

It delays the first draw, so it is laid out in this process, and only ever small. It is SVG,
because painting a PNG would first load the system's fonts.
"""

from __future__ import annotations

from . import engine
from .drawing import draw
from .figure import Figure, figure_of
from .images import to_svg
from .layout import lay_out
from .marks import Words
from .palette import MUTED
from .state import ViewState

MAX_BOXES = 80
MAX_TOP_BOXES = 200
"""For the top level, which has nothing to fall back to."""
_LINKS_PER_BOX = 3


def preview_svg(state: ViewState) -> str:
    name = state.scene.model.name
    figure = figure_of(state, _deepest_that_fits(state))
    if not _fits(figure, MAX_BOXES):
        figure = figure_of(state, 0)
    if not _fits(figure, MAX_TOP_BOXES):
        text = f"{len(figure.items):,} boxes are too many for a picture. Run the cell to see them."
        return to_svg([Words(0, 0, text, 12, MUTED)], name)
    return to_svg(draw(figure, lay_out(figure, engine.run)), name)


def _fits(figure: Figure, boxes: int) -> bool:
    pairs = {(edge.source, edge.target, edge.argument) for edge in figure.edges}
    return len(figure.items) <= boxes and len(pairs) <= _LINKS_PER_BOX * boxes


def _deepest_that_fits(state: ViewState) -> int:
    expanded = set(state.traits["expanded"]) & state.levels.keys()
    row = state.levels[""]["boxes"]
    depth, count = 0, len(row)
    while True:
        frames = [state.levels[box["id"]] for box in row if box["id"] in expanded]
        row = [box for frame in frames for box in frame["boxes"]]
        count += len(row)
        if not row or count > MAX_BOXES:
            return depth
        depth += 1
