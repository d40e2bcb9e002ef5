"""Narrows a picture to some boxes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..scene.insets import drawn_insets, drawn_levels
from ..scene.levels import LevelWriter
from ..scene.opening import frames_below
from ..scene.places import Place, way_to
from ..scene.wire.levels import BoxKind, Level, Segment, WireBox
from .exhibits import with_sprites_on_show
from .state import ViewState

FRAME = ""
"""The id of the top level, and of a segment's end that lies on its level's frame."""


def focused(state: ViewState, places: Sequence[Place], format: str, depth: int = 1) -> ViewState:
    """Returns the state for an export of these boxes, which are open at least `depth` deep.

    A page keeps the whole model and opens at them. Any other format shows them alone.
    """
    if not places:
        raise ValueError("The focus is empty, so there is nothing to draw. Name a block.")
    scene, traits = state.scene, state.traits.copy()
    opening = [*way_to(places), *frames_below(places, depth)]
    traits["expanded"] = list(dict.fromkeys([*traits["expanded"], *(f.id for f in opening)]))
    chosen = set(places)
    insets = drawn_insets(scene, set(traits["expanded"]), traits["insets"])
    traits["insets"] = [each.id for each in insets if not chosen.isdisjoint(each.ancestors())]
    traits["_bookmark"] = None
    traits["_focus"] = {"serial": 1, "boxes": [place.id for place in places]}
    writer = LevelWriter(scene, final=state.final)
    frames = drawn_levels(scene, traits["expanded"], traits["insets"])
    missing = {frame.id: writer.level(frame) for frame in frames if frame.id not in state.levels}
    state = replace(state, levels={**state.levels, **missing}, traits=traits)
    state = with_sprites_on_show(state)
    return state if format == "html" else _alone(state, places)


def _alone(state: ViewState, places: Sequence[Place]) -> ViewState:
    """Returns a state whose top level is these boxes, between the values they read and write."""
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
    # Ids are unique only within the levels that the links come from.
    top["links"] = [{**link, "id": str(index)} for index, link in enumerate(links.values())]
    around = {frame.id for place in outermost for frame in place.ancestors()}
    levels = {id: level for id, level in state.levels.items() if id not in around}
    alone, main = standing_alone(top), state.scene.model.main
    _name_ends_plainly(alone, {value.name for value in (*main.inputs, *main.outputs)})
    return replace(state, levels={**levels, "": alone}, unfocused=state.levels)


def _name_ends_plainly(level: Level, authored: set[str]) -> None:
    """Titles a block's main ends `input` and `output`. On a slide, `relu_9` says nothing."""
    main = {
        end
        for link in level["links"]
        if "side" not in link
        for end in (link["source"], link["target"])
    }
    for kind in ("input", "output"):
        ends = [box for box in level["boxes"] if box["kind"] == kind and box["id"] in main]
        if len(ends) == 1 and ends[0]["id"].startswith(">") and ends[0]["label"] not in authored:
            ends[0]["title"] = kind


def standing_alone(level: Level) -> Level:
    """Returns a level as the top level, with the ports on its frame as inputs and outputs."""
    names = {value["id"]: value.get("name", value["id"]) for value in level["values"]}
    ends: dict[str, WireBox] = {}

    def end(kind: BoxKind, port: str) -> str:
        id = f">{kind}>{port}"
        ends[id] = {
            "id": id,
            "kind": kind,
            "label": names.get(port, port),
            "category": "other",
            "inputs": [],
            "outputs": [],
        }
        return id

    kinds = {FRAME: "frame"} | {box["id"]: box["kind"] for box in level["boxes"]}
    drawn_already = ("frame", "input"), ("output", "frame")
    links: list[Segment] = [
        link.copy()
        for link in level["links"]
        if (kinds[link["source"]], kinds[link["target"]]) not in drawn_already
    ]
    for link in links:
        if link["source"] == FRAME:
            link["source"] = end("input", link["port"])
        if link["target"] == FRAME:
            link["target"] = end("output", link["port"])
    return {**level, "id": "", "boxes": [*level["boxes"], *ends.values()], "links": links}
