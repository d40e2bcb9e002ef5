"""Narrows a picture to some boxes and their direct neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..scene.places import Place
from ..scene.wire import Level, Traits
from .state import ViewState


def focused(state: ViewState, places: Sequence[Place]) -> ViewState:
    """The way to each place must be open. They become the top level, beside closed neighbours."""
    ids = {place.id for place in places}
    outermost = [p for p in places if not any(frame.id in ids for frame in p.ancestors())]
    top: Level = {"id": "", "boxes": [], "links": [], "values": []}
    for parent in dict.fromkeys(place.parent for place in outermost):
        level = state.levels[parent.id if parent else ""]
        links = [
            link
            for link in level["links"]
            if link["source"] and link["target"] and {link["source"], link["target"]} & ids
        ]
        kept = ids.union(*((link["source"], link["target"]) for link in links))
        top["boxes"] += [box for box in level["boxes"] if box["id"] in kept]
        top["links"] += links
        top["values"] += level["values"]
    neighbours = {box["id"] for box in top["boxes"]} - ids
    expanded = [box for box in state.traits["expanded"] if box not in neighbours]
    traits: Traits = {**state.traits, "expanded": expanded}
    return replace(state, levels={**state.levels, "": top}, traits=traits)
