"""The widget: traits, and thin delegation to the scene and its feed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import anywidget
import traitlets

from . import export
from .analysis.memory import MemoryPlan
from .collector import collector_paused
from .ir import Model, Node
from .runtime.observations import BUDGET
from .runtime.run import Run
from .scene.boxes import Box, Link, make_box, visible_links
from .scene.findings import Drift
from .scene.opening import first_view, fitting_height, open_to_depth, still_open
from .scene.overlays import Highlights, is_color
from .scene.places import Place
from .scene.scene import Options, Scene
from .scene.targets import Target, Targets
from .scene.tracing import traced_nodes
from .scene.wire import Direction, TraceDirection
from .view.capture import capture
from .view.editor import Editor, extract_target, save_model
from .view.feed import Feed
from .view.hosting import in_headless_cell, in_notebook
from .view.memory import redraw_memory, show_memory
from .view.painting import (
    BUILT_IN,
    CUSTOM,
    NodeData,
    check_names,
    check_options,
    custom_coloring,
    paint_built_in,
    paint_on_demand,
)
from .view.requests import reply_to
from .view.running import RUN_COLORS, color_by_findings, forget_findings, run_and_show
from .view.stepping import adopt_versions, checked_version, show_version
from .view.still import with_picture
from .view.teaching import StepLike
from .view.versions import Versions, open_source
from .view.waiting import Progress, uninterrupted

if TYPE_CHECKING:
    import graphviz
    import onnx

_READING = "Reading the model"
_OUTLINING = "Finding its blocks"
_DRAWING = "Working out shapes and boxes"


class GraphView(anywidget.AnyWidget):
    """Shows a model as its author would draw it. Every block opens in place.

    Args:
        source: A path, bytes, a live model, a `Model` or a `Comparison`.
            A list of them, or a dict by label, gives versions to step through.
        inputs: Example inputs, for a live model that needs tracing.
        signature: The entry point to show, for a model that has several.
        height: In pixels. None fits the first view.
        depth: How many levels start open. None chooses a readable first view.
        direction: Where the data flows: "down", "right", "up" or "left".
        plumbing: Gives every node a box, constants included.
        tensors: Draws tensors as boxes of their own.
        label: Returns the text of a node's box, or None for the usual text.
    """

    # As text, because anywidget keeps every widget whose bundle is a path alive for ever.
    _esm = (Path(__file__).parent / "static" / "widget.js").read_text(encoding="utf-8")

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

    # ipywidgets 7 defines it, and IPython would then never ask for the mimebundle.
    _ipython_display_ = None

    _live_feed: Feed | None = None
    _editor: Editor | None = None
    _live_targets: Targets | None = None
    _sequence: Versions | None = None
    _memory_plan: MemoryPlan | None = None
    _color_data: NodeData | None = None

    def __init__(
        self,
        source: object,
        *,
        inputs: object = None,
        signature: str | None = None,
        height: int | None = None,
        depth: int | None = None,
        direction: Direction = "down",
        plumbing: bool = False,
        tensors: bool = False,
        label: Callable[[Node], object] | None = None,
    ) -> None:
        _require_choice("direction", direction, get_args(Direction))
        if depth is not None and (not isinstance(depth, int) or depth < 0):
            raise ValueError(f"depth is a number of levels, 0 or more, or None. Got {depth!r}.")
        self.direction, self.plumbing = direction, bool(plumbing)
        self._inputs, self._signature = inputs, signature
        with Progress(_READING) as progress:
            model, versions = open_source(source, inputs=inputs, signature=signature)
            with collector_paused():
                progress.stage = _OUTLINING
                scene = Scene(model, Options(self.plumbing, tensors, label))
                progress.stage = _DRAWING
                self.expanded = first_view(scene) if depth is None else open_to_depth(scene, depth)
                expanded = set(self.expanded)
                self.height = fitting_height(scene, expanded) if height is None else height
                feed = Feed(self, scene, expanded)
                adopt_versions(self, versions)
        # Last, so that the opening state holds the picture and a refusal leaves no widget behind.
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

    @property
    def selected_boxes(self) -> list[Box]:
        """The boxes of `selection`."""
        expanded = set(self.expanded)
        return [
            make_box(self._scene, place, place.can_open and place.id in expanded)
            for place in filter(None, map(self._scene.find, self.selection))
        ]

    @property
    def selected_nodes(self) -> list[Node]:
        """The nodes that the selection stands for, each once."""
        return list(dict.fromkeys(node for box in self.selected_boxes for node in box.nodes))

    def boxes(self) -> list[Box]:
        """The boxes that are open to view, each frame before its inside."""
        scene = self._scene
        return [make_box(scene, *shown) for shown in scene.visible(set(self.expanded))]

    def links(self) -> list[Link]:
        """The links between `boxes()`."""
        return visible_links(self._scene, set(self.expanded))

    def select(self, target: Target) -> None:
        """Selects the target and opens the way to it."""
        places = self._targets.places(target)
        with self.hold_sync():
            self._open_way_to(places)
            self.selection = [place.id for place in places]

    def reveal(self, target: Target) -> None:
        """Opens the way to the target and moves the camera there."""
        places = self._targets.places(target)
        with self.hold_sync():
            self._open_way_to(places)
            serial = self._focus["serial"] + 1 if self._focus else 1
            self._focus = {"serial": serial, "boxes": [place.id for place in places]}

    def expand(self, target: Target) -> None:
        """Opens the target, and the way to it."""
        places = self._targets.places(target)
        self._open_way_to(places, [place for place in places if place.can_open])

    def collapse(self, target: Target) -> None:
        """Closes the target. What was open inside it opens again with it."""
        closing = {place.id for place in self._targets.places(target)}
        self.expanded = [box for box in self.expanded if box not in closing]

    def expand_all(self) -> None:
        """Opens everything. Raises `ValueError` past the limit of boxes."""
        self.expanded = open_to_depth(self._scene, None)

    def collapse_all(self) -> None:
        """Closes everything."""
        self.expanded = ()

    def highlight(self, target: Target, color: str = "gold") -> None:
        """Marks the target in a CSS colour. A closed group shows how many marks it holds."""
        if not is_color(color):
            raise ValueError(f"{color!r} is no CSS colour. Try 'gold', 'tomato' or '#4c9aff'.")
        with self._feed.lock:
            highlights = self._feed.highlights
            for found in self._targets.resolve(target):
                colors = highlights.nodes if isinstance(found, Node) else highlights.boxes
                colors[found.id] = color
            self._feed.decorate()

    def clear_highlights(self) -> None:
        """Removes every highlight, and ends a trace."""
        with self.hold_sync():
            self._feed.highlights = Highlights()
            self._feed.decorate()
            self._trace = None

    def trace(self, target: Target, direction: TraceDirection) -> list[Node]:
        """Dims all that is not upstream, or downstream, of the target, and returns the rest."""
        _require_choice("direction", direction, get_args(TraceDirection))
        places = self._targets.places(target)
        nodes = traced_nodes(self._scene, places, direction)
        with self.hold_sync():
            self._feed.provide({frame.id for place in places for frame in place.ancestors()})
            boxes = [place.id for place in places]
            self._trace = {"boxes": boxes, "direction": direction} if boxes else None
        return nodes

    def color_by(
        self,
        data: str | NodeData | Drift,
        *,
        dims: Mapping[str, int] | None = None,
        profile: str | os.PathLike[str] | None = None,
    ) -> None:
        """Colours by a built-in name, a mapping from node name, or a function of a node."""
        check_options(data, dims, profile)
        if isinstance(data, Drift) or (isinstance(data, str) and data in RUN_COLORS):
            color_by_findings(self, data)
            return
        if isinstance(data, str):
            _require_choice("color_by", data, (*BUILT_IN, *RUN_COLORS))
            paint_built_in(self, data, dims, profile)
            return
        check_names(self._scene, data)
        coloring = custom_coloring(self._scene, data)
        with self._feed.lock, self.hold_sync():
            self._color_data = data
            self._feed.colorings[CUSTOM] = coloring
            self._feed.decorate()
            self._color = CUSTOM

    def show_memory(
        self, *, dims: dict[str, int] | None = None, target: str = "generic"
    ) -> MemoryPlan:
        """Charts where each activation lies at each step, and returns the plan."""
        return show_memory(self, dims, target)

    def run(
        self, inputs: object = None, *, dims: Mapping[str, int] | None = None, budget: int = BUDGET
    ) -> Run:
        """Executes the model, and shows real shapes, values, and the first NaN or a failure."""
        return run_and_show(self, inputs, dims, budget)

    def note(self, target: Target, text: str | None) -> None:
        """Pins a note to the target's boxes. None removes it."""
        with self._feed.lock:
            self._feed.teach(self._feed.teaching.with_note(self._targets, target, text))

    def tour(self, steps: Iterable[StepLike]) -> None:
        """Starts a tour that the reader steps through. An empty list removes it."""
        feed = self._feed
        with feed.lock, self.hold_sync():
            teaching = feed.teaching.with_tour(self._targets, steps, self.expanded)
            self.expanded = feed.teaching.expanded_at(None, self.expanded)
            self.step = None
            feed.teach(teaching)
            self.step = 0 if teaching.stops else None

    def update(
        self, source: object, *, inputs: object = None, signature: str | None = None
    ) -> None:
        """Shows another version of the model, keeping camera, open groups and selection."""
        inputs = self._inputs if inputs is None else inputs
        if signature is None and not isinstance(source, Model):
            signature = self._signature
        with Progress(_READING) as progress:
            model, versions = open_source(source, inputs=inputs, signature=signature)
            progress.stage = _OUTLINING
            with collector_paused():
                scene = Scene(model, self._scene.options)
            progress.stage = _DRAWING
            with self._switching(scene, still_open(self._scene, scene, self.expanded)):
                self._inputs, self._signature = inputs, signature
                adopt_versions(self, versions)
                self.selection = [box for box in self.selection if scene.find(box)]
                if self._trace:
                    boxes = [box for box in self._trace["boxes"] if scene.find(box)]
                    self._trace = {**self._trace, "boxes": boxes} if boxes else None

    def save(
        self, path: str | os.PathLike[str], *, split: bool = False, weights: bool = False
    ) -> None:
        """Writes the view as .html, .svg, .png, .pdf or .dot, or the model as .onnx, by suffix."""
        if Path(path).suffix.lower() == ".onnx":
            save_model(self, Path(path).expanduser())
        else:
            export.save(self._capture, path, split=split, weights=weights)

    @property
    def edit(self) -> Editor:
        """Rewires, removes and changes the operators of an ONNX model, with undo and redo."""
        self._editor = self._editor or Editor(self)
        return self._editor

    def extract(self, target: Target) -> onnx.ModelProto:
        """That part of an ONNX model as a model that runs by itself."""
        return extract_target(self, target)

    def to_dot(self) -> graphviz.Digraph:
        """The current view as a graph of the `graphviz` package."""
        from .export.dot import to_dot

        return to_dot(self._capture())

    def embed(self, *, weights: bool = False) -> object:
        """An interactive copy to display, which needs no kernel, widget manager or network."""
        from .export.embedding import embed

        return embed(self._capture(), weights=weights)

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

    def __repr__(self) -> str:
        return f"GraphView({self.model!r})" if self._live_feed else "GraphView(closed)"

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
            with collector_paused():
                options = replace(self._scene.options, plumbing=change["new"])
                scene = Scene(self.model, options, self._scene.findings)
            with self._switching(scene, list(self.expanded)):
                pass
        finally:
            self.plumbing = self._scene.options.plumbing  # The old value, after an interrupt.

    def _on_message(self, _widget: object, message: Any, _buffers: object) -> None:
        if self._live_feed and message.get("kind") == "request":
            self.send(reply_to(message, self._feed))


def _require_choice(name: str, given: object, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise ValueError(f"{name} takes one of {', '.join(map(repr, choices))}. Got {given!r}.")
