"""Finds the parameters that get no gradient, and why."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ...ir import Model
from .contract import BackwardPass, Parameter, Site
from .flow import Flow, barrier_in

Reason = Literal["frozen", "unused", "cut"]
_MOST_OUTPUTS = 8
"""Each costs a walk over the graph, and those after the first few are a cache."""


@dataclass(frozen=True)
class Starved:
    parameter: Parameter
    reason: Reason
    cutter: Site | None = None
    how: str = ""
    """What cuts the path, or else the output that an unused parameter feeds instead."""


def find_starved(model: Model, flow: Flow, backward: BackwardPass) -> list[Starved]:
    def barrier(site: Site) -> str:
        node = site.node
        return backward.exits.get(node) or backward.barriers.get(node) or barrier_in(node)

    ends = flow.makers(backward.ends)
    exits = [site for site in flow.sites if site.node in backward.exits]
    to_loss, to_exits = flow.upstream(ends), flow.upstream(exits)
    with_gradient = flow.upstream(ends, lambda site: not barrier(site))
    to_outputs = {
        value.name: flow.upstream(flow.makers([value]))
        for value in model.main.outputs[:_MOST_OUTPUTS]
        if value not in backward.ends
    }
    order = {site: index for index, site in enumerate(flow.sites)}

    def cut(parameter: Parameter, leading: set[Site]) -> Starved:
        readers = flow.readers(parameter.value)
        tracked = flow.downstream(readers, lambda site: site in leading and not barrier(site))
        next_ones = {*readers, *(after for site in tracked for after in flow.followers(site))}
        blocked = [site for site in next_ones if site in leading and barrier(site)]
        if not blocked:
            return Starved(parameter, "cut")
        cutter = max(blocked, key=order.__getitem__)
        # `detach` is only the first step of a trip through NumPy.
        leaving = flow.downstream([cutter], leading.__contains__) if leading is to_exits else set()
        how = next((backward.exits[site.node] for site in exits if site in leaving), "")
        return Starved(parameter, "cut", cutter, how or barrier(cutter))

    def why(parameter: Parameter) -> Starved | None:
        if not parameter.is_trainable:
            return Starved(parameter, "frozen")
        readers, gradient = flow.readers(parameter.value), backward.gradients.get(parameter.name)
        # A gradient of zeros is no fault by itself: half of a new LoRA adapter starts with one.
        if gradient and (gradient.norm != 0 or not with_gradient.isdisjoint(readers)):
            return None
        for leading in (to_loss, to_exits):
            if not leading.isdisjoint(readers):
                return cut(parameter, leading)
        fed = (name for name, leading in to_outputs.items() if not leading.isdisjoint(readers))
        return Starved(parameter, "unused", how=next(fed, ""))

    return list(filter(None, map(why, backward.parameters)))
