"""Follows the user's training loop, and streams its steps to the page."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ...export import ViewState
from ...readers.abilities import provider
from ...runtime.training.contract import Trainer
from ...runtime.training.diagnoses import Diagnosis
from ...runtime.training.history import History, Step, Timeline
from ...runtime.training.watcher import Watcher
from ...scene.findings import Findings
from ...scene.overlays import with_members
from ...scene.packing import pack, unpack
from ...scene.parameter_places import ParameterPlaces
from ...scene.reports import Reports
from ...scene.scene import Scene
from ...scene.training_overlays import ACTIVATION, CHANGE, GRADIENT, UPDATE, alarms_of, place_of
from ...scene.watched import WatchedPlaces, steps_to_send, wire_step
from ...scene.wire.decorations import Decorations
from ...scene.wire.traits import Traits, WatchLog
from ..controller import Controller
from ..feature import Feature, FeatureLayer, SentPlaces
from .runs import Runs

WATCH_COLORS = (CHANGE, UPDATE, ACTIVATION)
_SECONDS_BETWEEN = 0.3
_PATIENCE = 40
"""The loop gets this many times as long as the last message took."""
_LONGEST_TAIL = 16
_UNSETTLED = 2
"""The latest steps are sent again, as they learn of their updates only afterwards."""


class _WatchLayer(FeatureLayer):
    def __init__(
        self, scene: Scene, timeline: Timeline, found: Sequence[Diagnosis], traits: Traits | None
    ) -> None:
        """Without `traits`, a later run is on show, and only the change in weights remains."""
        held = ParameterPlaces(scene, timeline.parameters)
        self.timeline, self.found, self.traits = timeline, found, traits
        self.reports = Reports()
        self._places, self._alarms = WatchedPlaces(held, timeline), alarms_of(scene, found)
        for each in reversed(found if traits else ()):
            self.reports.add_diagnosis(scene, each, [], place_of(scene, held, each))

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        self.reports.decorate(decorations)
        if not (records := self.timeline.records):
            return
        rules = [self._places.change(self.timeline.latest)]
        if self.traits:
            wanted = self.traits["_watch_step"]
            step = next((each for each in records if each.number == wanted), self.timeline.latest)
            rules = self._places.rules(step, self._alarms)
            decorations["watched"] = self._places.wire_boxes(with_members(places()), self._alarms)
        decorations["overlays"] += [rule.over(places()) for rule in rules]


class Watching(Feature):
    def __init__(self, controller: Controller, runs: Runs) -> None:
        self._controller, self._runs = controller, runs
        self._watcher: Watcher | None = None
        self._findings: Findings | None = None
        """The scene's findings for as long as the loop is on show."""
        self._sent: set[Step] = set()
        self._next_message = 0.0

    def layer_for(self, scene: Scene) -> FeatureLayer:
        layer, before = self.layer, self._controller.scene.model
        is_same = (scene.model.without_loss or scene.model) is (before.without_loss or before)
        if not (isinstance(layer, _WatchLayer) and is_same):
            return FeatureLayer()
        traits = self._controller.traits if scene.findings is self._findings else None
        return _WatchLayer(scene, layer.timeline, layer.found, traits)

    def scene_changed(self, before: Scene) -> None:
        traits, layer = self._controller.traits, self.layer
        if self._controller.scene.findings is not self._findings:
            self._findings, traits["_watch"], traits["_watch_tail"] = None, "", ""
            if traits["_color"] in WATCH_COLORS[isinstance(layer, _WatchLayer) :]:
                traits["_color"] = "category"

    def for_export(self, state: ViewState) -> ViewState:
        """The page colours a step by itself, so the kernel's colours may be those of another."""
        if self._findings is None:
            return state
        self._controller.repaint()
        state.traits["_decorations"] = self._controller.traits["_decorations"]
        return replace(state, decorations=unpack(state.traits["_decorations"]))

    def shows(self, color: str) -> bool:
        layer = self.layer
        has_steps = isinstance(layer, _WatchLayer) and bool(layer.timeline.records or self._watcher)
        return has_steps and (color == CHANGE or self._findings is not None)

    @contextmanager
    def watch(self, every: int) -> Iterator[History]:
        if isinstance(every, bool) or not isinstance(every, int) or every < 1:
            raise ValueError(f"every= is a number of backward passes, 1 or more. Got {every!r}.")
        if self._watcher:
            raise RuntimeError("This view is already watching. End that block first.")
        shown = self._controller.scene.model
        model = shown.without_loss or shown
        trainer: Trainer = provider(model, "train", "watched")
        parameters = [each for each in trainer.parameters_of(model) if all(each.shape)]
        if not parameters:
            raise ValueError(
                f"{model.name} has no weights to watch. Call it once, and draw it again."
            )
        watcher = self._watcher = Watcher(model, parameters, every, self._send_if_due)
        try:
            with trainer.watching(model, watcher):
                self._begin(watcher)
                yield History(watcher.timeline)
        finally:
            self._watcher = None
            watcher.finish()
            if self._findings is not None:
                self._send(watcher)

    def _begin(self, watcher: Watcher) -> None:
        controller, scene = self._controller, self._controller.scene
        with controller.changing():
            if scene.findings.run:
                self._runs.show(Findings(), scene.model.without_loss)
            self._findings, self._sent, self._next_message = controller.scene.findings, set(), 0
            self.layer = FeatureLayer()
            controller.traits["_watch_step"], controller.traits["_color"] = None, GRADIENT
            self._send(watcher)

    def _send_if_due(self) -> None:
        watcher = self._watcher
        if watcher and self._findings and (start := time.monotonic()) >= self._next_message:
            self._send(watcher)
            end = time.monotonic()
            self._next_message = end + min(max(_SECONDS_BETWEEN, _PATIENCE * (end - start)), 2)

    def _send(self, watcher: Watcher) -> None:
        controller, layer, found = self._controller, self.layer, watcher.judge()
        if controller.is_closed:
            return
        with controller.changing():
            if watcher.replay and controller.scene.findings.run is not watcher.replay:
                self._findings = Findings(watcher.replay, is_replay=True)
                self._runs.show(self._findings)
            was = layer.found if isinstance(layer, _WatchLayer) else ()
            is_news = [each.sentence for each in was] != [each.sentence for each in found]
            if is_news or watcher.is_finished:
                fault = watcher.timeline.first_fault
                is_new_fault = found[0].kind == "non-finite" and is_news
                if is_new_fault:
                    controller.traits["_watch_step"] = fault
                layer = _WatchLayer(controller.scene, watcher.timeline, found, controller.traits)
                self.layer = layer
                controller.repaint()
                if is_new_fault:
                    self._runs.go_to(layer.reports.listed[-1])
            self._send_steps(watcher, is_whole=is_news)

    def _send_steps(self, watcher: Watcher, *, is_whole: bool) -> None:
        """A trait resends its whole value, so the newest steps travel in one of their own."""
        traits, timeline = self._controller.traits, watcher.timeline
        steps = steps_to_send(timeline)
        tail = [step for step in steps if step not in self._sent]
        is_thinned = not self._sent <= set(steps)
        if is_whole or watcher.is_finished or is_thinned or len(tail) > _LONGEST_TAIL:
            settled = len(steps) if watcher.is_finished else max(len(steps) - _UNSETTLED, 0)
            log: WatchLog = {
                "steps": list(map(wire_step, steps[:settled])),
                "firstWeights": timeline.first_weights,
                "isLive": not watcher.is_finished,
                "firstFault": timeline.first_fault,
            }
            traits["_watch"], self._sent, tail = pack(log), set(steps[:settled]), steps[settled:]
        traits["_watch_tail"] = pack(list(map(wire_step, tail)))
