"""The pictures that fill the room of exhibits. Only the boxes on show get theirs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from ...ir import ModelError
from ..insets import drawn_levels
from ..places import Place
from ..scene import Scene
from ..slabs import slabs_of
from ..wire.decorations import Sprite
from .boxes import GAP, MAP_SIDE, MAPS_IN_A_STRIP, exhibit_of, exhibited_run, planes_of, shows_maps
from .heads import heads_at
from .pictures import as_seen, image_picture, maps_picture

_DENSITY = 2
"""Pixels for each of the page's, for dense screens and for slides."""
_MOST_ON_SHOW = 48


def sprites_on_show(scene: Scene, expanded: Sequence[str], insets: Sequence[str]) -> list[Sprite]:
    if exhibited_run(scene) is None:
        return []
    levels = drawn_levels(scene, expanded, insets)
    return list(islice(sprites_in(scene, levels, set(expanded)), _MOST_ON_SHOW))


def sprites_in(scene: Scene, levels: Iterable[Place], opened: set[str]) -> Iterable[Sprite]:
    painted = scene.findings.sprites
    for level in dict.fromkeys(levels):
        types = (level.inner or level.call).types(False)
        stages = {
            level.children[at]
            for at, _ in slabs_of(scene, level, types, partial(shows_maps, scene))
        }
        for place in level.children:
            is_stage = place in stages and shows_maps(scene, place)
            if place.id not in painted and (is_stage or place.id not in opened):
                painted[place.id] = _strip(scene, place) if is_stage else _inside(scene, place)
            if sprite := painted.get(place.id):
                yield sprite


def _strip(scene: Scene, place: Place) -> Sprite | None:
    """The channels that vary most over the image, since a flat one shows nothing."""
    if (planes := planes_of(scene, place)) is None:
        return None
    spread = np.nan_to_num(planes.reshape(len(planes), -1).std(1, dtype=np.float32))
    channels = sorted(np.argsort(-spread, kind="stable")[:MAPS_IN_A_STRIP].tolist())
    picture = maps_picture(planes[channels], len(channels), _DENSITY * MAP_SIDE, _DENSITY * GAP)
    return {"box": place.id, "picture": picture, "channels": channels}


def _inside(scene: Scene, place: Place) -> Sprite | None:
    exhibit = exhibit_of(scene, place)
    if exhibit and exhibit["kind"] == "image" and (planes := planes_of(scene, place)) is not None:
        side = _DENSITY * max(exhibit["width"], exhibit["height"])
        return {
            "box": place.id,
            "picture": image_picture(as_seen(np.moveaxis(planes, 0, -1), side)),
        }
    if exhibit and exhibit["kind"] == "heads" and (heads := heads_at(scene, place)):
        try:
            picture = heads.picture(exhibit["columns"], _DENSITY * exhibit["side"], _DENSITY * GAP)
        except ModelError:
            picture = ""
        return {"box": place.id, "picture": picture}
    return None
