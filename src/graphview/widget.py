"""The widget's public members, each of which delegates to a feature of its `Viewer`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import export
from .analysis.memory import MemoryPlan
from .editing import extract
from .export.focusing import focused
from .export.preview import prepare_previews
from .export.values import with_values
from .ir import Model, Node
from .runtime.drift import Drift
from .runtime.observations import BUDGET
from .runtime.run import Run
from .runtime.training.history import History
from .scene.boxes import Box, Link
from .scene.scene import Options
from .scene.targets import Target
from .scene.wire.traits import Direction, TraceDirection
from .view.features.colors import NodeData
from .view.features.editor import Editor, operators_of
from .view.features.teaching import StepLike
from .view.live import LiveWidget, WidgetSink
from .view.viewer import Viewer

if TYPE_CHECKING:
    import graphviz
    import onnx


class GraphView(LiveWidget):
    """Shows a model as its author would draw it. Every block opens in place.

    Args:
        source: A path, bytes, a live model, a `Model` or a `Comparison`.
            A list of them, or a dict by label, gives versions to step through.
        inputs: Example inputs, for a live model that needs tracing.
        processor: A tokenizer, a processor or a function. With it, inputs are text or images.
        classes: The names of the classes that the model scores.
        signature: The entry point to show, for a model that has several.
        height: In pixels. None fits the first view.
        depth: How many levels start open. None chooses a readable first view.
        insets: Draws what the main stack repeats beside it, unless `depth` is given.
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
        processor: object = None,
        classes: Iterable[object] | None = None,
        signature: str | None = None,
        height: int | None = None,
        depth: int | None = None,
        insets: bool = True,
        direction: Direction = "down",
        plumbing: bool = False,
        tensors: bool = False,
        label: Callable[[Node], object] | None = None,
    ) -> None:
        if not isinstance(insets, bool):
            raise TypeError(f"insets is True or False. To add one, call view.inset({insets!r}).")
        prepare_previews()
        viewer = Viewer(
            WidgetSink(self),
            source,
            Options(bool(plumbing), tensors, label, insets and depth is None),
            inputs=inputs,
            processor=processor,
            classes=classes,
            signature=signature,
            height=height,
            depth=depth,
            direction=direction,
        )
        self._open(viewer)

    @property
    def model(self) -> Model:
        """The model shown."""
        return self._controller.scene.model

    @property
    def selected_boxes(self) -> list[Box]:
        """The boxes of `selection`."""
        return self._viewer.navigation.selected_boxes()

    @property
    def selected_nodes(self) -> list[Node]:
        """The nodes that the selection stands for, each once."""
        return list(dict.fromkeys(node for box in self.selected_boxes for node in box.nodes))

    def boxes(self, *, insets: bool = False) -> list[Box]:
        """The boxes that are open to view, each frame before its inside, then those in insets."""
        return self._viewer.navigation.boxes(insets)

    def links(self, *, insets: bool = False) -> list[Link]:
        """The links between `boxes()`, then those within insets."""
        return self._viewer.navigation.links(insets)

    def select(self, target: Target) -> None:
        """Selects the target and opens the way to it."""
        self._viewer.navigation.select(target)

    def reveal(self, target: Target) -> None:
        """Opens the way to the target and moves the camera there."""
        self._viewer.navigation.reveal(target)

    def expand(self, target: Target) -> None:
        """Opens the target, and the way to it."""
        self._viewer.navigation.expand(target)

    def collapse(self, target: Target) -> None:
        """Closes the target. What was open inside it opens again with it."""
        self._viewer.navigation.collapse(target)

    def inset(self, target: Target) -> None:
        """Shows the target's inside beside it. A stack shows one of its members."""
        self._viewer.navigation.inset(target)

    def expand_all(self) -> None:
        """Opens everything. Raises `ValueError` past the limit of boxes."""
        self._viewer.navigation.expand_all()

    def collapse_all(self) -> None:
        """Closes everything."""
        self._viewer.navigation.collapse_all()

    def highlight(self, target: Target, color: str = "gold") -> None:
        """Marks the target in a CSS colour. A closed group shows how many marks it holds."""
        self._viewer.marking.highlight(target, color)

    def clear_highlights(self) -> None:
        """Removes every highlight, and ends a trace."""
        self._viewer.marking.clear()

    def trace(self, target: Target, direction: TraceDirection) -> list[Node]:
        """Dims all that is not upstream, or downstream, of the target, and returns the rest."""
        return self._viewer.marking.trace(target, direction)

    def color_by(
        self,
        data: str | NodeData | Drift,
        *,
        dims: Mapping[str, int] | None = None,
        profile: str | os.PathLike[str] | None = None,
    ) -> None:
        """Colours by a built-in name, a mapping from node name, or a function of a node."""
        self._viewer.colors.color_by(data, dims, profile)

    def show_memory(
        self, *, dims: dict[str, int] | None = None, target: str = "generic"
    ) -> MemoryPlan:
        """Charts where each activation lies at each step, and returns the plan."""
        return self._viewer.memory.show(dims, target)

    def run(
        self,
        inputs: object = None,
        *,
        dims: Mapping[str, int] | None = None,
        budget: int = BUDGET,
        loss: Callable[[Any], Any] | None = None,
        replace: Mapping[Any, object] | None = None,
    ) -> Run:
        """Executes the model, and shows real shapes, values, and the first NaN or a failure.

        With `loss`, a function of what the model returns, it runs backward too. `replace` maps
        targets to a number, an array or a function, which takes the place of their result.
        """
        return self._viewer.prompting.run(inputs, dims, budget, loss, replace)

    def watch(self, every: int = 1) -> AbstractContextManager[History]:
        """Follows the training loop inside a `with` block, and records every nth backward pass."""
        return self._viewer.watching.watch(every)

    def note(self, target: Target, text: str | None) -> None:
        """Pins a note to the target's boxes. None removes it."""
        self._viewer.teaching.note(target, text)

    def tour(self, steps: Iterable[StepLike]) -> None:
        """Starts a tour that the reader steps through. An empty list removes it."""
        self._viewer.teaching.tour(steps)

    def update(
        self, source: object, *, inputs: object = None, signature: str | None = None
    ) -> None:
        """Shows another version of the model, keeping camera, open groups and selection."""
        self._viewer.update(source, inputs, signature)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        split: bool = False,
        weights: bool = False,
        values: Target | None = None,
        focus: Target | None = None,
    ) -> None:
        """Writes the view as .html, .svg, .png, .pdf or .dot, or the model as .onnx, by suffix.

        With `focus`, an image shows only that block, and a page opens at it.
        """
        if values is not None and Path(path).suffix.lower() != ".html":
            raise ValueError("values= is for .html files.")
        if Path(path).suffix.lower() == ".onnx":
            if focus is not None:
                raise ValueError("focus= is for pictures. For a part of a model, use view.extract.")
            self._viewer.editing.save_model(Path(path).expanduser())
            return
        places = None if focus is None else self._controller.targets.places(focus)

        def capture() -> export.ViewState:
            state = self._controller.capture()
            state = with_values(state, values) if export.format_of(path) == "html" else state
            return state if places is None else focused(state, places, export.format_of(path))

        export.save(capture, path, split=split, weights=weights)

    @property
    def edit(self) -> Editor:
        """Rewires, removes and changes the operators of an ONNX model, with undo and redo."""
        return self._viewer.editor

    def extract(self, target: Target) -> onnx.ModelProto:
        """That part of an ONNX model as a model that runs by itself."""
        name = target if isinstance(target, str) else f"part of {self.model.name}"
        return extract(self.model, operators_of(self._controller.targets, target), name)

    def to_dot(self) -> graphviz.Digraph:
        """The current view as a graph of the `graphviz` package."""
        from .export.dot import to_dot

        return to_dot(self._controller.capture())

    def embed(self, *, weights: bool = False, values: Target | None = None) -> object:
        """An interactive copy to display, which needs no kernel, widget manager or network."""
        from .export.embedding import embed

        return embed(with_values(self._controller.capture(), values), weights=weights)

    def __repr__(self) -> str:
        return f"GraphView({self.model!r})" if self._open_viewer else "GraphView(closed)"
