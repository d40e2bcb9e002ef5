"""Moves a widget between its versions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from traitlets import TraitError

from ..gc_pause import gc_paused
from ..scene.opening import still_open
from ..scene.scene import Scene
from .versions import Versions

if TYPE_CHECKING:
    from .live import LiveWidget


def adopt_versions(view: LiveWidget, versions: Versions | None) -> None:
    """For a view that shows the first of them already."""
    view._sequence = versions
    view._versions = {"labels": versions.labels, "shown": 0} if versions else None
    view.version = 0


def checked_version(versions: Versions | None, index: int) -> int:
    if 0 <= index < (len(versions.labels) if versions else 1):
        return index
    if versions is None:
        raise TraitError("This view shows one model. Pass a list of models to step through them.")
    raise TraitError(f"version is from 0 to {len(versions.labels) - 1}. Got {index}.")


def show_version(view: LiveWidget, index: int) -> None:
    """Open and selected boxes that a version lacks stay listed, so that they come back."""
    versions = view._sequence
    if versions is None or index == view._versions["shown"]:
        return
    try:
        model = versions.model(index)
        with gc_paused():
            scene = Scene(model, view._scene.options)
        opened = [*view.expanded, *still_open(view._scene, scene, view.expanded)]
        with view._switching(scene, list(dict.fromkeys(opened))):
            view._versions = {"labels": versions.labels, "shown": index}
    except Exception as error:
        view._versions = {**view._versions, "error": str(error)}
        if "version" not in view._property_lock:  # The browser's request is answered in the bar.
            raise
    finally:
        view.version = view._versions["shown"]
