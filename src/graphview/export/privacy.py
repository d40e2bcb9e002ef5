"""Takes out of levels what should not travel with a shared page. The originals stay whole."""

from __future__ import annotations

import re

from ..scene.wire.decorations import Decorations, RunReport
from ..scene.wire.levels import Level, ValueInfo, WireBox

_FOLDERS = re.compile(r"^.*[/\\]")
_ROOT = r"(?:[A-Za-z]:|~|\\)?[/\\]"
_FOLDERS_IN_TEXT = re.compile(
    rf"""(?<=['"]){_ROOT}[^'"\n]*[/\\]|(?<![\w./\\)\]]){_ROOT}[^\s'"]*[/\\]"""
)
"""The start of an absolute path. Within quotes it may hold spaces."""
_IN_FACTS = {"source": _FOLDERS, "code": _FOLDERS_IN_TEXT}


def without_folders(level: Level) -> Level:
    """A source line keeps its file's name, but not the folders on its author's machine."""
    boxes = [box.copy() for box in level["boxes"]]
    for box in boxes:
        if "facts" in box:
            box["facts"] = [
                (name, _IN_FACTS[name].sub("", text) if name in _IN_FACTS else text)
                for name, text in box["facts"]
            ]
    return {**level, "boxes": boxes}


def shared_decorations(decorations: Decorations) -> Decorations:
    """What a live model raised, and its code, may name files. They keep only their own names."""
    if "reports" not in decorations:
        return decorations
    reports = [
        _scrubbed(each) if "speaker" in each or "code" in each else each
        for each in decorations["reports"]
    ]
    return {**decorations, "reports": reports}


def _scrubbed(report: RunReport) -> RunReport:
    def scrub(text: str) -> str:
        return _FOLDERS_IN_TEXT.sub("", text)

    report = {**report, "headline": scrub(report["headline"])}
    if "error" in report:
        report["error"] = scrub(report["error"])
    if code := report.get("code"):
        report["code"] = {**code, "lines": [(at, scrub(text)) for at, text in code["lines"]]}
    return report


def without_weights(level: Level) -> Level:
    """Small weights are spelled out in previews, and from there in captions and attributes."""
    values = [value.copy() for value in level["values"]]
    previews = {value["id"]: value.pop("preview") for value in values if _is_spelled_out(value)}
    boxes = [box.copy() for box in level["boxes"]]
    for box in boxes:
        pins = (*box["inputs"], *box["outputs"])
        if texts := {previews[pin["value"]] for pin in pins if pin.get("value") in previews}:
            _withhold(box, texts)
        if (change := box.get("change")) and "attrs" in change:
            rows = [row for row in change["attrs"] if not _is_literal(row[0])]
            box["change"] = {**change, "attrs": rows}
        if "differences" in box:
            box["differences"] = [
                (name, "differs" if _is_literal(name) else text)
                for name, text in box["differences"]
            ]
    return {**level, "boxes": boxes, "values": values}


def _is_spelled_out(value: ValueInfo) -> bool:
    return value.get("constant") == "weight" and "preview" in value


def _is_literal(difference: str) -> bool:
    """Whether a row of a stack's differences compares the contents of constant operators."""
    return difference.rpartition(" ")[2].startswith(("value", "literal"))


def _withhold(box: WireBox, previews: set[str]) -> None:
    is_source = not box["inputs"]
    has_scalar = any("," not in text for text in previews)  # As in "by 0.5".
    if box["kind"] == "op" and (is_source or has_scalar):
        box.pop("detail", None)
    if "attrs" in box:
        box["attrs"] = [
            (name, text)
            for name, text in box["attrs"]
            if not (is_source and (text in previews or _is_literal(name)))
        ]
