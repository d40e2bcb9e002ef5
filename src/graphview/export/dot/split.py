"""DOT as several files: the view, and each function and fusion once."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from ...ir import Graph
from ...scene.levels import LevelWriter
from ...scene.places import Place
from ..focusing import standing_alone
from ..state import ViewState
from .writing import to_dot


def split_dot(state: ViewState, path: Path) -> dict[Path, bytes]:
    writer = LevelWriter(state.scene, final=state.final)
    files: dict[Path, bytes] = {}
    taken: set[str] = set()
    seen: set[Graph] = set()
    roots = [(state.scene.root, path)]
    for root, destination in roots:
        frames = [root]
        for place in (child for frame in frames for child in frame.children if child.can_open):
            if place.kind not in ("function", "fusion") or len(place.bodies) != 1:
                frames.append(place)
            elif (body := next(iter(place.bodies.values()))) not in seen:
                seen.add(body)
                name = _distinct_name(body.name or place.kind, taken)
                roots.append((place, path.with_name(f"{path.stem}.{name}{path.suffix}")))
        files[destination] = to_dot(_view_of(state, frames, writer)).source.encode()
    return files


def _distinct_name(name: str, taken: set[str]) -> str:
    """Distinct on file systems that ignore case too."""
    name = stem = re.sub(r"[^\w-]+", "_", name).strip("_")[:40] or "function"
    count = 1
    while name.casefold() in taken:
        count += 1
        name = f"{stem}-{count}"
    taken.add(name.casefold())
    return name


def _view_of(state: ViewState, frames: list[Place], writer: LevelWriter) -> ViewState:
    """The main graph is open as in the view, and a body wholly, but for the calls in them."""
    root, traits = frames[0], state.traits.copy()
    ids = {frame.id for frame in frames[1:]}
    if root is state.scene.root:
        traits["expanded"] = [id for id in traits["expanded"] if id in ids]
        return replace(state, traits=traits)
    traits["expanded"], traits["_trace"] = list(ids), None
    levels = {frame.id: state.levels.get(frame.id) or writer.level(frame) for frame in frames}
    levels[""] = standing_alone(levels.pop(root.id))
    return replace(state, levels=levels, traits=traits)
