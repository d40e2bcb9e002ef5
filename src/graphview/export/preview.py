"""The still picture that a displayed view carries, for readers who have no kernel.

It delays the first draw, so it is always small, and one renderer in this process draws them all.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ..scene.places import way_to
from ..scene.wire.levels import Level
from .headless import Renderer
from .request import image_request, open_levels
from .state import ViewState

MAX_BOXES = 80
MAX_TOP_BOXES = 200
"""For the top level, which has nothing to fall back to."""
_LINKS_PER_BOX = 3
"""A more tangled picture could keep Graphviz busy, and here it has no time limit."""


def preview_svg(state: ViewState) -> str:
    """Returns an SVG of the view, or of its upper levels if it is large."""
    return prepared_preview(state)()


def prepared_preview(state: ViewState) -> Callable[[], str]:
    """Returns a function that draws that SVG without the scene, so any thread may call it."""
    request = _request_for(state)
    return lambda: _thread().submit(lambda: _renderer().draw(request)).result()


def prepare_previews() -> None:
    """Starts the renderer in the background, so that the first picture need not wait for it."""
    with suppress(RuntimeError):  # Python starts no thread while it exits.
        _thread().submit(_renderer)


@cache
def _thread() -> ThreadPoolExecutor:
    """Returns the one thread that uses the renderer. QuickJS crashes if another does."""
    return ThreadPoolExecutor(1, "graphview-preview")


_renderer = cache(Renderer)

if hasattr(os, "register_at_fork"):  # A forked process inherits no threads.
    os.register_at_fork(after_in_child=_thread.cache_clear)
    os.register_at_fork(after_in_child=_renderer.cache_clear)


def _request_for(state: ViewState) -> str:
    shown, *deeper = open_levels(state)
    if not _fits(shown, MAX_TOP_BOXES):
        count = len(shown[0]["boxes"])
        message = f"{count:,} boxes are too many for a picture. Run the cell to see them."
        return image_request(state, [], message)
    for levels in deeper:
        if not _fits(shown + levels, MAX_BOXES):
            break
        shown += levels
    traits = state.traits.copy()
    ids = {level["id"] for level in shown}
    traits["expanded"] = [id for id in traits["expanded"] if id in ids]
    traits["insets"] = [id for id in traits["insets"] if id in ids]
    # An inset finds its place through the closed levels around it.
    ids.update(frame.id for frame in way_to(filter(None, map(state.scene.find, traits["insets"]))))
    is_all_needed = _depends_on_closed_levels(state)
    held = [level for id, level in state.levels.items() if is_all_needed or id in ids]
    return image_request(replace(state, traits=traits), held)


def _fits(levels: list[Level], boxes: int) -> bool:
    lines = {
        (level["id"], link["source"], link["target"], link.get("argument"))
        for level in levels
        for link in level["links"]
    }
    count = sum(len(level["boxes"]) for level in levels)
    return count <= boxes and len(lines) <= _LINKS_PER_BOX * boxes


def _depends_on_closed_levels(state: ViewState) -> bool:
    """Whether a trace, a note or the range of parameter counts reaches into closed groups."""
    traits = state.traits
    return bool(
        traits["_trace"] or state.decorations.get("notes") or traits["_color"] == "parameters"
    )
