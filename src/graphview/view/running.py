"""Runs a view's model, and shows what came of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ..gc_pause import gc_paused
from ..runtime.run import Run, run_model
from ..scene.findings import Drift, Findings
from ..scene.run_overlays import DRIFT, FAULT, MAGNITUDE, NAMES, SPARSITY
from ..scene.scene import Scene
from .waiting import Progress

if TYPE_CHECKING:
    from ..widget import GraphView
    from .live import LiveWidget

RUN_COLORS = (MAGNITUDE, SPARSITY)


def run_and_show(
    view: GraphView, inputs: object, dims: Mapping[str, int] | None, budget: int
) -> Run:
    """The earlier run stays until this one has ended, so a refused input loses nothing."""
    with Progress("Running the model") as progress:
        run = run_model(
            view.model,
            inputs,
            dims=dims,
            budget=budget,
            on_progress=lambda text: setattr(progress, "stage", text),
        )
        progress.stage = "Drawing the run"
        _show(view, Findings(run), FAULT)
    return run


def color_by_findings(view: GraphView, data: Drift | str) -> None:
    if isinstance(data, Drift):
        ids = {value.id for graph in view.model.graphs for value in graph.values.values()}
        if ids.isdisjoint(value for _, value in data.by_value):
            raise ValueError(
                "This drift names no tensor of this view's model. "
                "Use run.drift(other), where run came from this view."
            )
        _show(view, replace(view._scene.findings, drift=data), DRIFT)
    elif view._scene.findings.run is None:
        raise ValueError(f"Colouring by {data} needs values. Call view.run() first.")
    else:
        view._color = data


def forget_findings(view: LiveWidget, before: Scene) -> None:
    """For a view that has just left the scene `before`."""
    if before.findings is view._scene.findings:
        return
    before.findings.release()
    if view._color in NAMES and view._color not in view._feed.held.run_overlays.colorings:
        view._color = "category"


def _show(view: GraphView, findings: Findings, color: str) -> None:
    with gc_paused():
        scene = Scene(view.model, view._scene.options, findings)
    with view._switching(scene, list(view.expanded)):
        run_overlays = view._feed.held.run_overlays
        if color in run_overlays.colorings:
            view._color = color
        if way := run_overlays.reports[-1]["way"]:
            view.select(way[-1])
            view.reveal(way[-1])
