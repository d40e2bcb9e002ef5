"""Collects the calls between live tensors by walking back from the outputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .network import Layer, LayerCall, LayerNetwork, LayerTensor, leaves, mapped
from .objects import type_of


class LiveCall(NamedTuple):
    """One call, with the framework's own tensors."""

    layer: Layer
    args: Any
    kwargs: dict[str, Any]
    outputs: list[Any]
    body: LayerNetwork | None = None


StepMaker = Callable[[Any, Any, dict[str, Any], list[Any]], LiveCall]
"""Describes the call of a layer, given its `args`, `kwargs` and outputs. A failed one has none."""


def walk(
    name: str,
    inputs: list[tuple[str, Any]],
    outputs: list[Any],
    step_of: Callable[[Any], LiveCall],
    is_tensor: Callable[[Any], bool],
    constant: Callable[[Any], Any],
) -> LayerNetwork:
    """`step_of` gives the call that made a tensor, and `constant` describes other arguments."""
    flows = {id(tensor): LayerTensor(type_of(tensor)) for _, tensor in inputs}
    network = LayerNetwork(name, {flows[id(tensor)]: label for label, tensor in inputs})
    results = [tensor for tensor in outputs if is_tensor(tensor)]
    pending: list[tuple[Any, LiveCall | None]] = [(tensor, None) for tensor in reversed(results)]

    def convert(item: Any) -> Any:
        return flows[id(item)] if is_tensor(item) else constant(item)

    while pending:
        tensor, step = pending.pop()
        if id(tensor) in flows:
            continue
        if step is None:
            step = step_of(tensor)
            sources = [x for x in leaves([step.args, step.kwargs]) if is_tensor(x)]
            pending += [(tensor, step), *((source, None) for source in reversed(sources))]
            continue
        args, kwargs = list(mapped(step.args, convert)), mapped(step.kwargs, convert)
        made = [LayerTensor(type_of(output)) for output in step.outputs]
        flows.update(zip(map(id, step.outputs), made, strict=True))
        live = mapped([step.args, step.kwargs], lambda x: flows[id(x)] if is_tensor(x) else x)
        network.calls.append(LayerCall(step.layer, args, kwargs, made, step.body, live))
    network.outputs = [flows[id(tensor)] for tensor in results]
    return network
