"""The history of a view's edits, and what the edit bar is told about it."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import TYPE_CHECKING

from ...export import ViewState
from ...ir import ModelError
from ...scene.scene import Scene
from ...scene.wire import EditState
from ..controller import Controller
from ..feature import Feature
from .versions import Versioning

if TYPE_CHECKING:
    from ...editing.history import History


class Editing(Feature):
    """It imports the editing package on first use, because that imports onnx."""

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
        from ...editing.history import History

        model = self._controller.scene.model
        if self._history is None or self._history.model is not model:
            self._history = History(model, self._versioning.update, self._announce)
            self._has_begun = True
        return self._history

    def begin(self) -> None:
        """Copies the model ahead of the first edit, so that a drag need not wait for that."""
        self._has_begun = True
        if not self._obstacle():
            _ = self.history
        self._announce()

    def save_model(self, path: Path) -> None:
        from ...editing.writing import write_model
        from ...readers.onnx import onnx_source

        model = self._controller.scene.model
        source = onnx_source(model, "Only ONNX models can be saved as .onnx")
        proto = copy.copy(source.proto())
        if source.is_on_disk and source.path and path.exists() and path.samefile(source.path):
            self.history.reload()  # The picture still reads its weights from that file.
        write_model(proto, source.path, path)

    def _obstacle(self) -> str:
        """Why the model on show cannot be edited, or the empty string."""
        from ...editing.history import editable_source

        try:
            editable_source(self._controller.scene.model)
        except ModelError as error:
            return str(error)
        return ""

    def _announce(self, serial: int | None = None) -> None:
        with self._controller.changing():
            traits, history = self._controller.traits, self._history
            state: EditState = {"serial": traits["_edits"]["serial"] if serial is None else serial}
            if history and history.model is self._controller.scene.model:
                state["done"], state["undone"] = history.done, history.undone
            elif obstacle := self._obstacle():
                state["obstacle"] = obstacle
            traits["_edits"] = state
