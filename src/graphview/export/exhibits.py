"""The maps of a run that an export holds: those on show, and those that `values=` names."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..ir import ModelError
from ..scene.exhibits.attentions import has_own_attention
from ..scene.exhibits.boxes import exhibited_run
from ..scene.exhibits.heads import heads_at
from ..scene.exhibits.sheets import PAGE, sheet_of
from ..scene.exhibits.sprites import sprites_in, sprites_on_show
from ..scene.places import Place
from ..scene.scene import Scene
from ..scene.wire.decorations import Sprite
from ..scene.wire.messages import HeadMap, PageMaps, Sheet
from .state import ViewState

_MOST_BYTES = 48 << 20
"""Of maps in a page, before compression."""
_MOST_BYTES_UNASKED = 4 << 20


def with_sprites_on_show(state: ViewState) -> ViewState:
    """For a state in which other boxes have been opened."""
    return _with(
        state, sprites_on_show(state.scene, state.traits["expanded"], state.traits["insets"])
    )


def with_maps(state: ViewState, asked: Sequence[Place]) -> ViewState:
    """Adds the large map of each head and the sheets of channels, for a page."""
    scene = state.scene
    if scene.findings.run is None:
        return state
    within = [place for top in asked for place in _walk(top, state)]
    attentions = [place for place in within if has_own_attention(place)]
    maps = [_maps(scene, place, has_sheets=True) for place in dict.fromkeys([*asked, *attentions])]
    if sum(map(_size, maps)) > _MOST_BYTES:
        raise ValueError(
            f"A page holds up to {_MOST_BYTES >> 20} MB of maps. "
            "Name fewer boxes in values=, or run a shorter input."
        )
    shown = (scene.find(sprite["box"]) for sprite in state.decorations.get("sprites", ()))
    others = [place for place in shown if place and has_own_attention(place)]
    unasked = [_maps(scene, place, has_sheets=False) for place in others if place not in attentions]
    maps += unasked if sum(map(_size, unasked)) <= _MOST_BYTES_UNASKED else []
    state = replace(state, maps=[each for each in maps if each["heads"] or each["sheets"]])
    if exhibited_run(scene) is None:
        return state
    ids = {place.id for place in within}
    levels = (place.parent for place in within if place.parent)
    return _with(state, [each for each in sprites_in(scene, levels, set()) if each["box"] in ids])


def _with(state: ViewState, sprites: Sequence[Sprite]) -> ViewState:
    by_box = {each["box"]: each for each in (*state.decorations.get("sprites", ()), *sprites)}
    if not by_box:
        return state
    return replace(state, decorations={**state.decorations, "sprites": list(by_box.values())})


def _walk(place: Place, state: ViewState) -> Iterator[Place]:
    yield place
    for child in place.children if place.id in state.levels else ():
        yield from _walk(child, state)


def _maps(scene: Scene, place: Place, *, has_sheets: bool) -> PageMaps:
    heads: list[HeadMap] = []
    with suppress(ModelError):  # The box says so already.
        if found := heads_at(scene, place):
            heads = [found.map(head) for head in range(found.map(0)["heads"])]
    sheets: list[Sheet] = []
    if has_sheets and (first := sheet_of(scene, place, 0)):
        pages = (sheet_of(scene, place, at // PAGE) for at in range(PAGE, first["channels"], PAGE))
        sheets = [first, *filter(None, pages)]
    return {"box": place.id, "heads": heads, "sheets": sheets}


def _size(maps: PageMaps) -> int:
    return len(json.dumps(maps))
