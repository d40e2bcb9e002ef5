"""Paints what a run found: the first NaN and its spread, a failure, a drift, magnitudes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..analysis.statistics import Statistics
from ..analysis.tracing import trace
from ..ir import Node
from ..ir.operators import port_names
from .captions import outputs_of
from .crash import crash_report
from .findings import PathIds, path_ids
from .overlays import OverlayRule
from .places import Place
from .scene import Scene
from .text import plural
from .wire.decorations import Decorations, OverlayClass, ReportKind, RunReport

if TYPE_CHECKING:
    from ..runtime.contract import Key
    from ..runtime.drift import Drift
    from ..runtime.run import Fault, Run

FAULT, DRIFT, MAGNITUDE, SPARSITY = NAMES = ("fault", "drift", "magnitude", "sparsity")
_RED, _ORANGE, _AMBER = "#e5484d", "#e8792b", "#c99700"
# Ranks of a non-finite tensor. A box takes the highest of those that it holds.
_INFINITE, _NAN = 1.0, 2.0
# Positions in the legend of a fault.
_AT_FAULT, _HOLDS_FAULT, _HAS_NAN, _HAS_INFINITY = range(4)


class RunOverlays:
    """The overlays, marks and reports of one scene's findings."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._id = scene.findings.id if scene.findings.run else None
        self.colorings: dict[str, OverlayRule] = {}
        self.reports: list[RunReport] = []
        self.is_fault_folded = False
        """Whether the operator at fault has no box of its own."""
        self._marks: list[tuple[str, Place]] = []
        if failure := scene.model.failure:
            self.reports.append(crash_report(failure, scene.way_to_failure[-1]))
        if (run := scene.findings.run) is not None:
            self._add_run(run)
        if (drift := scene.findings.drift) is not None:
            self._add_drift(drift)

    def decorate(self, decorations: Decorations, places: Callable[[], Sequence[Place]]) -> None:
        if not self.reports:
            return
        held = places()
        decorations["overlays"] += [coloring.over(held) for coloring in self.colorings.values()]
        decorations["highlights"] += [
            {"color": color, "boxes": [at.id], "holders": [(p.id, 1) for p in at.ancestors()]}
            for color, at in self._marks
        ]
        decorations["reports"] = self.reports
        if self._id:
            decorations["run"] = self._id

    def _add_run(self, run: Run) -> None:
        found = {key: seen.statistics for key, seen in run.observed.items()}
        if run.fault:
            self._add_fault(run, run.fault, found)
        else:
            count = plural(len(found), "tensor")
            headline = f"Ran, and all is finite in the {count} observed."
            if any(each.nans or each.infinities for each in found.values()):
                headline = f"Ran, with {count} observed. {run.verdict}"
            self._report("fine", headline, run.notes, None)
        peaks = {
            key: float(max(abs(each.minimum), abs(each.maximum)))
            for key, each in found.items()
            if each.minimum is not None and each.maximum is not None
            if "float" in run.observed[key].dtype
        }
        zeros = {key: 100 * each.zeros / each.size for key, each in found.items() if each.size}
        self.colorings[MAGNITUDE] = OverlayRule(
            MAGNITUDE, "Magnitude", _Largest(peaks).of, ranking="Largest values"
        )
        self.colorings[SPARSITY] = OverlayRule(
            SPARSITY, "Zeros", _Largest(zeros).of_results, "%", ranking="Sparsest blocks"
        )

    def _add_fault(self, run: Run, fault: Fault, found: Mapping[Key, Statistics]) -> None:
        at = self._place_of(path_ids(fault.path), fault.node)
        if at is None and fault.value is not None:
            main = self._scene.main
            leaves = (leaf for leaf in main.outline.root.leaves if leaf.value is fault.value)
            at = next(map(main.place, leaves), None)
        if fault.kind == "failure":
            where = f"{'inside' if fault.inside_body else 'at'} {_name(fault.node)}"
            headline = f"The run failed {where}." if fault.node else "The run failed."
            report = self._report("failure", headline, run.notes, at)
            report["error"] = fault.message
            if found_mistake := fault.explanation:
                report["headline"], report["explanation"] = found_mistake
            if fault.node and fault.input_shapes:
                report["inputs"] = list(_input_rows(fault.node, fault.input_shapes))
            title, first, spread = "Failure", "failed", {}
        else:
            report = self._report("non-finite", fault.message, run.notes, at)
            first = "first NaN" if fault.is_nan else "first ∞"
            title, spread = "NaN and infinity", self._spread(run, fault, found)
        if at is None:
            return
        if fault.node and at.node and at.node.id != fault.node.id and fault.node in at.nodes:
            self.is_fault_folded = True
            report["tensors"] = list(_tensor_rows(fault.node))
        labels = [(first, _RED), (f"{first} inside", _RED), ("NaN", _ORANGE), ("∞", _AMBER)]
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

    def _spread(self, run: Run, fault: Fault, found: Mapping[Key, Statistics]) -> dict[Key, float]:
        """Ranks each tensor that holds a NaN or an infinity.

        An infinity counts only downstream of the fault, because masks hold them on purpose.
        """
        start = fault.value or fault.node
        starts = [(fault.path, start)] if start else []
        reached = trace(run.model.main, starts, "downstream", self._scene.influence)
        return {
            key: _NAN if each.nans else _INFINITE
            for key, each in found.items()
            if each.nans or (each.infinities and run.observed[key].value.producer in reached)
        }

    def _add_drift(self, drift: Drift) -> None:
        percents = {key: 100 * e for key, e in drift.by_value.items() if math.isfinite(e)}
        self.colorings[DRIFT] = OverlayRule(
            DRIFT, "Drift", _Largest(percents).of, "%", ranking="Furthest apart"
        )
        at = self._place_of(path_ids(drift.first_path), drift.first)
        self._report("drift", drift.report.headline, drift.report.notes, at)

    def _report(
        self, kind: ReportKind, headline: str, notes: list[str], at: Place | None
    ) -> RunReport:
        way = [*reversed(list(at.ancestors())), at] if at else []
        report: RunReport = {
            "kind": kind,
            "headline": headline,
            "notes": [f"{note.removesuffix('.')}." for note in notes],
            "way": [place.id for place in way],
        }
        self.reports.append(report)
        if at:
            self._marks.append((_AMBER if kind == "drift" else _RED, at))
        return report

    def _place_of(self, path: PathIds, node: Node | None) -> Place | None:
        """Finds a node's box by ids, as a drift may come from another view's copy of the model."""
        call = self._scene.main
        place = None
        for node_id, role in (*path, (node.id, "")) if node else ():
            leaves = (leaf for own, leaf in call.outline.leaf_of.items() if own.id == node_id)
            if (leaf := next(leaves, None)) is None:
                break
            place = call.place(leaf)
            if (inner := next((c for c in place.inner_calls() if c.role == role), None)) is None:
                break
            call = inner
        return place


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


def _input_rows(node: Node, shapes: Sequence[tuple[int, ...] | None]) -> Iterator[tuple[str, str]]:
    names = port_names(node.spec.input_names, len(node.inputs))
    for name, value, shape in zip(names, node.inputs, shapes, strict=False):
        if value is not None:
            text = "not seen" if shape is None else "×".join(map(str, shape)) or "scalar"
            yield name or value.name, text
