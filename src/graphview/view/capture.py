"""Freezes a widget's state for an export."""

from __future__ import annotations

from copy import copy
from typing import Any, cast

from ..export import ViewState
from ..scene.packing import unpack
from ..scene.wire import Traits
from .feed import Feed


def capture(widget: Any, feed: Feed, *, wait: bool = True) -> ViewState:
    """With `wait`, it holds the other levels and the final shapes too."""
    if wait:
        feed.finish()
    with feed.lock:
        traits = cast(
            Traits, {name: copy(getattr(widget, name)) for name in Traits.__annotations__}
        )
        held = feed.held
        return ViewState(
            held.scene, dict(held.levels), held.final, unpack(traits["_decorations"]), traits
        )
