"""Packs a schedule's activations into a target's memories."""

from __future__ import annotations

from collections import defaultdict
from itertools import accumulate

from ...ir import Model, ModelError
from ..dims import UNNAMED, Dims, check_dims, unbound
from .arena import Arena
from .k210 import K210
from .plan import Allocation, MemoryPlan, Space
from .schedule import Activation, Schedule
from .sharing import Hosts, find_hosts
from .target import GENERIC, Footprints

TARGETS = {"generic": GENERIC, "k210": K210}


def plan_model(model: Model, dims: Dims | None, target: str) -> MemoryPlan:
    if target not in TARGETS:
        raise ValueError(f"target takes one of {', '.join(map(repr, TARGETS))}. Got {target!r}.")
    dims = check_dims(model, dims)
    _require_sized_inputs(model, dims)
    schedule = Schedule(model, dims)
    footprints = TARGETS[target].measure(schedule)
    hosts = find_hosts(schedule, footprints)
    arenas = {name: make() for name, make in TARGETS[target].spaces.items()}
    owners = _pack(schedule, footprints, hosts, arenas)
    known = (tensor for tensor in schedule.activations if tensor in footprints)
    allocations = (
        owners.get(tensor) or _within(owners[hosts[tensor][0]], tensor, hosts, footprints)
        for tensor in known
    )
    spaces = {
        name: _usage(arena, [a for a in owners.values() if a.space == name], len(schedule.steps))
        for name, arena in arenas.items()
    }
    unknown = dict.fromkeys(a.value for a in schedule.activations if a not in footprints)
    notes, steps = tuple(schedule.notes), tuple(schedule.steps)
    if model.failure:
        notes = (f"{model.failure.sentence}, so this plans only what ran.", *notes)
    return MemoryPlan(target, tuple(allocations), spaces, tuple(unknown), notes, model, dims, steps)


def _require_sized_inputs(model: Model, dims: Dims) -> None:
    types = model.types.final()
    inputs = {value: types.of(value) for value in model.main.inputs if not value.is_constant}
    lacking = {v: unbound(type_.shape, dims) for v, type_ in inputs.items() if not type_.container}
    for value, names in lacking.items():
        if UNNAMED in names:
            raise ModelError(
                f"The input {value.name!r} has the shape {inputs[value].shape}, with a size that "
                "dims cannot name. Give the model a fixed input shape to plan its memory."
            )
    if missing := dict.fromkeys(name for names in lacking.values() for name in names):
        example = {**dims, **dict.fromkeys(missing, 1)}
        raise ModelError(
            f"A memory plan needs a size for {', '.join(map(repr, missing))}. "
            f"Pass dims={example}, with the sizes you will run."
        )


def _pack(
    schedule: Schedule, footprints: Footprints, hosts: Hosts, arenas: dict[str, Arena]
) -> dict[Activation, Allocation]:
    """A buffer is taken for its first tenant, and freed when its last reference goes."""
    tenants: defaultdict[Activation, list[Activation]] = defaultdict(list)
    for tensor in schedule.activations:
        if tensor in footprints:
            tenants[hosts[tensor][0] if tensor in hosts else tensor].append(tensor)
    owners = {}
    ending: defaultdict[int, list[Allocation]] = defaultdict(list)
    step = 0
    for owner, group in tenants.items():  # In order of birth, as the activations are.
        first, last = group[0].first, max(tensor.last for tensor in group)
        for past in range(step, first):
            for done in ending.pop(past, ()):
                arenas[done.space].free(done.offset, done.size)
        step = first
        own = footprints[owner]
        size, arena = own.size + -own.size % own.alignment, arenas[own.space]
        offset = arena.allocate(size)
        if offset is None:
            raise ModelError(
                f"{owner.value.name!r} does not fit in {own.space} memory at step {first}. Its "
                f"shape {owner.shape} needs {size:,} bytes, and the largest free block has "
                f"{arena.largest_free:,} of {arena.size:,}. Try a smaller input or fewer channels."
            )
        owners[owner] = Allocation(owner.value, own.space, offset, size, first, last, None, owner)
        ending[last].append(owners[owner])
    return owners


def _within(host: Allocation, own: Activation, hosts: Hosts, footprints: Footprints) -> Allocation:
    offset, size = host.offset + hosts[own][1], footprints[own].size
    return Allocation(own.value, host.space, offset, size, own.first, own.last, host, own)


def _usage(arena: Arena, owners: list[Allocation], steps: int) -> Space:
    changes = [0] * (steps + 2)
    for owner in owners:
        changes[owner.first] += owner.size
        changes[owner.last + 1] -= owner.size
    totals = list(accumulate(changes))
    live = max(totals)
    return Space(live if arena.capacity else arena.size, live, totals.index(live), arena.capacity)
