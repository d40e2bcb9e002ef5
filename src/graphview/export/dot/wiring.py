"""Walks segments across levels, as the browser's store does, to join them into links."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from ...scene.wire.levels import Level, Segment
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
    """The segments of some levels, for a walk along their arrows."""

    def __init__(self, levels: Mapping[str, Level]) -> None:
        self.homes = {box["id"]: id for id, level in levels.items() for box in level["boxes"]}
        self.steps = [Step(id, link) for id, level in levels.items() for link in level["links"]]
        self._leaving: defaultdict[tuple[str, str, str], list[Step]] = defaultdict(list)
        for step in self.steps:
            self._leaving[step.level, step.segment["source"], step.port("source")].append(step)

    def exits(self, box: str, port: str) -> list[Step]:
        return self._leaving.get((self.homes[box], box, port), [])

    def entries(self, level: str, port: str) -> list[Step]:
        return self._leaving.get((level, FRAME, port), [])

    def onward(self, step: Step) -> list[Step]:
        end, port = step.segment["target"], step.port("target")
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
