"""Problems of a model as a whole. Only excessive nesting stops it from being drawn."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter

from onnx import ModelProto, checker

from ...ir import Graph
from ..common.limits import MAX_NESTING, too_deep
from .definition import Definition


def checker_warning(skeleton: ModelProto) -> str | None:
    try:
        checker.check_model(skeleton.SerializeToString())
    except Exception as error:  # Its C++ errors arrive under many types.
        problem = " ".join(str(error).partition("==>")[0].split())
        # It may want to see data that we left in the file, which is no fault of the model's.
        if "external" in problem.lower() or "should be stored in" in problem:
            return None
        return f"The model fails onnx.checker and is drawn as it is stored: {problem[:300]}"
    return None


def check_nesting(definitions: Mapping[Graph, Definition], warn: Callable[[str], None]) -> None:
    bodies = {graph: definition.bodies for graph, definition in definitions.items()}
    heights: dict[Graph, int] = {}
    active: set[Graph] = set()

    def height(graph: Graph) -> int:
        if graph in active:
            warn(f"The function {graph.name!r} calls itself, which ONNX does not allow.")
            return 0
        if len(active) + heights.get(graph, 0) > MAX_NESTING:
            raise too_deep("functions, branches and loops", MAX_NESTING)
        if graph not in heights:
            active.add(graph)
            heights[graph] = 1 + max(map(height, bodies[graph]), default=-1)
            active.remove(graph)
        return heights[graph]

    for graph in bodies:
        height(graph)


def sort_nodes(here: Definition, warn: Callable[[str], None]) -> None:
    """Puts `Definition.nodes` in running order. The graph keeps the file's order."""
    sorter = TopologicalSorter(
        {
            node: [
                value.producer
                for value in (*node.inputs, *here.captures.get(node, ()))
                if value and value.producer in here.nodes
            ]
            for node in here.nodes
        }
    )
    try:
        here.nodes = {node: here.nodes[node] for node in sorter.static_order() if node}
    except CycleError as error:
        warn(f"The operator {error.args[1][0].id!r} depends on its own result.")
