"""The levels of one scene that have been written for the front ends."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from ..scene.levels import LevelWriter
from ..scene.places import Place
from ..scene.run_overlays import RunOverlays
from ..scene.scene import Scene
from ..scene.wire import Level, Snapshot

WHOLE_SCENE_OPS = 25_000
"""A scene this large packs to about 1 MB. A larger one sends its upper levels only."""
WHOLE_SCENE_BOXES = 15_000
UPPER_LEVEL_BOXES = 3_000


class Holdings:
    def __init__(self, scene: Scene, *, final: bool) -> None:
        self.scene = scene
        self.final = final
        self.levels: dict[str, Level] = {}
        self.run_overlays = RunOverlays(scene)
        self._frames: dict[str, Place] = {}
        self._writer = LevelWriter(scene, final=final)
        self._summary = self._writer.summary()

    def add(self, frames: Iterable[Place]) -> bool:
        """Writes the levels that are not held yet. True if there were any."""
        count = len(self.levels)
        for frame in frames:
            if frame.id not in self.levels:
                self.levels[frame.id] = self._writer.level(frame)
                self._frames[frame.id] = frame
        return len(self.levels) > count

    def add_those_of(self, other: Holdings) -> None:
        """Adds the levels that `other` holds, where they still exist."""
        found = (self.scene.find(id) for id in list(other.levels) if id not in self.levels)
        for frame in found:
            if frame is not None and frame.can_open:
                self.add([self.scene.root, *reversed(list(frame.ancestors())), frame])

    def snapshot(self) -> Snapshot:
        return {"summary": self._summary, "levels": list(self.levels.values())}

    def places(self) -> list[Place]:
        return [place for frame in self._frames.values() for place in frame.children]


def levels_to_send(scene: Scene) -> Iterator[Place]:
    """Breadth first, as far as the budget goes."""
    is_small = scene.ops.of(scene.root) <= WHOLE_SCENE_OPS
    budget = WHOLE_SCENE_BOXES if is_small else UPPER_LEVEL_BOXES
    queue = deque([scene.root])
    while queue and budget > 0:
        frame = queue.popleft()
        budget -= len(frame.children)
        yield frame
        queue += (child for child in frame.children if child.can_open)
