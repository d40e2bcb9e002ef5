"""The versions that edits lead through, with undo and redo."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from onnx import ModelProto

from ...ir import Model
from ...readers.onnx.reader import onnx_source
from ..errors import EditError
from .document import Document
from .operations import Draft


class History:
    """A model's versions, and the one that is current.

    `show` is given each new version. If it raises, the history stays as it was. Otherwise `moved`
    is called once the history has changed.
    """

    def __init__(
        self, model: Model, show: Callable[[Model], None], moved: Callable[[], None]
    ) -> None:
        self._document = Document(model, onnx_source(model))
        self._show, self._moved = show, moved
        self._versions: list[tuple[str, ModelProto]] = [("", self._document.original)]
        self._position = 0
        # The marks of a comparison, which come back when every edit is undone.
        self._compared = model if model.changes else None
        self._reads_file = onnx_source(model).file is not None
        self.model = model

    @property
    def done(self) -> list[str]:
        """What each edit did, oldest first."""
        return [text for text, _ in self._versions[1 : self._position + 1]]

    @property
    def undone(self) -> list[str]:
        return [text for text, _ in self._versions[self._position + 1 :]]

    def draft(self) -> Draft:
        """Starts an edit of the current version, which takes effect when it is committed."""
        return Draft(self.model, self._versions[self._position][1], self._document.fixed)

    def commit(self, text: str, draft: Draft) -> None:
        structure = draft.finish()
        self._go_to(structure)
        self._position += 1
        self._versions[self._position :] = [(text, structure)]
        self._moved()

    def undo(self) -> None:
        self._step(-1, "undo")

    def redo(self) -> None:
        self._step(1, "redo")

    def reload(self) -> None:
        """Shows the current version from memory, so that its file is free to change."""
        self._compared = None
        if self._reads_file:
            self._go_to(self._versions[self._position][1])
            self._moved()

    def _step(self, by: int, verb: str) -> None:
        if not 0 <= self._position + by < len(self._versions):
            raise EditError(f"There is nothing to {verb}.")
        self._go_to(self._versions[self._position + by][1])
        self._position += by
        self._moved()

    def _go_to(self, structure: ModelProto) -> None:
        compared = self._compared if structure is self._document.original else None
        if compared:
            model = replace(compared, native=self._document.source(structure))
        else:
            model = self._document.model(structure)
        self._show(model)
        self.model, self._reads_file = model, compared is not None
