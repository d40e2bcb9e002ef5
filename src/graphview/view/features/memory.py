"""Turns a memory plan into the chart that the browser draws."""

from __future__ import annotations

from ...analysis.dims import Dims
from ...analysis.memory import MemoryPlan, plan_model
from ...analysis.tracing import CallPath
from ...gc_pause import gc_paused
from ...ir import Node
from ...scene.packing import pack
from ...scene.places import GraphCall, Place
from ...scene.scene import Scene
from ...scene.wire.traits import MemoryChart, MemoryTensor
from ..controller import Controller
from ..feature import Feature

_CHART_HEIGHT = 260
_ROOMY_HEIGHT = 800
"""A view grows to make room for the chart, but not past what a laptop's screen shows."""


class Memory(Feature):
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._plan: MemoryPlan | None = None

    def scene_changed(self, before: Scene) -> None:
        self._redraw()

    def show(self, dims: Dims | None, target: str) -> MemoryPlan:
        with gc_paused():
            plan = plan_model(self._controller.scene.model, dims, target)
        with self._controller.changing():
            traits = self._controller.traits
            if not traits["_memory"] and traits["height"] < _ROOMY_HEIGHT:
                traits["height"] = min(traits["height"] + _CHART_HEIGHT, _ROOMY_HEIGHT)
            self._plan = plan
            self._redraw()
        return plan

    def _redraw(self) -> None:
        """Points the chart at the boxes on show, or drops it if they are another model's."""
        scene, traits = self._controller.scene, self._controller.traits
        if self._plan is None or self._plan._model is not scene.model:
            self._plan, traits["_memory"] = None, ""
        else:
            traits["_memory"] = pack(_chart(self._plan, scene, traits["version"]))


def _chart(plan: MemoryPlan, scene: Scene, version: int) -> MemoryChart:
    boxes = _Boxes(scene)
    steps = [(step.node.op, boxes.of_node(step.node, step.path)) for step in plan._steps]
    leaves = scene.main.outline.root.leaves
    inputs = {leaf.value: leaf for leaf in leaves if leaf.kind == "input"}
    position = {allocation: index for index, allocation in enumerate(plan.allocations)}
    tensors: list[MemoryTensor] = []
    for allocation in plan.allocations:
        own, leaf = allocation._activation, inputs.get(allocation.value)
        maker = plan._steps[own.first].node if steps and not leaf else None
        place = scene.main.place(leaf) if leaf else None
        box = steps[own.first][1] if maker else boxes.index(place)
        shape = "" if own.shape is None else str(list(own.shape)).replace(" ", "")
        tensors.append(
            {
                "name": allocation.value.name,
                "type": f"{own.type.dtype or ''}{shape}",
                "space": allocation.space,
                "offset": allocation.offset,
                "size": allocation.size,
                "first": allocation.first,
                "last": allocation.last,
                "shares": position[allocation.shares] if allocation.shares else -1,
                "box": box,
                "category": maker.spec.category if maker else "other",
            }
        )
    return {
        "version": version,
        "sizes": _sizes(plan),
        "spaces": [
            {"name": name, "peak": s.peak, "live": s.live, "step": s.step, "capacity": s.capacity}
            for name, s in plan.spaces.items()
        ],
        "boxes": boxes.rows,
        "steps": steps,
        "tensors": tensors,
        "unknown": [value.name for value in plan.unknown],
        "notes": list(plan.notes),
    }


def _sizes(plan: MemoryPlan) -> str:
    if plan._dims:
        return ", ".join(f"{name}={size}" for name, size in plan._dims.items())
    inputs = (value for value in plan._model.main.inputs if value.shape and not value.is_constant)
    return ", ".join(f"{value.name} {'×'.join(map(str, value.shape or ()))}" for value in inputs)


class _Boxes:
    """Numbers the boxes that the chart leads to, and the frames around them."""

    def __init__(self, scene: Scene) -> None:
        self.rows: list[tuple[str, int]] = []
        self._indices: dict[Place, int] = {}
        self._calls: dict[CallPath, GraphCall | None] = {(): scene.main}

    def of_node(self, node: Node, path: CallPath) -> int:
        return self.index(self._place(node, path))

    def index(self, place: Place | None) -> int:
        if place is None or place.parent is None:
            return -1
        if place not in self._indices:
            self.rows.append((place.id, self.index(place.parent)))
            self._indices[place] = len(self.rows) - 1
        return self._indices[place]

    def _place(self, node: Node, path: CallPath) -> Place | None:
        if path not in self._calls:
            caller, role = path[-1]
            frame = self._place(caller, path[:-1])
            inner = frame.inner_calls() if frame else []
            self._calls[path] = next((call for call in inner if call.role == role), None)
        call = self._calls[path]
        leaf = call.outline.leaf_of.get(node) if call else None
        return call.place(leaf) if call and leaf else None
