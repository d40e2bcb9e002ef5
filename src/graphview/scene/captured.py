"""What the inspector shows of the tensors that a run captured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..ir import ModelError
from .heat import heat_map
from .places import Place
from .scene import Scene
from .tensors import describe_statistics
from .wire.messages import Captured, HeatMap, Plane

if TYPE_CHECKING:
    from ..runtime.run import Observed


def describe_captured(scene: Scene, place: Place, value_id: str) -> Captured | None:
    if (seen := observed_at(scene, place, value_id)) is None:
        return None
    found = seen.statistics
    stats = describe_statistics(found, seen.array)
    counts = {"NaN": found.nans, "infinite": found.infinities}
    summary = f"{' to '.join(stats['bounds'])}, mean {found.mean:.4g}" if found.histogram else ""
    is_numeric = bool(found.histogram or found.nans or found.infinities)
    return {
        "stats": stats,
        "range": stats["sample"] if found.size == 1 and stats["sample"] else summary,
        "flaws": ", ".join(f"{count:,} {name}" for name, count in counts.items() if count),
        "kept": seen.array is not None,
        "canMap": seen.array is not None and is_numeric and found.size > 1,
    }


def map_captured(scene: Scene, place: Place, value_id: str, plane: Plane | None) -> HeatMap:
    seen = observed_at(scene, place, value_id)
    if seen is None or seen.array is None:
        raise ModelError("This tensor is no longer held. Call view.run() again.")
    has_images = any(node.spec.category in ("conv", "pool") for node in scene.nodes)
    return heat_map(seen.array, plane, has_images=has_images)


def observed_at(scene: Scene, place: Place, value_id: str) -> Observed | None:
    nodes = (*place.part.nodes, *place.nodes)
    values = [value for node in nodes for value in (*node.inputs, *node.outputs)]
    values += [wire.value for wire in place.part.reads]
    values += [leaf.value for leaf in place.part.leaves]
    call = place.inner if place.role is not None and place.inner else place.call
    value = next((value for value in values if value and value.id == value_id), None)
    return scene.findings.observed(call.path, value) if value else None
