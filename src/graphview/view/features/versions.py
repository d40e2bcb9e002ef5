"""Changes what a view shows: another model, another of its versions, or its plumbing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from traitlets import TraitError

from ...export import ViewState
from ...gc_pause import gc_paused
from ...ir import Model
from ...scene.opening import still_open
from ...scene.scene import Scene
from ..controller import Controller
from ..feature import Feature
from ..hosts.waiting import Progress
from ..sources import Versions, open_source

READING = "Reading the model"
OUTLINING = "Finding its blocks"
DRAWING = "Working out shapes and boxes"


class Versioning(Feature):
    def __init__(
        self,
        controller: Controller,
        versions: Versions | None,
        inputs: object,
        signature: str | None,
    ) -> None:
        self._controller = controller
        self._traits = controller.traits
        self._inputs, self._signature = inputs, signature
        self._adopt(versions)

    @property
    def files(self) -> list[Path]:
        """The files and folders that the model on show and the other versions are read from."""
        others = self._versions.files if self._versions else ()
        return [*self._controller.scene.model.files, *others]

    def holds(self, model: Model) -> bool:
        """Whether edits have put this model in the place of a version."""
        return self._versions is not None and model in self._versions.edited.values()

    def for_export(self, state: ViewState) -> ViewState:
        state = replace(state, files=self.files)
        if not (versions := self._versions):
            return state
        return replace(state, versions=lambda: self._each_state(versions, state))

    def update(self, source: object, inputs: object = None, signature: str | None = None) -> None:
        """Shows another source, with the earlier inputs and signature unless others are given."""
        inputs = self._inputs if inputs is None else inputs
        if signature is None and not isinstance(source, Model):
            signature = self._signature
        with Progress(READING) as progress:
            model, versions = open_source(source, inputs=inputs, signature=signature)
            with self._showing(model, progress):
                self._inputs, self._signature = inputs, signature
                self._adopt(versions)

    def show_edit(self, model: Model) -> None:
        """Shows a model in place of the version that it was edited from. The others stay."""
        with Progress(OUTLINING) as progress, self._showing(model, progress):
            if self._versions and (listed := self._traits["_versions"]):
                self._versions.edited[listed["shown"]] = model
                self._traits["_versions"] = self._versions.listed(listed["shown"])

    @contextmanager
    def _showing(self, model: Model, progress: Progress) -> Iterator[None]:
        """Switches to a model, keeping what is still there open, selected and traced."""
        traits = self._traits
        progress.stage = OUTLINING
        scene = self._scene_of(model)
        progress.stage = DRAWING
        expanded = still_open(self._controller.scene, scene, traits["expanded"])
        with self._controller.switching(scene, expanded):
            yield
            traits["selection"] = [box for box in traits["selection"] if scene.find(box)]
            if trace := traits["_trace"]:
                boxes = [box for box in trace["boxes"] if scene.find(box)]
                traits["_trace"] = {**trace, "boxes": boxes} if boxes else None

    def checked(self, index: int) -> int:
        """Returns the index if there is such a version, and raises `TraitError` if not."""
        if 0 <= index < (len(self._versions.labels) if self._versions else 1):
            return index
        if self._versions is None:
            raise TraitError(
                "This view shows one model. Pass a list of models to step through them."
            )
        raise TraitError(f"version is from 0 to {len(self._versions.labels) - 1}. Got {index}.")

    def show_version(self, index: int, *, may_raise: bool) -> None:
        """Shows a version, or says in the bar why not.

        Open and selected boxes that it lacks stay listed, so that they come back with the next.
        """
        traits, listed = self._traits, self._traits["_versions"]
        if self._versions is None or listed is None or index == listed["shown"]:
            return
        try:
            scene = self._scene_of(self._versions.model(index))
            opened = still_open(self._controller.scene, scene, traits["expanded"])
            expanded = list(dict.fromkeys([*traits["expanded"], *opened]))
            with self._controller.switching(scene, expanded):
                traits["_versions"] = self._versions.listed(index)
        except Exception as error:
            traits["_versions"] = {**listed, "error": str(error)}
            if may_raise:
                raise
        finally:
            traits["version"] = (traits["_versions"] or listed)["shown"]

    def show_plumbing(self, is_shown: bool) -> None:
        controller, before = self._controller, self._controller.scene
        if is_shown == before.options.plumbing:
            return
        try:
            with gc_paused():
                options = replace(before.options, plumbing=is_shown)
                scene = Scene(before.model, options, before.findings)
            with controller.switching(scene, self._traits["expanded"]):
                pass
        finally:  # After an interrupt, this puts the old value back.
            self._traits["plumbing"] = controller.scene.options.plumbing

    def _adopt(self, versions: Versions | None) -> None:
        """Takes the versions whose first is on show."""
        self._versions = versions
        self._traits["_versions"] = versions.listed(0) if versions else None
        self._traits["version"] = 0

    def _scene_of(self, model: Model) -> Scene:
        with gc_paused():
            return Scene(model, self._controller.scene.options)

    def _each_state(self, versions: Versions, shown: ViewState) -> Iterator[ViewState]:
        for index in range(len(versions.labels)):
            if index == shown.traits["version"]:
                yield shown
            else:
                scene = self._scene_of(versions.model(index))
                yield self._controller.capture_other(scene, shown.traits)
