"""What the inspector shows of the tensors that a run captured."""

from __future__ import annotations

from ..analysis.axes import ATTENTION_AXES, AxisNames
from ..ir import ModelError, Value
from ..runtime.held import Held
from .exhibits.attentions import sites_at
from .heat import heat_map
from .parameter_places import ParameterPlaces
from .places import GraphCall, Place
from .scene import Scene
from .tensors import describe_statistics
from .wire.messages import Captured, HeatMap, ParameterGradient, Plane

_MOST_PARAMETERS = 200
"""A box with more is opened to see them."""


def describe_captured(seen: Held | None) -> Captured | None:
    if seen is None:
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


def map_captured(
    scene: Scene, place: Place, value_id: str, seen: Held | None, plane: Plane | None
) -> HeatMap:
    if seen is None or seen.array is None:
        raise ModelError("This tensor is no longer held. Call view.run() again.")
    has_images = any(node.spec.category in ("conv", "pool") for node in scene.nodes)
    value = _value_in(place, value_id)
    names = _axis_names(_call_of(place)).of(value) if value and not value.is_constant else []
    return heat_map(seen.array, plane, names, has_images=has_images)


def _axis_names(call: GraphCall) -> AxisNames:
    if call.axis_names is None:
        parts = (
            part for site in sites_at(call, set(call.outline.graph.nodes)) for part in site.parts
        )
        spelt_out = [(part, ATTENTION_AXES) for part in parts if isinstance(part, Value)]
        call.axis_names = AxisNames(call.outline.graph, call.types(False), spelt_out)
    return call.axis_names


def _call_of(place: Place) -> GraphCall:
    return place.inner if place.role is not None and place.inner else place.call


def _value_in(place: Place, value_id: str) -> Value | None:
    nodes = (*place.part.nodes, *place.nodes)
    values = [value for node in nodes for value in (*node.inputs, *node.outputs)]
    values += [wire.value for wire in place.part.reads]
    values += [leaf.value for leaf in place.part.leaves]
    return next((value for value in values if value and value.id == value_id), None)


def held_at(scene: Scene, place: Place, value_id: str, is_gradient: bool = False) -> Held | None:
    """The tensor of one of a box's values, or its gradient."""
    call, value = _call_of(place), _value_in(place, value_id)
    if is_gradient:
        value = value or next((v for v in scene.weights.of(place) if v.id == value_id), None)
        return scene.findings.gradient(call.path, value) if value else None
    seen = scene.findings.observed(call.path, value) if value else None
    return seen.held if seen else None


def parameter_gradients(scene: Scene, place: Place) -> list[ParameterGradient]:
    run = scene.findings.run
    if run is None or run.gradients is None:
        return []
    backward, starved = run.gradients.backward, run.without_gradient
    rows: list[ParameterGradient] = []
    for at in ParameterPlaces(scene, backward.parameters).held_by(place)[:_MOST_PARAMETERS]:
        name, value = backward.parameters[at].name, backward.parameters[at].value
        rows.append(
            {"name": name, "text": starved.get(name) or f"{backward.gradients[name].norm:.3g}"}
        )
        if value and name not in starved:
            rows[-1]["value"] = value.id
    return rows
