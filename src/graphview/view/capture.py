"""Freezes a widget's state for an export."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any, cast

from ..export import ViewState
from ..scene.packing import pack, unpack
from ..scene.run_overlays import MAGNITUDE, SPARSITY
from ..scene.scene import Scene
from ..scene.wire import Decorations, Traits
from .feed import Feed, can_afford_final_shapes
from .holdings import Holdings, levels_to_send
from .painting import CUSTOM, custom_coloring
from .versions import Versions


def capture(widget: Any, feed: Feed, *, wait: bool = True) -> ViewState:
    """With `wait`, it holds the other levels and the final shapes too."""
    if wait:
        feed.finish()
    with feed.lock:
        traits = cast(
            Traits, {name: copy(getattr(widget, name)) for name in Traits.__annotations__}
        )
        traits["_edits"], traits["_editing"] = {"serial": 0}, False
        held = feed.held
        if held.scene.findings.run is not None:
            _drop_unshown_statistics(traits)
        state = ViewState(
            held.scene, dict(held.levels), held.final, unpack(traits["_decorations"]), traits
        )
        if versions := widget._sequence:
            return replace(state, versions=lambda: _each_version(feed, versions, state))
        return state


def _drop_unshown_statistics(traits: Traits) -> None:
    """They tell of the user's data, so they travel only as the colouring that is on show."""
    decorations: Decorations = unpack(traits["_decorations"])
    unshown = {MAGNITUDE, SPARSITY} - {traits["_color"]}
    decorations["overlays"] = [o for o in decorations["overlays"] if o["name"] not in unshown]
    traits["_decorations"] = pack(decorations)


def _each_version(feed: Feed, versions: Versions, shown: ViewState) -> Iterator[ViewState]:
    data = feed.widget._color_data
    for index in range(len(versions.labels)):
        if index == shown.traits["version"]:
            yield shown
            continue
        with feed.lock:
            scene = Scene(versions.model(index), shown.scene.options)
            final = scene.model.types.has_slow_pass and can_afford_final_shapes(scene)
            held = Holdings(scene, final=final)
            held.add(scene.open_levels(set(shown.traits["expanded"])))
            held.add(feed.teaching.on(scene).frames)
            held.add(levels_to_send(scene))
            colorings = {} if data is None else {CUSTOM: custom_coloring(scene, data)}
            colorings |= {name: paint(scene) for name, paint in feed.painters.items()}
            decorations = feed.decorations_for(held, colorings)
        yield ViewState(scene, held.levels, final, decorations, shown.traits)
