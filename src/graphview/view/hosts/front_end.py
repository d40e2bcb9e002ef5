"""Sends the front end once for all views, as the state of a widget that is never displayed.

Code that a page fetched by message would wait behind a running cell, and be missing from saved
widget state. So each view's `_esm` is only a loader, which follows a reference to that widget.
"""

from __future__ import annotations

import threading
import weakref
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

import anywidget
import ipywidgets
import traitlets

from .kernel import running_marimo

_STATIC = Path(__file__).parents[2] / "static"
LOADER = (_STATIC / "loader.js").read_text(encoding="utf-8")
FRONT_END = (_STATIC / "widget.js").read_text(encoding="utf-8")


class SharedFrontEnd(ipywidgets.Widget):  # type: ignore[misc]
    """Holds the front end's source. Its model is ipywidgets' own, which every host can make."""

    source = traitlets.Unicode(read_only=True).tag(sync=True)

    _current: ClassVar[SharedFrontEnd | None] = None
    _views: ClassVar[weakref.WeakSet[LoadingWidget]] = weakref.WeakSet()
    _lock = threading.RLock()

    def __init__(self) -> None:
        # Not the trait's default, which `ipywidgets.embed` would leave out.
        self.set_trait("source", FRONT_END)
        super().__init__()
        self.comm.on_close(lambda _message: self.close())
        self._primer: _Primer | None = None

    @classmethod
    def send_ahead(cls) -> None:
        """Has the page import the front end before the first view needs it."""
        with cls._lock:
            if cls._current is None and not cls._views:
                shared = cls._current = cls()
                shared._primer = _Primer(_front_end=shared)

    @classmethod
    def is_running_in_a_page(cls) -> bool:
        """Whether a page has reported that it can show views."""
        shared = cls._current
        return bool(shared and shared._primer and shared._primer._is_imported)

    @classmethod
    def serve(cls, view: LoadingWidget) -> None:
        """Points a view at the shared widget. If that was closed, all views get a new one."""
        with cls._lock:
            cls._views.add(view)
            is_new = cls._current is None
            shared = cls._current = cls._current or cls()
            views = list(cls._views) if is_new else [view]
        for each in views:
            each._front_end = shared

    def close(self) -> None:
        """Unlinks the views first, because a reference to a closed widget cannot be sent."""
        with self._lock:
            is_current = SharedFrontEnd._current is self
            if is_current:
                SharedFrontEnd._current = None
            views = list(self._views) if is_current else []
        for view in views:
            view._front_end = None
        if self._primer is not None:
            self._primer.close()
        super().close()


class _Primer(anywidget.AnyWidget):
    """A loader without a view."""

    _esm = LOADER

    _is_imported = traitlets.Bool(False).tag(sync=True)
    _front_end = traitlets.Instance(SharedFrontEnd).tag(
        sync=True, **ipywidgets.widget_serialization
    )


class LoadingWidget(anywidget.AnyWidget):
    """A widget whose loader finds the shared front end."""

    # As text, because anywidget keeps every widget whose module is a path alive for ever.
    _esm = LOADER

    _widget_id = traitlets.Unicode().tag(sync=True)
    _front_end = traitlets.Instance(SharedFrontEnd, allow_none=True).tag(
        sync=True, **ipywidgets.widget_serialization
    )

    def __init__(self) -> None:
        if running_marimo():
            # marimo closes a widget with the cell that made it, which would strand other cells'
            # views. It fetches and imports equal modules once, so nothing is sent twice.
            self._esm = FRONT_END
        self._link_front_end()
        self._widget_id = uuid4().hex
        super().__init__(model_id=self._widget_id)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        self._link_front_end()
        return super()._repr_mimebundle_(**options)

    def _link_front_end(self) -> None:
        if self._esm == LOADER:
            SharedFrontEnd.serve(self)
