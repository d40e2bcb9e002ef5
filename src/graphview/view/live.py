"""The anywidget class: it declares the traits, and passes their changes on to a `Viewer`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast, get_args

import anywidget
import traitlets

from ..export.preview import prepare_previews, prepared_preview
from ..scene.insets import as_members
from ..scene.wire.traits import Direction, Traits
from .controller import Controller
from .hosts.front_end import LoadingWidget, SharedFrontEnd
from .hosts.kernel import jupyter_shell
from .hosts.still import Still, picture_views_in_boxes, with_picture
from .hosts.threads import in_headless_cell, in_notebook
from .hosts.waiting import uninterrupted
from .requests import reply_to
from .viewer import Viewer


def prepare_notebook() -> None:
    """Gets the page and the renderer ready, where somebody may be about to wait for a view."""
    # Colab makes a widget's model only in an output that shows it, and VS Code asks before it does.
    if jupyter_shell() and not in_headless_cell():
        SharedFrontEnd.send_ahead()
        prepare_previews()


class WidgetSink:
    """A widget as a `TraitSink`."""

    def __init__(self, widget: anywidget.AnyWidget) -> None:
        self._widget = widget

    @property
    def traits(self) -> Traits:
        return cast(Traits, self)

    def __getitem__(self, name: str) -> object:
        return getattr(self._widget, name)

    def __setitem__(self, name: str, value: object) -> None:
        setattr(self._widget, name, value)

    def together(self) -> AbstractContextManager[object]:
        return cast(AbstractContextManager[object], self._widget.hold_sync())

    def resend(self, *names: str) -> None:
        self._widget.send_state(list(names))


class LiveWidget(LoadingWidget):
    """The traits and life cycle of a `GraphView`."""

    selection: Any = traitlets.Tuple().tag(sync=True)
    expanded: Any = traitlets.Tuple().tag(sync=True)
    insets: Any = traitlets.Tuple().tag(sync=True)
    height = traitlets.Int(560, min=1).tag(sync=True)
    direction = traitlets.Enum(get_args(Direction), "down").tag(sync=True)
    plumbing = traitlets.Bool(False).tag(sync=True)
    step = traitlets.Int(None, allow_none=True).tag(sync=True)
    version = traitlets.Int(0).tag(sync=True)

    _snapshot: Any = traitlets.Any().tag(sync=True)
    _log: Any = traitlets.List().tag(sync=True)
    _batch: Any = traitlets.Any().tag(sync=True)
    _latest = traitlets.Int().tag(sync=True)
    _decorations = traitlets.Unicode().tag(sync=True)
    _focus: Any = traitlets.Any().tag(sync=True)
    _progress = traitlets.Unicode().tag(sync=True)
    _versions: Any = traitlets.Any().tag(sync=True)
    _memory = traitlets.Unicode().tag(sync=True)
    _watch = traitlets.Unicode().tag(sync=True)
    _watch_tail = traitlets.Unicode().tag(sync=True)
    _watch_step = traitlets.Int(None, allow_none=True).tag(sync=True)
    _color = traitlets.Unicode("category").tag(sync=True)
    _trace: Any = traitlets.Any().tag(sync=True)
    _edits: Any = traitlets.Dict({"serial": 0}).tag(sync=True)
    _editing = traitlets.Bool(False).tag(sync=True)
    _bookmark: Any = traitlets.Any().tag(sync=True)

    # ipywidgets 7 defines it, and IPython would then never ask for the mimebundle.
    _ipython_display_ = None

    _open_viewer: Viewer | None = None
    """None while the view is being made, and once it is closed."""

    def _open(self, viewer: Viewer) -> None:
        """Opens the comm. It comes last, so the opening state holds the picture."""
        try:
            with uninterrupted():
                self._open_viewer = viewer
                super().__init__()
                self.on_msg(self._on_message)
        except KeyboardInterrupt:
            self.close()
            raise
        if in_notebook():
            viewer.controller.start()
            picture_views_in_boxes()

    def close(self) -> None:
        """Removes the widget from every output and frees the model."""
        viewer, self._open_viewer = self._open_viewer, None
        if viewer is not None:
            viewer.controller.close()
            super().close()
            self.layout.close()
            self._snapshot = self._batch = None
            self._log, self._decorations = [], ""

    def _repr_mimebundle_(self, **options: Any) -> Any:
        self._controller.start()
        return with_picture(super()._repr_mimebundle_(**options), self, self.height)

    def _still(self) -> Still:
        # Where nobody is waiting for the first view, the picture gets the final shapes.
        state = self._controller.capture(wait=in_headless_cell())
        return Still(self._widget_id, state.scene.model.name, prepared_preview(state))

    @property
    def _viewer(self) -> Viewer:
        if self._open_viewer is None:
            raise RuntimeError("This GraphView is closed. Make a new one.")
        return self._open_viewer

    @property
    def _controller(self) -> Controller:
        return self._viewer.controller

    # ipywidgets keeps what it has yet to send in plain attributes, so a write by the user or the
    # browser must not overlap one by the worker. These three are the ways in.

    @contextmanager
    def hold_sync(self) -> Iterator[None]:
        with self._exclusively(), super().hold_sync():
            yield

    def set_state(self, sync_data: dict[str, Any]) -> None:
        with self._exclusively():
            super().set_state(sync_data)

    def notify_change(self, change: traitlets.Bunch) -> None:
        # A step travels with the groups that it opens, or the browser would open them as well.
        is_step = change["name"] == "step" and self._open_viewer is not None
        with self.hold_sync() if is_step else self._exclusively():
            super().notify_change(change)

    def _exclusively(self) -> AbstractContextManager[object]:
        viewer = self._open_viewer
        return viewer.controller.exclusively() if viewer else nullcontext()

    @traitlets.validate("selection", "expanded", "insets")
    def _check_ids(self, proposal: Any) -> Any:
        name, ids = proposal["trait"].name, proposal["value"]
        if not all(isinstance(box, str) for box in ids):
            raise traitlets.TraitError(f"{name} holds box ids. To pass nodes, call a method.")
        if name == "expanded" and self._open_viewer:
            with self._exclusively():
                self._controller.scene.open_levels(set(ids))  # Refuses what is past the limit.
        if name == "insets" and self._open_viewer:
            with self._exclusively():
                return tuple(as_members(self._controller.scene, ids))
        return ids

    @traitlets.validate("step")
    def _check_step(self, proposal: Any) -> Any:
        return self._viewer.teaching.layer.checked(proposal["value"])

    @traitlets.validate("version")
    def _check_version(self, proposal: Any) -> Any:
        viewer = self._open_viewer
        return viewer.versioning.checked(proposal["value"]) if viewer else proposal["value"]

    @traitlets.observe("expanded", "insets", "plumbing", "version", "step", "_color")
    def _pass_on(self, change: Any) -> None:
        if (viewer := self._open_viewer) is None:
            return
        name, value = change["name"], change["new"]
        is_from_browser = name in self._property_lock and self._property_lock[name] == value
        if name in ("expanded", "insets"):
            viewer.controller.provide_drawn()
        elif name == "plumbing":
            viewer.versioning.show_plumbing(value)
        elif name == "version":
            viewer.versioning.show_version(value, may_raise=not is_from_browser)
        elif name == "_color":
            viewer.colors.chosen(value)
        elif value is not None and not is_from_browser:  # The browser opens its own steps.
            viewer.teaching.open_step(value)

    def _on_message(self, _widget: object, message: Any, _buffers: object) -> None:
        if self._open_viewer and message.get("kind") == "request":
            self.send(reply_to(message, self._open_viewer))
