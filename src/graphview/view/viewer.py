"""Puts a view together: a controller and its features, over any sink of traits."""

from __future__ import annotations

from contextlib import nullcontext
from os import PathLike
from typing import get_args

from ..gc_pause import gc_paused
from ..scene.first_insets import first_insets
from ..scene.opening import first_view, open_to_depth
from ..scene.scene import Options, Scene
from ..scene.wire.traits import Direction
from .arguments import require_choice
from .controller import Controller
from .features.colors import Colors
from .features.editing import Editing
from .features.editor import Editor
from .features.exhibiting import Exhibiting
from .features.marking import Marking
from .features.memory import Memory
from .features.navigation import Navigation
from .features.prompting import Prompting, Reader
from .features.runs import Runs
from .features.teaching import Teaching
from .features.versions import DRAWING, OUTLINING, READING, Versioning
from .features.watching import Watching
from .hosts.waiting import Progress
from .sources import open_source
from .sync.sink import TraitSink


class Viewer:
    """All that a `GraphView` does. Making one reads the source and writes the opening state."""

    def __init__(
        self,
        sink: TraitSink,
        source: object,
        options: Options,
        *,
        inputs: object = None,
        processor: object = None,
        classes: object = None,
        signature: str | None = None,
        height: int | None = None,
        depth: int | None = None,
        direction: Direction = "down",
    ) -> None:
        require_choice("direction", direction, get_args(Direction))
        if depth is not None and (not isinstance(depth, int) or depth < 0):
            raise ValueError(f"depth is a number of levels, 0 or more, or None. Got {depth!r}.")
        traits, reader = sink.traits, Reader(processor, classes)
        given, inputs = inputs, reader.example_for(inputs)
        traits["direction"], traits["plumbing"] = direction, options.plumbing
        # One pause from reading to drawing spares the collector a pass. A live model's own
        # code may make garbage, so it runs outside.
        is_file = isinstance(source, str | bytes | PathLike)
        with Progress(READING) as progress, gc_paused() if is_file else nullcontext():
            model, versions = open_source(source, inputs=inputs, signature=signature)
            with gc_paused():
                progress.stage = OUTLINING
                scene = Scene(model, options)
                progress.stage = DRAWING
                expanded = first_view(scene) if depth is None else open_to_depth(scene, depth)
                insets = first_insets(scene, set(expanded))
                traits["expanded"], traits["insets"] = expanded, insets
                self.controller = controller = Controller(sink, scene)
        exhibiting = Exhibiting(controller, height)
        self.navigation = Navigation(controller)
        self.marking = Marking(controller)
        self.runs = Runs(controller, self.navigation)
        self.prompting = Prompting(controller, self.runs, reader)
        self.watching = Watching(controller, self.runs)
        self.colors = Colors(controller, self.runs, self.watching)
        self.teaching = Teaching(controller)
        self.memory = Memory(controller)
        self.versioning = Versioning(controller, versions, inputs, signature)
        self.editing = Editing(controller, self.versioning)
        self.editor = Editor(controller, self.editing)
        controller.add(self.colors, self.marking, self.runs, self.watching, self.teaching)
        controller.add(self.memory, self.editing, self.versioning, self.prompting, exhibiting)
        if model.failure or reader.processor:
            controller.repaint()
            self.runs.show_failure()
        self._run_if_prompt(given)

    def update(self, source: object, inputs: object, signature: str | None) -> None:
        self.versioning.update(source, self.prompting.reader.example_for(inputs), signature)
        self._run_if_prompt(inputs)

    def _run_if_prompt(self, inputs: object) -> None:
        """Somebody who gives a sentence or an image wants to see what becomes of it."""
        if self.prompting.reader.prompt_in(inputs) and not self.controller.scene.model.failure:
            self.prompting.run(inputs)
