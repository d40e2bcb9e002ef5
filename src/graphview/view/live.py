"""A widget's traits, and what keeps them in step with its scene."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import anywidget
import traitlets

from .. import export
from ..analysis.memory import MemoryPlan
from ..gc_pause import gc_paused
from ..ir import Model
from ..scene.places import Place
from ..scene.scene import Scene
from ..scene.targets import Targets
from ..scene.wire import Direction
from .capture import capture
from .feed import Feed
from .hosting import in_headless_cell, in_notebook
from .memory import redraw_memory
from .painting import (
    CUSTOM,
    NodeData,
    custom_coloring,
    paint_on_demand,
)
from .requests import reply_to
from .running import forget_findings
from .stepping import checked_version, show_version
from .still import with_picture
from .versions import Versions
from .waiting import uninterrupted

if TYPE_CHECKING:
    from .editor import Editor


class LiveWidget(anywidget.AnyWidget):
    """The state and life cycle of a `GraphView`."""

    # As text, because anywidget keeps every widget whose bundle is a path alive for ever.
    _esm = (Path(__file__).parents[1] / "static" / "widget.js").read_text(encoding="utf-8")

    selection: Any = traitlets.Tuple().tag(sync=True)
    expanded: Any = traitlets.Tuple().tag(sync=True)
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
    _color = traitlets.Unicode("category").tag(sync=True)
    _trace: Any = traitlets.Any().tag(sync=True)
    _edits: Any = traitlets.Dict({"serial": 0}).tag(sync=True)
    _editing = traitlets.Bool(False).tag(sync=True)

    # ipywidgets 7 defines it, and IPython would then never ask for the mimebundle.
    _ipython_display_ = None

    _live_feed: Feed | None = None
    _editor: Editor | None = None
    _live_targets: Targets | None = None
    _sequence: Versions | None = None
    _memory_plan: MemoryPlan | None = None
    _color_data: NodeData | None = None
    _inputs: object = None
    _signature: str | None = None

    def _open(self, feed: Feed) -> None:
        """Called last, so that the opening state holds the picture and a refusal leaves nothing."""
        try:
            with uninterrupted():
                self._live_feed = feed
                super().__init__()
                self.on_msg(self._on_message)
        except KeyboardInterrupt:
            self.close()
            raise
        if in_notebook():
            self._feed.start()

    @property
    def model(self) -> Model:
        """The model shown."""
        return self._scene.model

    def close(self) -> None:
        """Removes the widget from every output and frees the model."""
        feed, self._live_feed = self._live_feed, None
        self._live_targets = self._color_data = self._inputs = self._sequence = None
        self._editor = None
        if feed is not None:
            feed.close()
            super().close()
            self.layout.close()
            self._snapshot = self._batch = self._memory_plan = None
            self._log, self._decorations = [], ""

    def _repr_mimebundle_(self, **options: Any) -> Any:
        self._feed.start()
        if in_headless_cell():
            self._feed.finish()  # So that the saved picture has the final shapes.
        return with_picture(super()._repr_mimebundle_(**options), self, self._feed)

    @property
    def _feed(self) -> Feed:
        if self._live_feed is None:
            raise RuntimeError("This GraphView is closed. Make a new one.")
        return self._live_feed

    @property
    def _scene(self) -> Scene:
        return self._feed.held.scene

    @property
    def _targets(self) -> Targets:
        if self._live_targets is None or self._live_targets.scene is not self._scene:
            self._live_targets = Targets(self._scene)
        return self._live_targets

    def _capture(self) -> export.ViewState:
        return capture(self, self._feed)

    @contextmanager
    def _switching(self, scene: Scene, expanded: list[str]) -> Iterator[None]:
        """Does the slow work first. Then the view changes wholly, the caller's block included."""
        feed, data = self._feed, self._color_data
        with feed.lock:
            colorings = {} if data is None else {CUSTOM: custom_coloring(scene, data)}
            colorings |= {name: paint(scene) for name, paint in feed.painters.items()}
            held = feed.prepare(scene, set(expanded))
            with uninterrupted(), self.hold_sync():
                feed.colorings |= colorings
                before = self._scene
                feed.switch(held)
                forget_findings(self, before)
                self._live_targets = None
                self.expanded = expanded
                redraw_memory(self)
                if self._editing or self._editor:
                    self._edits = {"serial": self._edits["serial"] + 1}
                if self._editor:
                    self._editor._announce()
                yield

    def _open_way_to(self, places: list[Place], also: Iterable[Place] = ()) -> None:
        frames = [frame for place in places for frame in reversed(list(place.ancestors()))]
        opening = (frame.id for frame in (*frames, *also))
        self.expanded = list(dict.fromkeys([*self.expanded, *opening]))

    @traitlets.validate("selection", "expanded")
    def _check_ids(self, proposal: Any) -> Any:
        name, ids = proposal["trait"].name, proposal["value"]
        if not all(isinstance(box, str) for box in ids):
            raise traitlets.TraitError(f"{name} holds box ids. To pass nodes, call a method.")
        if name == "expanded" and self._live_feed:
            self._scene.open_levels(set(ids))  # Refuses what is past the limit.
        return ids

    @traitlets.validate("step")
    def _check_step(self, proposal: Any) -> Any:
        return self._feed.teaching.checked(proposal["value"])

    @traitlets.validate("version")
    def _check_version(self, proposal: Any) -> Any:
        return checked_version(self._sequence, proposal["value"])

    @traitlets.observe("version")
    def _show_version(self, change: Any) -> None:
        show_version(self, change["new"])

    @traitlets.observe("step")
    def _open_step(self, change: Any) -> None:
        # The browser opens the groups for a step that it takes itself.
        if change["new"] is not None and change["new"] != self._property_lock.get("step"):
            self.expanded = self._feed.teaching.expanded_at(change["new"], self.expanded)

    @traitlets.observe("expanded")
    def _send_opened_levels(self, change: Any) -> None:
        if self._live_feed:
            self._feed.provide(set(change["new"]))

    @traitlets.observe("_color")
    def _paint_chosen(self, change: Any) -> None:
        if self._live_feed:
            paint_on_demand(self, change["new"])

    @traitlets.observe("plumbing")
    def _redraw_plumbing(self, change: Any) -> None:
        if not self._live_feed or change["new"] == self._scene.options.plumbing:
            return
        try:
            with gc_paused():
                options = replace(self._scene.options, plumbing=change["new"])
                scene = Scene(self.model, options, self._scene.findings)
            with self._switching(scene, list(self.expanded)):
                pass
        finally:
            self.plumbing = self._scene.options.plumbing  # The old value, after an interrupt.

    def _on_message(self, _widget: object, message: Any, _buffers: object) -> None:
        if self._live_feed and message.get("kind") == "request":
            self.send(reply_to(message, self._feed))
