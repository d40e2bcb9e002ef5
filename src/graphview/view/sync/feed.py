"""Sends a scene in stages: the first view, the other levels, then the final shapes and facts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...facts import has_facts
from ...ir import Model
from ...scene.places import Place
from ...scene.scene import Scene
from .channel import Channel
from .levels import WrittenLevels, levels_to_send
from .sink import TraitSink

SEND_AT_ONCE_OPS = 100
"""Writing every level of a model this small does not delay its first picture."""
FACTS_AT_ONCE_OPS = 50
"""Reading the facts of a model this small takes a few milliseconds."""
FINAL_SHAPES_NODES = 30_000
"""A larger model keeps its first shapes, so that the kernel is not slowed for long unasked."""


def gets_final_shapes(model: Model) -> bool:
    """Whether the model has a slow pass of inference that is worth running unasked."""
    nodes = sum(len(graph.nodes) for graph in model.graphs)
    return model.types.has_slow_pass and nodes <= FINAL_SHAPES_NODES


def _add_facts_if_last(levels: WrittenLevels) -> None:
    """Facts wait for the best shapes that the scene will get, so that they never change."""
    if levels.final or not gets_final_shapes(levels.scene.model):
        levels.add_facts()


class Feed:
    """Knows what has been sent and what is still to come. The controller locks around it."""

    def __init__(self, sink: TraitSink, scene: Scene, frames: Iterable[Place]) -> None:
        self._sink = sink
        self._is_whole = scene.ops.of(scene.root) <= SEND_AT_ONCE_OPS
        # The next stage writes these levels again, with their details.
        self.sent = WrittenLevels(scene, final=False, brief=not self._is_whole)
        self.sent.add(frames)
        if self._is_whole:
            self.sent.add(levels_to_send(scene))
        if scene.ops.of(scene.root) <= FACTS_AT_ONCE_OPS:
            _add_facts_if_last(self.sent)
        self.channel = Channel(sink, self.sent.snapshot())
        self._draft: tuple[WrittenLevels, Iterator[Place]] | None = None
        self._has_given_up = False
        self._report()

    @property
    def pending(self) -> str:
        """What the next stage does, in the status line's words. Empty when all is sent."""
        if self._has_given_up:
            return ""
        if not self._is_whole:
            return "Sending the rest of the model"
        if self._owes_shapes:
            return "Inferring shapes"
        return "" if self.sent.has_facts else "Reading the facts"

    @property
    def _owes_shapes(self) -> bool:
        return not self.sent.final and gets_final_shapes(self.sent.scene.model)

    @property
    def awaits_inference(self) -> bool:
        """Whether `advance` would run the slow pass, which the caller should do unlocked."""
        return self._is_whole and self._owes_shapes and not self.sent.scene.model.types.has_final

    @property
    def awaits_facts(self) -> bool:
        """Whether the next stage has facts to read, which the caller should do unlocked too."""
        scene = self.sent.scene
        final = gets_final_shapes(scene.model)
        return (self._is_whole or not final) and not has_facts(scene, final=final)

    def provide(self, frames: Iterable[Place]) -> bool:
        """Sends the insides of those boxes. Returns whether any was new."""
        if is_more := self.sent.add(frames):
            self.channel.send(self.sent.snapshot())
        return is_more

    def prepare(self, scene: Scene, frames: Iterable[Place], *, is_urgent: bool) -> WrittenLevels:
        """Writes another scene as far as this one was sent, so that no level or shape vanishes.

        If it is urgent, only those frames are written, and the rest follows as a later stage.
        """
        levels = WrittenLevels(scene, final=self.sent.final and gets_final_shapes(scene.model))
        levels.add(frames)
        if is_urgent:
            levels.keep_facts_of(self.sent)
            return levels
        levels.add_those_of(self.sent)
        if self._is_whole:
            levels.add(levels_to_send(scene))
            _add_facts_if_last(levels)
        return levels

    def switch(self, levels: WrittenLevels, *, is_urgent: bool) -> None:
        """Moves to what `prepare` wrote, in one delta."""
        self.sent, self._draft, self._has_given_up = levels, None, False
        self._is_whole &= not is_urgent
        self.channel.send(levels.snapshot())
        self._report()

    def advance(self) -> bool:
        """Writes one level of the next stage. Returns whether that stage is ready to send."""
        draft, self._draft = self._draft, None  # An interrupt must not leave a level skipped.
        if draft is None and self._is_whole and not self._owes_shapes:
            draft = self.sent, iter(())  # Only the facts are left.
        elif draft is None:
            scene = self.sent.scene
            draft = (
                WrittenLevels(scene, final=self._is_whole or self.sent.final),
                levels_to_send(scene),
            )
        levels, frames = draft
        if frame := next(frames, None):
            levels.add([frame])
        else:
            levels.add_those_of(self.sent)
            _add_facts_if_last(levels)
        self._draft = draft
        return frame is None

    def send_stage(self) -> None:
        """Sends the stage that `advance` has completed."""
        assert self._draft is not None
        (self.sent, _), self._draft = self._draft, None
        if self._is_whole:
            self.channel.send(self.sent.snapshot(), fold_later=True)
        else:
            self.channel.replace(self.sent.snapshot())
        self._is_whole = True
        self._report()

    def give_up(self) -> None:
        """Ends the stages of this scene after one has failed."""
        self._has_given_up = True
        self._report()

    def _report(self) -> None:
        self._sink.traits["_progress"] = self.pending
