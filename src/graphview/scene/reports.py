"""What the bar over the picture says of a run, and the box that it leads to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..ir import Node
from ..ir.failure import library_of
from ..ir.operators import port_names
from ..runtime.training.diagnoses import Diagnosis
from .places import Place
from .scene import Scene
from .wire.decorations import Decorations, ReportKind, RunReport

if TYPE_CHECKING:
    from ..runtime.observations import Observed

RED, ORANGE, AMBER = "#e5484d", "#e8792b", "#c99700"


class Reports:
    """The last one that is added is the one in the bar."""

    def __init__(self) -> None:
        self.listed: list[RunReport] = []
        self._marks: list[tuple[str, Place]] = []

    def add(
        self, kind: ReportKind, headline: str, notes: Sequence[str], at: Place | None
    ) -> RunReport:
        report: RunReport = {
            "kind": kind,
            "headline": headline,
            "notes": [f"{note.removesuffix('.')}." for note in notes],
            "way": [place.id for place in (*at.way(), at)] if at else [],
        }
        self.listed.append(report)
        if at and kind != "fine":
            self._marks.append((AMBER if kind in ("drift", "warning") else RED, at))
        return report

    def add_diagnosis(
        self, scene: Scene, found: Diagnosis, notes: Sequence[str], at: Place | None
    ) -> None:
        report = self.add(found.kind, found.sentence, notes, at)
        if found.advice:
            report["explanation"] = found.advice
        if found.site is None:
            return
        path, node = found.site
        file, _, line = node.metadata.get("source", "").rpartition(":")
        if found.place and node.metadata.get("code") and line.isdigit():
            report["code"] = {
                "place": found.place,
                "library": library_of(file),
                "line": int(line),
                "lines": [(int(line), node.metadata["code"])],
            }
        if found.kind == "non-finite":
            seen = [scene.findings.observed(path, v) if v else None for v in node.inputs]
            if any(seen):
                report["inputs"] = list(_ranges(node, seen))

    def decorate(self, decorations: Decorations) -> None:
        if self.listed:
            decorations["reports"] = self.listed
        decorations["highlights"] += [
            {"color": color, "boxes": [at.id], "holders": [(p.id, 1) for p in at.ancestors()]}
            for color, at in self._marks
        ]


def input_rows(node: Node, shapes: Sequence[tuple[int, ...] | None]) -> Iterator[tuple[str, str]]:
    names = port_names(node.spec.input_names, len(node.inputs))
    for name, value, shape in zip(names, node.inputs, shapes, strict=False):
        if value is not None:
            text = "not seen" if shape is None else "×".join(map(str, shape)) or "scalar"
            yield name or value.name, text


def _ranges(node: Node, inputs: Sequence[Observed | None]) -> Iterator[tuple[str, str]]:
    shapes = [seen.shape if seen else None for seen in inputs]
    given = (seen for seen, value in zip(inputs, node.inputs, strict=True) if value)
    for (name, text), seen in zip(input_rows(node, shapes), given, strict=True):
        if seen and (found := seen.statistics).minimum is not None:
            zeros = f", {found.zeros:,} zero{'s' * (found.zeros > 1)}" if found.zeros else ""
            yield name, f"{text}, from {found.minimum:.3g} to {found.maximum:.3g}{zeros}"
        elif seen:
            yield name, text
