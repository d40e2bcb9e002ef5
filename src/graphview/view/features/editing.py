"""The history of a view's edits, and what the edit bar is told about it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...editing import editing_obstacle, save_model, start_history
from ...export import ViewState
from ...scene.scene import Scene
from ...scene.wire import EditState
from ..controller import Controller
from ..feature import Feature
from .versions import Versioning

if TYPE_CHECKING:
    from ...editing.onnx import History


class Editing(Feature):
    def __init__(self, controller: Controller, versioning: Versioning) -> None:
        self._controller = controller
        self._versioning = versioning
        self._history: History | None = None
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
        """The history of the model on show. Showing another model starts a new one."""
        model = self._controller.scene.model
        if self._history is None or self._history.model is not model:
            self._history = start_history(model, self._versioning.update, self._announce)
            self._has_begun = True
        return self._history

    def begin(self) -> None:
        """Copies the model ahead of the first edit, so that a drag need not wait for that."""
        self._has_begun = True
        if not editing_obstacle(self._controller.scene.model):
            _ = self.history
        self._announce()

    def save_model(self, path: Path) -> None:
        save_model(self._controller.scene.model, path, lambda: self.history.reload())

    def _announce(self, serial: int | None = None) -> None:
        with self._controller.changing():
            traits, history = self._controller.traits, self._history
            state: EditState = {"serial": traits["_edits"]["serial"] if serial is None else serial}
            if history and history.model is self._controller.scene.model:
                state["done"], state["undone"] = history.done, history.undone
            elif obstacle := editing_obstacle(self._controller.scene.model):
                state["obstacle"] = obstacle
            traits["_edits"] = state
