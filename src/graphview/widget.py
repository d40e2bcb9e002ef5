"""The widget's public members, which delegate to the scene and its feed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from . import export
from .analysis.memory import MemoryPlan
from .export.values import with_values
from .gc_pause import gc_paused
from .ir import Model, Node
from .runtime.observations import BUDGET
from .runtime.run import Run
from .scene.boxes import Box, Link, make_box, visible_links
from .scene.findings import Drift
from .scene.opening import first_view, fitting_height, open_to_depth, still_open
from .scene.overlays import Highlights, is_color
from .scene.scene import Options, Scene
from .scene.targets import Target
from .scene.tracing import traced_nodes
from .scene.wire import Direction, TraceDirection
from .view.editor import Editor, extract_target, save_model
from .view.feed import Feed
from .view.live import LiveWidget
from .view.memory import show_memory
from .view.painting import (
    BUILT_IN,
    CUSTOM,
    NodeData,
    check_names,
    check_options,
    custom_coloring,
    paint_built_in,
)
from .view.running import RUN_COLORS, color_by_findings, run_and_show
from .view.stepping import adopt_versions
from .view.teaching import StepLike
from .view.versions import open_source
from .view.waiting import Progress

if TYPE_CHECKING:
    import graphviz
    import onnx

_READING = "Reading the model"
_OUTLINING = "Finding its blocks"
_DRAWING = "Working out shapes and boxes"


class GraphView(LiveWidget):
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
            with gc_paused():
                progress.stage = _OUTLINING
                scene = Scene(model, Options(self.plumbing, tensors, label))
                progress.stage = _DRAWING
                self.expanded = first_view(scene) if depth is None else open_to_depth(scene, depth)
                expanded = set(self.expanded)
                self.height = fitting_height(scene, expanded) if height is None else height
                feed = Feed(self, scene, expanded)
                adopt_versions(self, versions)
        self._open(feed)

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
            with gc_paused():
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
        self,
        path: str | os.PathLike[str],
        *,
        split: bool = False,
        weights: bool = False,
        values: Target | None = None,
    ) -> None:
        """Writes the view as .html, .svg, .png, .pdf or .dot, or the model as .onnx, by suffix."""
        if values is not None and Path(path).suffix.lower() != ".html":
            raise ValueError("values= is for .html files.")
        if Path(path).suffix.lower() == ".onnx":
            save_model(self, Path(path).expanduser())
        else:
            export.save(
                lambda: with_values(self._capture(), values), path, split=split, weights=weights
            )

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

    def embed(self, *, weights: bool = False, values: Target | None = None) -> object:
        """An interactive copy to display, which needs no kernel, widget manager or network."""
        from .export.embedding import embed

        return embed(with_values(self._capture(), values), weights=weights)

    def __repr__(self) -> str:
        return f"GraphView({self.model!r})" if self._live_feed else "GraphView(closed)"


def _require_choice(name: str, given: object, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise ValueError(f"{name} takes one of {', '.join(map(repr, choices))}. Got {given!r}.")
