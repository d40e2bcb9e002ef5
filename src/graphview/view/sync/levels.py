"""The levels of one scene that have been written for the front ends."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from ...facts import facts_of
from ...scene.levels import LevelWriter
from ...scene.places import Place
from ...scene.scene import Scene
from ...scene.wire.levels import Level, Snapshot

WHOLE_SCENE_OPS = 25_000
"""A scene this large packs to about 1 MB. A larger one sends its upper levels only."""
WHOLE_SCENE_BOXES = 15_000
"""Calls can multiply the boxes of few operators, so the boxes have a budget too."""
UPPER_LEVEL_BOXES = 3_000
"""Of a larger scene, enough for the first few clicks to need no kernel."""


class WrittenLevels:
    """Levels in wire form, all with the first shapes or all with the final ones."""

    def __init__(self, scene: Scene, *, final: bool, brief: bool = False) -> None:
        self.scene = scene
        self.final = final
        self.by_id: dict[str, Level] = {}
        self._frames: dict[str, Place] = {}
        self._writer = LevelWriter(scene, final=final, brief=brief)
        self._summary = self._writer.summary()

    def add(self, frames: Iterable[Place]) -> bool:
        """Writes the insides of those boxes. Returns whether any was new."""
        count = len(self.by_id)
        for frame in frames:
            if frame.id not in self.by_id:
                self.by_id[frame.id] = self._writer.level(frame)
                self._frames[frame.id] = frame
        return len(self.by_id) > count

    def add_those_of(self, other: WrittenLevels) -> None:
        """Writes the levels that `other` has, where they exist in this scene."""
        found = (self.scene.find(id) for id in list(other.by_id) if id not in self.by_id)
        for frame in found:
            if frame is not None and frame.can_open:
                self.add([self.scene.root, *frame.way(), frame])

    @property
    def has_facts(self) -> bool:
        return "facts" in self._summary

    def add_facts(self) -> None:
        self._summary = {**self._summary, "facts": facts_of(self.scene, final=self.final)}

    def keep_facts_of(self, other: WrittenLevels) -> None:
        """Spares the status line a blink, until the same model's facts are read again."""
        if "facts" in other._summary:
            self._summary = {**self._summary, "facts": other._summary["facts"]}

    def snapshot(self) -> Snapshot:
        return {"summary": self._summary, "levels": list(self.by_id.values())}

    def places(self) -> list[Place]:
        """Every box in these levels."""
        return [place for frame in self._frames.values() for place in frame.children]


def levels_to_send(scene: Scene) -> Iterator[Place]:
    """The boxes whose insides are sent unasked: breadth first, as far as the budget goes."""
    is_small = scene.ops.of(scene.root) <= WHOLE_SCENE_OPS
    budget = WHOLE_SCENE_BOXES if is_small else UPPER_LEVEL_BOXES
    queue = deque([scene.root])
    while queue and budget > 0:
        frame = queue.popleft()
        budget -= len(frame.children)
        yield frame
        queue += (child for child in frame.children if child.can_open)
