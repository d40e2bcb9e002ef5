"""Walks segments across levels, as the browser's store does: to join links, and to trace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import Literal, NamedTuple

from ...scene.wire import Level, Segment, Trace
from ..focusing import FRAME

End = Literal["source", "target"]


class Step(NamedTuple):
    level: str
    segment: Segment

    @property
    def key(self) -> tuple[str, str]:
        return self.level, self.segment["id"]

    def port(self, end: End) -> str:
        if end == "source":
            return self.segment.get("sourcePort", self.segment["port"])
        return self.segment.get("targetPort", self.segment["port"])


class Wiring:
    """The segments of some levels, for a walk with or against their arrows."""

    def __init__(self, levels: Mapping[str, Level], *, downstream: bool = True) -> None:
        self.near: End = "source" if downstream else "target"
        self.far: End = "target" if downstream else "source"
        self.homes = {box["id"]: id for id, level in levels.items() for box in level["boxes"]}
        self.steps = [Step(id, link) for id, level in levels.items() for link in level["links"]]
        self._leaving: defaultdict[tuple[str, str, str | None], list[Step]] = defaultdict(list)
        for step in self.steps:
            for port in (None, step.port(self.near)):
                self._leaving[step.level, step.segment[self.near], port].append(step)

    def exits(self, box: str, port: str | None = None) -> list[Step]:
        return self._leaving.get((self.homes[box], box, port), [])

    def entries(self, level: str, port: str | None = None) -> list[Step]:
        return self._leaving.get((level, FRAME, port), [])

    def onward(self, step: Step) -> list[Step]:
        end, port = step.segment[self.far], step.port(self.far)
        if end != FRAME:
            return self.entries(end, port)
        return self.exits(step.level, port) if step.level else []


def joined(levels: Mapping[str, Level]) -> Iterator[tuple[Step, ...]]:
    """Each link's segments, from the box that it leaves to the box that it ends at."""
    wiring = Wiring(levels)
    fed = {
        (step.level, step.port("target"))
        for step in wiring.steps
        if step.segment["target"] == FRAME
    }
    for first in wiring.steps:
        source = first.segment["source"]
        if source == FRAME or (source, first.port("source")) in fed:
            continue
        pending: list[tuple[Step, ...]] = [(first,)]
        while pending:
            path = pending.pop()
            onward = wiring.onward(last := path[-1])
            if last.segment["target"] != FRAME and (not onward or "steers" in last.segment):
                yield path
            pending += [(*path, step) for step in reversed(onward) if step not in path]


def traced(levels: Mapping[str, Level], trace: Trace) -> Container[str | tuple[str, str]]:
    """The ids of the boxes, and the keys of the steps, that a trace leaves lit."""
    downstream = trace["direction"] == "downstream"
    wiring = Wiring(levels, downstream=downstream)
    boxes = {box["id"]: box for level in levels.values() for box in level["boxes"]}
    lit: set[str | tuple[str, str]] = set()
    wholes: set[str] = set()
    pending: list[Step] = []

    def touch(id: str) -> None:
        while id != FRAME and id not in lit:
            lit.add(id)
            if not downstream:
                pending.extend(step for step in wiring.exits(id) if "steers" in step.segment)
            id = wiring.homes[id]

    def take_whole(start: str) -> None:
        inside = [start]
        for id in inside:
            if id not in wholes:
                wholes.add(id)
                touch(id)
                pending.extend([*wiring.exits(id), *wiring.entries(id)])
                inside += [box["id"] for box in levels[id]["boxes"]] if id in levels else []

    def cross_unheld(id: str, port: str) -> None:
        reach = dict(boxes[id]["reach"])
        for exit in wiring.exits(id):
            other = exit.port(wiring.near)
            given, taken = (port, other) if downstream else (other, port)
            if taken in reach.get(given, [taken]):
                pending.append(exit)

    for id in trace["boxes"]:
        if id in boxes:
            take_whole(id)
    while pending:
        step = pending.pop()
        if step.key in lit:
            continue
        lit.add(step.key)
        touch(id := step.segment[wiring.far])
        if id != FRAME and downstream and "steers" in step.segment:
            take_whole(id)
        elif id == FRAME or id in levels:
            pending += wiring.onward(step)
        elif "reach" in boxes[id]:
            cross_unheld(id, step.port(wiring.far))
        else:
            take_whole(id)
    return lit
