"""The history of a view's edits, and what the edit bar is told about it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...editing import editing_obstacle, save_model, start_history
from ...export import ViewState
from ...scene.scene import Scene
from ...scene.wire.traits import EditState
from ..controller import Controller
from ..feature import Feature
from .versions import Versioning

if TYPE_CHECKING:
    from ...editing.onnx import History


class Editing(Feature):
    def __init__(self, controller: Controller, versioning: Versioning) -> None:
        self._controller = controller
        self._versioning = versioning
        self._histories: list[History] = []
        self._has_begun = False

    def scene_changed(self, before: Scene) -> None:
        traits = self._controller.traits
        if traits["_editing"] or self._has_begun:
            self._announce(traits["_edits"]["serial"] + 1)

    def for_export(self, state: ViewState) -> ViewState:
        state.traits["_edits"], state.traits["_editing"] = {"serial": 0}, False
        return state

    @property
    def history(self) -> History:
        """The history of the model on show. Each version has its own."""
        if not (history := self._current()):
            versioning = self._versioning
            history = start_history(
                self._controller.scene.model, versioning.show_edit, self._announce
            )
            kept = (other for other in self._histories if versioning.holds(other.model))
            self._histories = [*kept, history]
            self._has_begun = True
        return history

    def _current(self) -> History | None:
        model = self._controller.scene.model
        return next((history for history in self._histories if history.model is model), None)

    def begin(self) -> None:
        """Copies the model ahead of the first edit, so that a drag need not wait for that."""
        self._has_begun = True
        if not editing_obstacle(self._controller.scene.model):
            _ = self.history
        self._announce()

    def save_model(self, path: Path) -> None:
        save_model(
            self._controller.scene.model,
            path,
            self._versioning.files,
            lambda: self.history.reload(),
        )

    def _announce(self, serial: int | None = None) -> None:
        with self._controller.changing():
            traits, history = self._controller.traits, self._current()
            state: EditState = {"serial": traits["_edits"]["serial"] if serial is None else serial}
            if history:
                state["done"], state["undone"] = history.done, history.undone
            elif obstacle := editing_obstacle(self._controller.scene.model):
                state["obstacle"] = obstacle
            traits["_edits"] = state
