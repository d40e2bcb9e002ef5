"""The results of a run that an author chose to put in a page."""

from __future__ import annotations

import base64
from dataclasses import replace

import numpy as np

from ..scene.captured import describe_captured, held_at, map_captured
from ..scene.targets import Target, Targets
from ..scene.wire.messages import PageValue
from .exhibits import with_maps
from .state import ViewState

MOST_ELEMENTS = 2_000_000


def with_values(state: ViewState, target: Target | None) -> ViewState:
    """Adds to a page the maps on show, and the results and maps of the target's boxes."""
    if target is None:
        return with_maps(state, ())
    scene = state.scene
    if scene.findings.run is None:
        raise ValueError("values= takes results from a run. Call view.run() first.")
    boxes = {box["id"]: box for level in state.levels.values() for box in level["boxes"]}
    values: list[PageValue] = []
    elements = 0
    places = Targets(scene).places(target)
    for place in places:
        pins = boxes[place.id]["outputs"] if place.id in boxes else []
        for value in (pin["value"] for pin in pins if "value" in pin):
            seen = held_at(scene, place, value)
            if not seen or not (captured := describe_captured(seen)):
                continue
            values.append({"box": place.id, "value": value, "captured": captured})
            if seen.array is None or not captured["canMap"]:
                continue
            elements += seen.array.size
            if elements > MOST_ELEMENTS:
                raise ValueError(
                    f"A page holds up to {MOST_ELEMENTS:,} elements of a run. "
                    "Name fewer boxes in values=, or run a smaller input."
                )
            array = np.abs(seen.array) if seen.array.dtype.kind == "c" else seen.array
            values[-1]["first"] = map_captured(scene, place, value, seen, None)
            values[-1]["elements"] = base64.b64encode(array.astype("<f8").tobytes()).decode()
    if not values:
        raise ValueError("The run observed no result of the boxes in values=. Name an operator.")
    return with_maps(replace(state, values=values), places)
