"""Paints what a run found: the first NaN and its spread, a failure, a drift, magnitudes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..analysis.tracing import trace
from ..ir import Node
from ..runtime.run import ALL_FINITE, Run
from .captions import outputs_of
from .crash import crash_report
from .findings import PathIds, path_ids
from .overlays import OverlayRule
from .parameter_places import ParameterPlaces
from .places import Place
from .reports import AMBER, ORANGE, RED, Reports, input_rows
from .scene import Scene
from .text import plural
from .training_overlays import GRADIENT, place_of, rule_of_run
from .wire.decorations import Decorations, OverlayClass

if TYPE_CHECKING:
    from ..runtime.contract import Key
    from ..runtime.drift import Drift
    from ..runtime.observations import Fault
    from ..runtime.training.gradients import Gradients

FAULT, DRIFT, MAGNITUDE, SPARSITY = NAMES = ("fault", "drift", "magnitude", "sparsity")
# Ranks of a non-finite tensor. A box takes the highest of those that it holds.
_INFINITE, _NAN = 1.0, 2.0
# Positions in the legend of a fault.
_AT_FAULT, _HOLDS_FAULT, _HAS_NAN, _HAS_INFINITY = range(4)


class RunOverlays:
    """The overlays, marks and reports of one scene's findings."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.colorings: dict[str, OverlayRule] = {}
        self.reports = Reports()
        self.is_fault_folded = False
        """Whether the operator at fault has no box of its own."""
        run, drift = scene.findings.run, scene.findings.drift
        if failure := scene.model.failure:
            self.reports.listed.append(crash_report(failure, scene.way_to_failure[-1]))
        elif run is not None and not scene.findings.is_replay:
            self._add_run(run)
        if drift is not None:
            self._add_drift(drift)

    def decorate(self, decorations: Decorations, places: Callable[[], Sequence[Place]]) -> None:
        decorations["overlays"] += [coloring.over(places()) for coloring in self.colorings.values()]
        self.reports.decorate(decorations)
        if run := self._scene.findings.run:
            decorations["run"] = self._scene.findings.id
            decorations["hasGradients"] = run.gradients is not None

    def add_statistic(self, name: str) -> None:
        """Magnitudes and zeros take a pass over every tensor, so they are added when chosen."""
        if (run := self._scene.findings.run) is None or name in self.colorings:
            return
        found = {key: seen.statistics for key, seen in run.observed.items()}
        if name == SPARSITY:
            zeros = {key: 100 * each.zeros / each.size for key, each in found.items() if each.size}
            rule = OverlayRule(
                name, "Zeros", _Largest(zeros).of_results, "%", ranking="Sparsest blocks"
            )
        else:
            peaks = {
                key: float(max(abs(each.minimum), abs(each.maximum)))
                for key, each in found.items()
                if each.minimum is not None and each.maximum is not None
                if "float" in run.observed[key].dtype
            }
            rule = OverlayRule(name, "Magnitude", _Largest(peaks).of, ranking="Largest values")
        self.colorings[name] = rule

    def _add_run(self, run: Run) -> None:
        if run.gradients:
            self._add_gradients(run, run.gradients)
        if run.fault:
            self._add_fault(run, run.fault)
        elif not run.gradients:
            count = plural(len(run.observed), "tensor")
            headline = f"Ran, with {count} observed. {run.verdict}"
            if run.verdict == ALL_FINITE:
                headline = f"Ran, and all is finite in the {count} observed."
            self.reports.add("fine", headline, run.notes, None)

    def _add_gradients(self, run: Run, gradients: Gradients) -> None:
        scene = self._scene
        held = ParameterPlaces(scene, gradients.backward.parameters)
        self.colorings[GRADIENT] = rule_of_run(scene, held, gradients)
        if run.fault:  # The backward pass only inherits the forward pass's NaN.
            return
        for each in reversed(gradients.diagnoses[1:]):
            self.reports.add_diagnosis(scene, each, [], place_of(scene, held, each))
        more = len(gradients.diagnoses) - 1
        notes = [f"Details has {plural(more, 'more finding')}"] if more > 0 else []
        at = place_of(scene, held, gradients.verdict)
        self.reports.add_diagnosis(scene, gradients.verdict, [*notes, *run.notes], at)

    def _add_fault(self, run: Run, fault: Fault) -> None:
        at = self._scene.place_at(fault.path, fault.node)
        if at is None and fault.value is not None:
            main = self._scene.main
            leaves = (leaf for leaf in main.outline.root.leaves if leaf.value is fault.value)
            at = next(map(main.place, leaves), None)
        if fault.kind == "failure":
            where = f"{'inside' if fault.inside_body else 'at'} {_name(fault.node)}"
            headline = f"The run failed {where}." if fault.node else "The run failed."
            report = self.reports.add("failure", headline, run.notes, at)
            report["error"] = fault.message
            if found_mistake := fault.explanation:
                report["headline"], report["explanation"] = found_mistake
            if fault.node and fault.input_shapes:
                report["inputs"] = list(input_rows(fault.node, fault.input_shapes))
            title, first, spread = "Failure", "failed", {}
        else:
            report = self.reports.add("non-finite", fault.message, run.notes, at)
            first = "first NaN" if fault.is_nan else "first ∞"
            title, spread = "NaN and infinity", self._spread(run, fault)
        if at is None:
            return
        if fault.node and at.node and at.node.id != fault.node.id and fault.node in at.nodes:
            self.is_fault_folded = True
            report["tensors"] = list(_tensor_rows(fault.node))
        labels = [(first, RED), (f"{first} inside", RED), ("NaN", ORANGE), ("∞", AMBER)]
        classes: list[OverlayClass] = [{"label": text, "color": color} for text, color in labels]
        around, worst = set(at.ancestors()), _Largest(spread)

        def class_of(place: Place) -> float | None:
            if place is at:
                return _HOLDS_FAULT if fault.inside_body or self.is_fault_folded else _AT_FAULT
            if place in around:
                return _HOLDS_FAULT
            rank = worst.of(place)
            return None if rank is None else _HAS_NAN if rank == _NAN else _HAS_INFINITY

        self.colorings[FAULT] = OverlayRule(
            FAULT, title, class_of, classes=classes if spread else classes[:_HAS_NAN]
        )

    def _spread(self, run: Run, fault: Fault) -> dict[Key, float]:
        """Ranks each tensor that holds a NaN or an infinity.

        An infinity counts only downstream of the fault, because masks hold them on purpose.
        """
        start = fault.value or fault.node
        starts = [(fault.path, start)] if start else []
        reached = trace(run.model.main, starts, "downstream", self._scene.influence)
        return {
            key: _NAN if seen.statistics.nans else _INFINITE
            for key, seen in run.observed.items()
            if not seen.held.is_finite and (seen.statistics.nans or seen.value.producer in reached)
        }

    def _add_drift(self, drift: Drift) -> None:
        percents = {key: 100 * e for key, e in drift.by_value.items() if math.isfinite(e)}
        self.colorings[DRIFT] = OverlayRule(
            DRIFT, "Drift", _Largest(percents).of, "%", ranking="Furthest apart"
        )
        at = self._scene.place_at(drift.first_path, drift.first)
        self.reports.add("drift", drift.report.headline, drift.report.notes, at)


class _Largest:
    """The largest amount among the values that a box computes, at its own call."""

    def __init__(self, amounts: Mapping[Key, float]) -> None:
        self._amounts = amounts
        self._by_call: dict[PathIds, float] = {}
        self._by_box: dict[str, float | None] = {}
        for (path, _), amount in amounts.items():
            for depth in range(1, len(path) + 1):
                self._by_call[path[:depth]] = max(amount, self._by_call.get(path[:depth], amount))

    def of(self, place: Place) -> float | None:
        if place.id not in self._by_box:
            known = (amount for amount in self._within(place) if amount is not None)
            self._by_box[place.id] = max(known, default=None)
        return self._by_box[place.id]

    def of_results(self, place: Place) -> float | None:
        """The largest amount among only the values that leave the box."""
        path = path_ids(place.call.path)
        keys = ((path, value.id) for value in outputs_of(place) if place.role is None)
        return max((self._amounts[key] for key in keys if key in self._amounts), default=None)

    def _within(self, place: Place) -> Iterator[float | None]:
        path = path_ids(place.call.path)
        # Folded operators are left out: they compute sizes and masks, not the box's data.
        for leaf in place.part.leaves:
            if leaf.value is not None:
                yield self._amounts.get((path, leaf.value.id))
            if (node := leaf.node) is None:
                continue
            if place.role is None:
                yield from (self._amounts.get((path, value.id)) for value in node.outputs)
            for role in node.bodies if place.role is None else [place.role]:
                yield self._by_call.get((*path, (node.id, role)))


def _name(node: Node | None) -> str:
    return "" if node is None else f"{node.op} {node.name!r}" if node.name else node.op


def _tensor_rows(node: Node) -> Iterator[tuple[str, str]]:
    for side, values in (("output", node.outputs), ("input", node.inputs)):
        for value in values:
            if value and not value.is_constant:
                yield value.id, f"{node.op} {side}: {value.name}"
