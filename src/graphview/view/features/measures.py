"""FLOPs, memory and time as colourings."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from ...analysis.cost import Amounts, Meter
from ...analysis.dims import Dims, check_dims, input_names
from ...analysis.tracing import CallPath
from ...ir import Model, Value
from ...runtime.contract import Timing
from ...runtime.samples import made_up_inputs
from ...runtime.tuning import profiler_for
from ...scene.overlays import OverlayRule
from ...scene.places import GraphCall, Place
from ...scene.scene import Scene
from ...scene.tally import Tally
from ...scene.wire.decorations import Overlay

COUNTED = ("flops", "memory")
TIME = "time"
UNCOUNTED = "uncounted"
_LAST_RUN, _EARLIER_RUN = " (last run)", " (earlier run)"

Painter = Callable[[Scene], OverlayRule]
"""Colours any scene, so that the colouring outlives an update."""
Inputs = Mapping[Value, Any]


@dataclass(frozen=True)
class Measured(OverlayRule):
    """A colouring whose values add up to a total."""

    total: float = 0
    note: str = ""
    remark_of: Callable[[Place], str] = lambda _: ""

    def over(self, places: Iterable[Place]) -> Overlay:
        held = list(places)
        overlay = super().over(held)
        if remarks := [(place.id, text) for place in held if (text := self.remark_of(place))]:
            overlay["remarks"] = remarks
        overlay["total"], overlay["note"] = self.total, self.note
        return overlay


def painter_for(
    first: Scene,
    name: str,
    dims: Dims | None,
    profile: str | os.PathLike[str] | None,
    last_inputs: Inputs,
    last_sizes: Callable[[Scene], Dims],
) -> Painter:
    """Counts follow the sizes of each new run. Times stay as they were measured."""
    model = first.model
    given, ran = check_dims(model, dims), last_sizes(first)
    if name != TIME:
        return lambda scene: _counted(scene, name, *_chosen(scene.model, given, last_sizes(scene)))
    profiler = profiler_for(model)
    if profile is not None:
        timing, at = profiler.read_time(model, profile), " in the saved profile"
    else:
        sizes, at = _chosen(model, given, ran)
        feeds = last_inputs
        if not feeds or given:
            named = {dim for value in model.main.inputs for dim in value.shape or ()}
            feeds, _ = made_up_inputs(model, {k: v for k, v in sizes.items() if k in named})
            rows = sizes.get("batch", 1)
            feeds = {
                value: array[:1].repeat(rows, 0) if (value.shape or (0,))[0] is None else array
                for value, array in feeds.items()
            }
        timing = profiler.measure_time(model, {value.name: x for value, x in feeds.items()})

    def paint(scene: Scene) -> OverlayRule:
        if scene.model is not model:
            return _OUTDATED
        is_current = last_sizes(scene) == ran
        return _timed(scene, timing, at if is_current else at.replace(_LAST_RUN, _EARLIER_RUN))

    return paint


def _chosen(model: Model, given: Dims, ran: Dims) -> tuple[dict[str, int], str]:
    """A size for every name, and words for the title that say where each comes from."""
    names = input_names(model)
    sizes = {name: ran.get(name, 1) for name in names} | dict(given)
    sources = {
        "": [name for name in names if name in given],
        _LAST_RUN: [name for name in names if name not in given and name in ran],
        " (assumed)": [name for name in names if name not in given and name not in ran],
    }
    parts = [
        ", ".join(f"{name}={sizes[name]}" for name in chosen) + source
        for source, chosen in sources.items()
        if chosen
    ]
    return sizes, f" at {'; '.join(parts)}" if parts else ""


def _counted(scene: Scene, name: str, dims: Dims, at: str) -> OverlayRule:
    main = Meter.of_model(scene.model, dims)

    @cache
    def meter_of(path: CallPath) -> tuple[Meter, int] | None:
        """With how often the call runs in all."""
        if not path:
            return main, 1
        outer = meter_of(path[:-1])
        inner = outer[0].inside(*path[-1]) if outer else None
        return (inner[0], inner[1] * outer[1]) if outer and inner else None

    def pick(amounts: Amounts) -> tuple[int, int]:
        if name == "flops":
            return amounts.flops, amounts.uncounted
        return amounts.bytes, amounts.unsized

    @cache
    def measure(place: Place) -> tuple[int, int] | None:
        """The amount, and how many operators it leaves out."""
        if place.kind in ("input", "output", "tensor"):
            return None
        path = place.call.path
        if place.role is not None and place.parent and place.parent.node:
            path = (*path, (place.parent.node, place.role))
        if (found := meter_of(path)) is None:
            return 0, 1
        if name == "memory" and _is_fused(place.call):
            return None  # Only the fusion's results are ever written.
        meter, runs = found
        own = Amounts.sum(meter.amounts.get(node, Amounts()) for node in place.nodes)
        return pick(own.times(runs))

    def value_of(place: Place) -> float | None:
        found = measure(place)
        return float(found[0]) if found and (found[0] or not found[1]) else None

    def flag_of(place: Place) -> str:
        return UNCOUNTED if (found := measure(place)) and found[1] else ""

    total, missing = pick(main.total)
    title, unit = ("FLOPs", "FLOP") if name == "flops" else ("Activations written", "B")
    note = f"The total leaves out {missing:,} uncounted operator{'s' * (missing > 1)}."
    note = note if missing else ""
    return Measured(name, title + at, value_of, unit, total=total, note=note, flag_of=flag_of)


def _is_fused(call: GraphCall) -> bool:
    return any(
        node.bodies.get(role, call.outline.graph).kind == "fusion" for node, role in call.path
    )


def _timed(scene: Scene, timing: Timing, at: str) -> OverlayRule:
    def add(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return sum(known) if known else None

    tally: Tally[float | None] = Tally(timing.by_node.get, add, whole=set(scene.nodes))

    def value_of(place: Place) -> float | None:
        microseconds = tally.of(place) if place.role is None else None
        return None if microseconds is None else microseconds / 1e6

    def flag_of(place: Place) -> str:
        is_absorbed = value_of(place) is None and not timing.absorbed.isdisjoint(place.nodes)
        return "fused" if is_absorbed else ""

    note = f"Median of {timing.runs} run{'s' * (timing.runs > 1)} in {timing.runtime}."
    if timing.backward:
        main = (spent for node, spent in timing.backward.items() if node.graph is scene.model.main)
        note += f" The backward pass takes {sum(main) / timing.total:.0%} of it."
        at = f", forward and backward{at}"
    elif scene.model.trainable_parameters:
        note += " After a run with loss=, it includes the backward pass."
    if timing.unplaced:
        share = timing.unplaced / timing.total
        note += f" {timing.unplaced / 1e3:.3g} ms ({share:.1%}) could not be placed on a box."
    backward: Tally[float | None] = Tally((timing.backward or {}).get, add, whole=set(scene.nodes))

    def split_of(place: Place) -> str:
        back, both = backward.of(place) if timing.backward else None, tally.of(place)
        return f"{back / both:.0%} backward" if back and both else ""

    total = timing.total / 1e6
    return Measured(
        TIME,
        "Time" + at,
        value_of,
        "s",
        total=total,
        note=note,
        flag_of=flag_of,
        remark_of=split_of,
    )


_OUTDATED = Measured(
    TIME, "Time", lambda place: None, note="The model changed. Call color_by('time') again."
)
