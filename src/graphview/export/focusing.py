"""Narrows a picture to some boxes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..scene.places import Place
from ..scene.wire import Level, Segment
from .split import standing_alone
from .state import ViewState


def focused(state: ViewState, places: Sequence[Place]) -> ViewState:
    """They become the top level, between the values that they read and write.

    The way to each must be open.
    """
    chosen = set(places)
    outermost = [place for place in places if chosen.isdisjoint(place.ancestors())]
    ids = {place.id for place in outermost}
    top: Level = {"id": "", "boxes": [], "links": [], "values": []}
    links: dict[tuple[str, ...], Segment] = {}
    for parent in dict.fromkeys(place.parent for place in outermost):
        level = state.levels[parent.id if parent else ""]
        top["boxes"] += [box for box in level["boxes"] if box["id"] in ids]
        top["values"] += level["values"]
        for link in level["links"]:
            source, target = (end if end in ids else "" for end in (link["source"], link["target"]))
            if target:
                key = source, target, link.get("targetPort", link["port"])
                links[key] = {**link, "source": source}
            elif source:  # One output stands for all of the value's readers.
                links[source, link["port"]] = {**link, "target": "", "argument": ""}
    top["links"] = list(links.values())
    return replace(state, levels={**state.levels, "": standing_alone(top)})
