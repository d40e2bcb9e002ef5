"""Owns a view's scene, its one lock and its one worker. It knows no widget.

Every write to a trait happens inside `changing`, on whichever thread. The worker only sends the
later stages, a level at a time, so a cell's calls never wait long for the lock. Nothing waits for
the worker: `finish` does the remaining work on the caller's thread.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from functools import cache
from typing import cast

from ..export import ViewState
from ..facts import facts_of
from ..scene.first_insets import insets_after_update
from ..scene.insets import drawn_levels
from ..scene.packing import pack, unpack
from ..scene.places import Place, way_to
from ..scene.scene import Scene
from ..scene.targets import Targets
from ..scene.wire.decorations import Decorations
from ..scene.wire.traits import Traits
from .feature import Feature, FeatureLayer
from .hosts.kernel import in_colab
from .hosts.threads import after_cells, in_headless_cell, start_thread
from .hosts.waiting import uninterrupted
from .sync.feed import Feed, gets_final_shapes
from .sync.levels import WrittenLevels, levels_to_send
from .sync.sink import TraitSink
from .sync.worker import Worker

HEAD_START_SECONDS = 1.0
"""How long the first picture has the processor to itself."""
IDLE_SECONDS = 0.3
"""A pause this long ends a burst of changes, so the log is worth sending."""


class Controller:
    """Keeps the traits in step with one scene after another. Any thread may call it."""

    def __init__(self, sink: TraitSink, scene: Scene) -> None:
        self.traits = sink.traits
        self._sink = sink
        self._lock = threading.RLock()
        self._worker = Worker(start_thread)
        self._features: list[Feature] = []
        self._provided = self._on_view()
        self._feed = Feed(sink, scene, drawn_levels(scene, *self._provided))
        self._targets = Targets(scene)
        self._unhook: Callable[[], None] | None = None
        self._is_started = self._is_closed = False
        self._decorate()

    @property
    def scene(self) -> Scene:
        return self._targets.scene

    @property
    def targets(self) -> Targets:
        """Finds what a user names in the scene."""
        return self._targets

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property
    def sent(self) -> WrittenLevels:
        """The levels that front ends hold."""
        return self._feed.sent

    def add(self, *features: Feature) -> None:
        """Tells these features of every new scene. Later ones paint over earlier ones."""
        self._features += features

    def exclusively(self) -> AbstractContextManager[object]:
        """Keeps other threads away from the scene and the traits during the block."""
        return self._lock

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Like `exclusively`, and sends all that the block changes in one message."""
        with self._lock, self._sink.together():
            yield

    def set_expanded(self, boxes: Iterable[str]) -> None:
        """Opens exactly those boxes, and sends the levels that come into view."""
        with self.changing():
            self.traits["expanded"] = list(dict.fromkeys(boxes))
            self.provide_drawn()

    def provide_drawn(self) -> None:
        """Sends the levels that are open to view or in insets, if front ends lack any."""
        with self.changing():
            if (wanted := self._on_view()) != self._provided:
                self.provide(drawn_levels(self.scene, *wanted))
                if any(layer.follows_view for layer in self._layers().values()):
                    self._decorate()
                self._provided = wanted

    def provide(self, frames: Iterable[Place]) -> None:
        """Sends the insides of those boxes, if front ends lack any."""
        with self.changing():
            if self._feed.provide(frames):
                self._after_sending()

    def repaint(self) -> None:
        """Sends the features' layers, with the levels that they need."""
        with self.changing():
            self._feed.provide(_frames_of(self._layers().values()))
            self._after_sending()

    @contextmanager
    def switching(
        self, scene: Scene, expanded: Sequence[str], *, is_urgent: bool = False
    ) -> Iterator[None]:
        """Shows another scene. What the caller's block changes travels in the same message.

        The slow work comes first, so a failure or an interrupt there leaves the view as it was.
        If it is urgent, the levels that are not on show are sent later.
        """
        with self._lock:
            layers = self._layers_for(scene)
            opened, shown = self._on_view()
            insets = insets_after_update(self.scene, scene, shown, set(opened), set(expanded))
            frames = [*drawn_levels(scene, expanded, insets), *_frames_of(layers.values())]
            if is_urgent:
                frames += way_to(filter(None, map(scene.find, self.traits["selection"])))
            levels = self._feed.prepare(scene, frames, is_urgent=is_urgent)
            with uninterrupted(), self.changing():
                before, self._targets = self.scene, Targets(scene)
                for feature, layer in layers.items():
                    feature.layer = layer
                self._feed.switch(levels, is_urgent=is_urgent)
                self._provided = tuple(expanded), tuple(insets)
                self.traits["expanded"], self.traits["insets"] = list(expanded), insets
                self._after_sending()
                for feature in self._features:
                    feature.scene_changed(before)
                yield
            self._schedule_stages()

    def capture(self, *, wait: bool = True) -> ViewState:
        """Freezes the view for an export. With `wait`, it has all levels and the final shapes."""
        if wait:
            self.finish()
        with self._lock:
            self.provide_drawn()
            live = cast(Mapping[str, object], self.traits)
            traits = cast(Traits, {name: copy(live[name]) for name in Traits.__annotations__})
            sent, decorations = self.sent, unpack(traits["_decorations"])
            state = ViewState(sent.scene, dict(sent.by_id), sent.final, decorations, traits)
            for feature in self._features:
                state = feature.for_export(state)
            return state

    def capture_other(self, scene: Scene, traits: Traits) -> ViewState:
        """The whole view as it would be with another scene. It changes nothing."""
        with self._lock:
            layers = self._layers_for(scene).values()
            levels = WrittenLevels(scene, final=gets_final_shapes(scene.model))
            levels.add(drawn_levels(scene, traits["expanded"], traits["insets"]))
            levels.add(_frames_of(layers))
            levels.add(levels_to_send(scene))
            decorations = _decorations(layers, levels)
        return ViewState(scene, levels.by_id, levels.final, decorations, traits)

    def start(self) -> None:
        """Lets the worker send the later stages, once somebody may be watching."""
        with self._lock:
            if not (self._is_started or self._is_closed):
                self._is_started = True
                self._unhook = after_cells(self._end_cell)
                self._schedule_stages()

    def finish(self) -> None:
        """Sends the remaining stages now, and leaves the traits complete."""
        self._send_stages()
        self.settle()

    def settle(self) -> None:
        """Makes the traits enough to rebuild the picture, as they are once the kernel is idle."""
        with self._lock:
            if not self._is_closed:
                self._feed.channel.settle()

    def resend(self, held: int | None) -> None:
        """Sends what a front end at revision `held` may have missed. None sends every trait."""
        with self._lock:
            if held is None:
                self._sink.resend(*Traits.__annotations__)
            else:
                self._feed.channel.resend(held)

    def close(self) -> None:
        """Stops the worker, and frees the tensors of a run."""
        with self._lock:
            self._is_closed = True
            self._worker.clear()
            self.scene.findings.release()
            unhook, self._unhook = self._unhook, None
        if unhook:
            unhook()

    def _end_cell(self) -> None:
        """Leaves the traits fit to be saved, in hosts that miss what the worker sends later."""
        if in_headless_cell():
            self.finish()
        elif in_colab():
            self.settle()

    def _on_view(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return tuple(self.traits["expanded"]), tuple(self.traits["insets"])

    def _layers(self) -> dict[Feature, FeatureLayer]:
        return {feature: feature.layer for feature in self._features}

    def _layers_for(self, scene: Scene) -> dict[Feature, FeatureLayer]:
        return {feature: feature.layer_for(scene) for feature in self._features}

    def _decorate(self) -> None:
        self.traits["_decorations"] = pack(_decorations(self._layers().values(), self.sent))

    def _after_sending(self) -> None:
        self._decorate()
        if self._is_started and not self._is_closed:
            self._worker.schedule(self.settle, IDLE_SECONDS)

    def _schedule_stages(self) -> None:
        if self._is_started and not self._is_closed and self._feed.pending:
            self._worker.schedule(self._send_stages, HEAD_START_SECONDS)

    def _send_stages(self) -> None:
        try:
            while self._advance():
                pass
        except Exception:
            # The picture is right without them, so a cell that saves it should not fail.
            logging.getLogger("graphview").exception("Could not send the rest of the model")
            with self._lock:
                self._feed.give_up()

    def _advance(self) -> bool:
        """Does one short step of the later stages. Returns False when none is left."""
        with self._lock:
            if self._is_closed or not self._feed.pending:
                return False
            awaits_inference = self._feed.awaits_inference
            if not (awaits_inference or self._feed.awaits_facts):
                if self._feed.advance():
                    with uninterrupted(), self.changing():
                        self._feed.send_stage()
                        self._after_sending()
                return True
            scene, model = self.scene, self.scene.model
        if awaits_inference:
            model.types.try_final(lambda: not self._is_closed and self.scene.model is model)
        else:
            facts_of(scene, final=gets_final_shapes(model))
        return True


def _frames_of(layers: Iterable[FeatureLayer]) -> list[Place]:
    return [frame for layer in layers for frame in layer.frames]


def _decorations(layers: Iterable[FeatureLayer], levels: WrittenLevels) -> Decorations:
    decorations: Decorations = {"overlays": [], "highlights": []}
    places = cache(levels.places)
    for layer in layers:
        layer.decorate(decorations, places)
    return decorations
