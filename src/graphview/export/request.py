"""What the front end's renderer is told of a view."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from ..scene.levels import LevelWriter
from ..scene.wire.levels import Level
from .privacy import shared_decorations
from .state import ViewState

_PACKED_TRAITS = ("_snapshot", "_log", "_batch", "_decorations", "_memory", "_watch", "_watch_tail")


def open_levels(state: ViewState) -> Iterator[list[Level]]:
    """Yields the levels that are drawn: a list for each depth from the top, then each inset's."""
    expanded = set(state.traits["expanded"]) & state.levels.keys()
    drawn: set[str] = set()
    for top in ("", *state.traits["insets"]):
        ids = [top] if top in state.levels else []
        while levels := [state.levels[id] for id in ids if id not in drawn]:
            yield levels
            drawn.update(ids)
            ids = [box["id"] for level in levels for box in level["boxes"] if box["id"] in expanded]


def image_request(state: ViewState, levels: Iterable[Level], message: str = "") -> str:
    """Returns an `ImageRequest` of js/src/headless/image.tsx, in JSON."""
    summary = LevelWriter(state.scene, final=state.final, brief=True).summary()
    request = {
        "snapshot": {"summary": summary, "levels": list(levels)},
        "decorations": shared_decorations(state.decorations),
        "traits": {name: v for name, v in state.traits.items() if name not in _PACKED_TRAITS},
        "message": message,
    }
    if state.unfocused:
        request["unfocused"] = {"summary": summary, "levels": list(state.unfocused.values())}
    return json.dumps(request, separators=(",", ":"), check_circular=False)
