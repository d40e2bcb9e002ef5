"""Sends a scene in stages: the first view, the other levels, then the final shapes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Container
from typing import Any

from ..scene.overlays import Highlights, OverlayRule
from ..scene.packing import pack
from ..scene.scene import Scene
from ..scene.wire import Decorations
from .channel import Channel
from .holdings import Holdings, levels_to_send
from .hosting import Countdown, after_headless_cells, start_thread
from .teaching import Teaching

SEND_AT_ONCE_OPS = 300
HEAD_START_SECONDS = 1.0
"""How long the first picture has the processor to itself."""
IDLE_SECONDS = 0.3
FINAL_SHAPES_NODES = 30_000
"""A larger model keeps its first shapes, so that the kernel is not slowed for long unasked."""


def can_afford_final_shapes(scene: Scene) -> bool:
    return sum(len(graph.nodes) for graph in scene.model.graphs) <= FINAL_SHAPES_NODES


class Feed:
    """Any thread may call it. The later stages run on a thread, so a busy cell cannot hold them."""

    def __init__(self, widget: Any, scene: Scene, expanded: Container[str]) -> None:
        self.highlights = Highlights()
        self.colorings: dict[str, OverlayRule] = {}
        self.painters: dict[str, Callable[[Scene], OverlayRule]] = {}
        """By name, how to make a colouring again for another scene."""
        self.teaching = Teaching(scene)
        self.lock = threading.RLock()
        self._widget = widget
        self._held = Holdings(scene, final=False)
        self._held.add(scene.open_levels(expanded))
        self._is_whole = scene.ops.of(scene.root) <= SEND_AT_ONCE_OPS
        if self._is_whole:
            self._held.add(levels_to_send(scene))
        self._channel = Channel(widget, self._held.snapshot())
        self._worker: threading.Thread | None = None
        self._idle: Countdown | None = None
        self._unhook: Callable[[], None] | None = None
        self._hurry = threading.Event()
        self._is_closed = False
        self._report()
        self.decorate()

    @property
    def widget(self) -> Any:
        return self._widget

    @property
    def held(self) -> Holdings:
        return self._held

    def provide(self, expanded: Container[str]) -> None:
        """Sends the levels that are open to view but not held."""
        with self.lock:
            if self._held.add(self._held.scene.open_levels(expanded)):
                self._send()

    def teach(self, teaching: Teaching) -> None:
        """Sends notes and a tour with the levels they need, so that they need no kernel."""
        with self.lock:
            is_more = self._held.add(teaching.frames)
            self.teaching = teaching
            if is_more:
                self._send()
            else:
                self.decorate()

    def prepare(self, scene: Scene, expanded: Container[str]) -> Holdings:
        """What `switch` needs. It retracts no shape that a later stage would resend."""
        with self.lock:
            held = Holdings(scene, final=self._held.final and can_afford_final_shapes(scene))
            held.add(scene.open_levels(expanded))
            held.add_those_of(self._held)
            held.add(self.teaching.on(scene).frames)
            if self._is_whole:
                held.add(levels_to_send(scene))
            return held

    def switch(self, held: Holdings) -> None:
        """Moves to another scene in one delta."""
        with self.lock:
            self._held = held
            self.teaching = self.teaching.on(held.scene)
            self._send()
            self._report()
            if self._worker and not self._worker.is_alive() and self._pending():
                self._worker = None
                self.start()

    def decorate(self) -> None:
        with self.lock:
            self._widget._decorations = pack(self.decorations_for(self._held, self.colorings))

    def decorations_for(self, held: Holdings, colorings: dict[str, OverlayRule]) -> Decorations:
        is_painted = colorings or self.highlights != Highlights()
        places = held.places() if is_painted else []
        decorations: Decorations = {
            "overlays": [coloring.over(places) for coloring in colorings.values()],
            "highlights": self.highlights.over(held.scene, places),
        }
        held.run_overlays.decorate(decorations, held.places)
        self.teaching.on(held.scene).decorate(decorations)
        return decorations

    def resend(self) -> None:
        with self.lock:
            self._channel.resend()

    def start(self) -> None:
        """Begins the later stages, once somebody may be watching."""
        with self.lock:
            if self._worker is None:
                self._worker = start_thread(self._work)
            if self._unhook is None and not self._is_closed:
                self._unhook = after_headless_cells(self.finish)

    def finish(self, timeout: float | None = None) -> None:
        """Waits for the later stages, and leaves the traits complete."""
        self.start()
        self._hurry.set()
        if worker := self._worker:
            worker.join(timeout)
        self.settle()

    def settle(self) -> None:
        with self.lock:
            if not self._is_closed:
                self._channel.settle()

    def close(self) -> None:
        with self.lock:
            self._is_closed = True
            self._held.scene.findings.release()
            self._hurry.set()
            unhook, self._unhook = self._unhook, None
        if unhook:
            unhook()
        if self._idle:
            self._idle.cancel()
            self._idle.join()

    def _pending(self) -> str:
        if not self._is_whole:
            return "Sending the rest of the model"
        scene = self._held.scene
        is_due = scene.model.types.has_slow_pass and not self._held.final
        if is_due and can_afford_final_shapes(scene):
            return "Inferring shapes"
        return ""

    def _report(self) -> None:
        self._widget._progress = self._pending()

    def _work(self) -> None:
        self._hurry.wait(HEAD_START_SECONDS)
        try:
            while not self._is_closed and self._pending():
                if self._is_whole:
                    self._send_final_shapes()
                else:
                    self._send_other_levels()
        finally:
            with self.lock:
                if not self._is_closed:
                    self._widget._progress = ""

    def _send_other_levels(self) -> None:
        before = self._held
        held = Holdings(before.scene, final=before.final)
        if not self._fill(held, before):
            return
        with self.lock:
            if self._adopt(held, before):
                self._is_whole = True
                with self._widget.hold_sync():
                    self._channel.replace(held.snapshot())
                    self._after_sending()
                    self._report()

    def _send_final_shapes(self) -> None:
        before = self._held
        model = before.scene.model
        if not model.types.try_final(
            lambda: not self._is_closed and self._held.scene.model is model
        ):
            return
        held = Holdings(before.scene, final=True)
        if not self._fill(held, before):
            return
        with self.lock:
            if self._adopt(held, before):
                self._send(fold_later=True)

    def _fill(self, held: Holdings, before: Holdings) -> bool:
        """Takes the lock level by level, so that a cell's calls need not wait. False if stale."""
        frames = levels_to_send(held.scene)
        while True:
            with self.lock:
                if self._is_closed or self._held is not before:
                    return False
                if (frame := next(frames, None)) is None:
                    return True
                held.add([frame])

    def _adopt(self, held: Holdings, before: Holdings) -> bool:
        if self._is_closed or self._held is not before:
            return False
        held.add_those_of(before)
        self._held = held
        return True

    def _send(self, *, fold_later: bool = False) -> None:
        with self._widget.hold_sync():
            self._channel.send(self._held.snapshot(), fold_later=fold_later)
            self._after_sending()

    def _after_sending(self) -> None:
        self.decorate()
        if self._idle:
            self._idle.cancel()
        if self._worker:
            self._idle = Countdown(IDLE_SECONDS, self.settle)
