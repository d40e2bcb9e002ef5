"""The difference between two states of the levels that a front end holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from .wire.levels import Delta, Level, LevelDelta, Segment, Snapshot, ValueInfo, WireBox

Item = TypeVar("Item", WireBox, Segment, ValueInfo, Level)


def diff(old: Snapshot, new: Snapshot) -> Delta:
    """Empty if nothing differs."""
    delta: Delta = {}
    if old["summary"] != new["summary"]:
        delta["summary"] = new["summary"]
    before = _by_id(old["levels"])
    changed, removed = _changes(old["levels"], new["levels"])
    levels = [_diff_level(before.get(level["id"]), level) for level in changed]
    if levels := [level for level in levels if len(level) > 1 or level["id"] not in before]:
        delta["levels"] = levels
    if removed:
        delta["removedLevels"] = removed
    return delta


def _diff_level(old: Level | None, new: Level) -> LevelDelta:
    old = old or {"id": new["id"], "boxes": [], "links": [], "values": []}
    delta: LevelDelta = {"id": new["id"]}
    boxes, removed_boxes = _changes(old["boxes"], new["boxes"])
    links, removed_links = _changes(old["links"], new["links"])
    values, removed_values = _changes(old["values"], new["values"])
    if boxes:
        delta["boxes"] = boxes
    if links:
        delta["links"] = links
    if values:
        delta["values"] = values
    if removed_boxes:
        delta["removedBoxes"] = removed_boxes
    if removed_links:
        delta["removedLinks"] = removed_links
    if removed_values:
        delta["removedValues"] = removed_values
    order = _by_id(new["boxes"])
    appended = [id for id in _by_id(old["boxes"]) | order if id in order]
    if appended != list(order):
        delta["order"] = list(order)
    return delta


def _by_id(items: Iterable[Item]) -> dict[str, Item]:
    return {item["id"]: item for item in items}


def _changes(old: list[Item], new: list[Item]) -> tuple[list[Item], list[str]]:
    """The items that are new or differ, and the ids of those that are gone."""
    before = _by_id(old)
    changed = [item for item in new if before.pop(item["id"], None) != item]
    return changed, list(before)
