"""Runs a view's model, and shows what came of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...export import ViewState
from ...gc_pause import gc_paused
from ...ir import Model
from ...runtime.drift import Drift
from ...runtime.executing import run_model
from ...runtime.replacing import Replacement
from ...runtime.run import Run
from ...runtime.training.contract import Loss
from ...runtime.wording import Wording
from ...scene.exhibits.attentions import the_attention_in
from ...scene.findings import Findings
from ...scene.run_overlays import DRIFT, FAULT, MAGNITUDE, NAMES, SPARSITY, RunOverlays
from ...scene.scene import Scene
from ...scene.training_overlays import GRADIENT
from ...scene.wire.decorations import Decorations, RunReport
from ..controller import Controller
from ..feature import Feature, FeatureLayer, SentPlaces
from ..hosts.waiting import Progress
from .navigation import Navigation

RUN_COLORS = (MAGNITUDE, SPARSITY)


class _FindingsLayer(FeatureLayer):
    def __init__(self, scene: Scene) -> None:
        self.overlays = RunOverlays(scene)

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        self.overlays.decorate(decorations, places)


class Runs(Feature):
    layer: _FindingsLayer

    def __init__(self, controller: Controller, navigation: Navigation) -> None:
        self._controller = controller
        self._navigation = navigation
        self.layer = _FindingsLayer(controller.scene)

    def layer_for(self, scene: Scene) -> FeatureLayer:
        layer = _FindingsLayer(scene)
        if (color := self._controller.traits["_color"]) in RUN_COLORS:
            layer.overlays.add_statistic(color)
        return layer

    def show_failure(self) -> None:
        """Selects the box at which the model's call stopped, and brings it into view."""
        if way := self._controller.scene.way_to_failure:
            self._navigation.select(way[-1].id)
            self._navigation.reveal(way[-1].id)

    def scene_changed(self, before: Scene) -> None:
        """Frees the findings that the view has left behind, and stops colouring by them."""
        traits = self._controller.traits
        if before.model is not self._controller.scene.model:
            if before.way_to_failure and list(traits["selection"]) == [
                before.way_to_failure[-1].id
            ]:
                traits["selection"] = []
            self.show_failure()
        if before.findings is (findings := self._controller.scene.findings):
            return
        before.findings.release()
        is_ours = traits["_color"] in (*NAMES, GRADIENT) and not findings.is_replay
        if is_ours and traits["_color"] not in self.layer.overlays.colorings:
            traits["_color"] = "category"

    def for_export(self, state: ViewState) -> ViewState:
        """Statistics tell of the user's data, so only the colouring on show is exported."""
        if state.scene.findings.run is None:
            return state
        unshown = set(RUN_COLORS) - {state.traits["_color"]}
        overlays = [each for each in state.decorations["overlays"] if each["name"] not in unshown]
        return state.with_decorations({**state.decorations, "overlays": overlays})

    def execute(
        self,
        model: Model,
        inputs: object,
        dims: Mapping[str, int] | None,
        budget: int,
        loss: Loss | None,
        replacements: Sequence[Replacement],
        wording: Wording,
    ) -> Run:
        """Runs a model. The earlier run stays on show, so a refused input loses nothing."""
        with Progress("Running the model") as progress:
            return run_model(
                model,
                inputs,
                dims=dims,
                budget=budget,
                loss=loss,
                replacements=replacements,
                wording=wording,
                on_progress=lambda text: setattr(progress, "stage", text),
            )

    def show_run(self, run: Run, *, is_urgent: bool) -> None:
        with Progress("Drawing the run"):
            self.show(Findings(run), colors=(FAULT, GRADIENT), is_urgent=is_urgent)
        run.find_attention = partial(the_attention_in, self._controller.targets)

    def color_by_drift(self, drift: Drift) -> None:
        scene = self._controller.scene
        ids = {value.id for graph in scene.model.graphs for value in graph.values.values()}
        if ids.isdisjoint(value for _, value in drift.by_value):
            raise ValueError(
                "This drift names no tensor of this view's model. "
                "Use run.drift(other), where run came from this view."
            )
        self.show(replace(scene.findings, drift=drift), scene.model, [DRIFT])

    def color_by_statistic(self, name: str) -> None:
        with self._controller.changing():
            if self._controller.scene.findings.run is None:
                raise ValueError(f"Colouring by {name} needs values. Call view.run() first.")
            if name not in self.layer.overlays.colorings:
                self.layer.overlays.add_statistic(name)
                self._controller.repaint()
            self._controller.traits["_color"] = name

    def show(
        self,
        findings: Findings,
        model: Model | None = None,
        colors: Sequence[str] = (),
        *,
        is_urgent: bool = False,
    ) -> None:
        """Shows findings, in the first of the colourings that they have.

        If the operator at fault is folded, every node gets a box.
        """
        controller, traits, before = (
            self._controller,
            self._controller.traits,
            self._controller.scene,
        )
        model = model or (findings.run.model if findings.run else before.model)
        with gc_paused():
            scene = Scene(model, before.options, findings)
            has_fault = FAULT in colors and findings.run and findings.run.fault
            if has_fault and not scene.options.plumbing and RunOverlays(scene).is_fault_folded:
                scene = Scene(model, replace(scene.options, plumbing=True), findings)
        with controller.switching(scene, traits["expanded"], is_urgent=is_urgent):
            traits["plumbing"] = scene.options.plumbing
            traits["selection"] = [box for box in traits["selection"] if scene.find(box)]
            overlays = self.layer.overlays
            if color := next((name for name in colors if name in overlays.colorings), None):
                traits["_color"] = color
            if overlays.reports.listed:
                self.go_to(overlays.reports.listed[-1])

    def go_to(self, report: RunReport) -> None:
        if report["way"] and report["kind"] != "fine":
            self._navigation.select(report["way"][-1])
            self._navigation.reveal(report["way"][-1])
