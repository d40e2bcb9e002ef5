"""Finds the tensors that lie within another's buffer."""

from __future__ import annotations

import math

from ...ir import settings_of
from ...ir.settings import Concatenation
from .schedule import Activation, Schedule, ScheduleStep
from .target import Footprints

Hosts = dict[Activation, tuple[Activation, int]]
"""For each tensor that shares, the one it lies in and its offset there."""


def find_hosts(schedule: Schedule, footprints: Footprints) -> Hosts:
    """Every host owns its buffer. A reshape of unknown shape gains its input's footprint."""
    hosts: Hosts = {}
    for step in schedule.steps:
        if len(step.outputs) != 1 or not step.inputs:
            continue
        source, result = step.inputs[0], step.outputs[0]
        if step.node.spec.meaning == "reshape" and source in footprints:
            own = footprints[source]
            if own.is_dense and footprints.setdefault(result, own) == own:
                hosts[result] = (source, 0)
        elif step.node.spec.meaning == "concat" and result in footprints:
            hosts |= _slices(step, footprints, hosts)
    for tensor in hosts:
        chain = [tensor]
        while (host := hosts[chain[-1]][0]) in hosts:
            chain.append(host)
        offset = 0
        for link in reversed(chain):
            offset += hosts[link][1]
            hosts[link] = (host, offset)
    return hosts


def _slices(step: ScheduleStep, footprints: Footprints, hosts: Hosts) -> Hosts:
    """Empty unless every input can be written straight into its place in the output."""
    result = step.outputs[0]
    whole = footprints[result]
    parts = list(filter(None, step.inputs))  # A constant part shows as missing bytes.
    slices: Hosts = {}
    offset = 0
    for part in parts:
        own = footprints.get(part)
        if not (own and own.is_dense and whole.is_dense and own.space == whole.space):
            return {}
        if part.type.dtype != result.type.dtype or not _is_contiguous(part, step):
            return {}
        while part.references == 1 and part in hosts:  # A reshape brings its input along.
            part = hosts[part][0]
        if part.references != 1:
            return {}
        slices[part] = (result, offset)
        offset += own.size
    return slices if offset == whole.size else {}


def _is_contiguous(part: Activation, step: ScheduleStep) -> bool:
    """A part is one run of bytes only if every axis before the joined one has size 1."""
    own, whole = part.shape, step.outputs[0].shape
    if own is None or whole is None:
        return False
    if len(own) == len(whole):
        axis = next((axis for axis, size in enumerate(own) if size != whole[axis]), 0)
    else:  # The parts are stacked along a new axis.
        joining = settings_of(step.node, step.types)
        if not isinstance(joining, Concatenation) or joining.axis is None:
            return False
        axis = joining.axis
    return math.prod(whole[:axis]) == 1
