"""Reads a live graph by its attributes alone.

WebDNN's own helpers are no use here: `TextureShape.get` adds the attribute that it fails to find.
"""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from ...ir import Tensor
from ..common.limits import MAX_NESTING, too_deep
from .network import WebdnnNetwork, WebdnnOperator, WebdnnVariable, dimension, parameter


def read_live(graph: Any, depth: int = 0) -> WebdnnNetwork:
    if depth > MAX_NESTING:
        raise too_deep("fused operators", MAX_NESTING)
    variables: dict[int, WebdnnVariable] = {}

    def variable(live: Any) -> WebdnnVariable:
        if id(live) not in variables:
            variables[id(live)] = _variable(live)
        return variables[id(live)]

    operators = [
        WebdnnOperator(
            str(live.name),
            type(live).__name__,
            {name: parameter(str(value)) for name, value in live.parameters.items()},
            {port: variable(value) for port, value in live.inputs.items()},
            {port: variable(value) for port, value in live.outputs.items()},
            read_live(live.sub_graph, depth + 1) if hasattr(live, "sub_graph") else None,
        )
        for live in _operators(graph)
    ]
    return WebdnnNetwork([*map(variable, graph.inputs)], [*map(variable, graph.outputs)], operators)


def _operators(graph: Any) -> Iterator[Any]:
    """Those between the graph's inputs and outputs, with the dead ends that branch off them."""
    inputs, outputs = {*map(id, graph.inputs)}, {*map(id, graph.outputs)}

    def producers(variables: Any) -> list[Any]:
        return [variable.output_from for variable in variables if id(variable) not in inputs]

    seen = set()
    pending = producers(graph.outputs)
    while pending:
        operator = pending.pop()
        if operator is None or id(operator) in seen:
            continue
        seen.add(id(operator))
        yield operator
        pending += producers(operator.inputs.values())
        for result in operator.outputs.values():
            if id(result) not in outputs:
                pending += sorted(result.input_to, key=attrgetter("name"))


def _variable(live: Any) -> WebdnnVariable:
    shape = tuple(dimension(str(size)) for size in live.shape)
    attrs: dict[str, object] = {"Order": f"[{', '.join(axis.name for axis in live.order.axes)}]"}
    marks = {type(mark).__name__: mark for mark in live.attributes}
    if texture := marks.get("TextureShape"):
        attrs["TextureShape"] = (dimension(str(texture.height)), dimension(str(texture.width)))
    if channels := marks.get("ChannelMode"):
        attrs["ChannelMode"] = channels.mode.name
    array = getattr(live, "data", None)
    data = None if array is None else Tensor(array.dtype.name, shape, array.copy, in_memory=True)
    return WebdnnVariable(str(live.name), shape, attrs, data is not None, data)
