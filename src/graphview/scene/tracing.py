"""Traces from boxes."""

from __future__ import annotations

from ..analysis.tracing import CallPath, trace
from ..ir import Node, Value
from .places import Place
from .scene import Scene
from .wire.traits import TraceDirection


def traced_nodes(scene: Scene, places: list[Place], direction: TraceDirection) -> list[Node]:
    """In the model's order, with the nodes of `places` themselves."""
    starts: list[tuple[CallPath, Node | Value]] = []
    for place in places:
        call = place.inner if place.role is not None and place.inner else place.call
        nodes = [node for node in place.nodes if node.graph is call.outline.graph]
        if direction == "downstream":
            # Folded nodes also serve other boxes, which are not downstream of this one.
            folded = {node for leaf in place.part.leaves for node in leaf.folded}
            nodes = [node for node in nodes if node not in folded]
        starts += [(call.path, node) for node in nodes]
        starts += [(call.path, leaf.value) for leaf in place.part.leaves if leaf.value]
        if place.role is not None:
            body = place.bodies[place.role]
            ends = (*body.inputs, *body.outputs, *scene.influence.captures.of_graph(body))
            starts += [(call.path, value) for value in ends]
    reached = trace(scene.model.main, starts, direction, scene.influence)
    return [node for node in scene.model.nodes() if node in reached]
