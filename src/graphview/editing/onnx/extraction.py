"""Cuts some operators out as a model that runs by itself."""

from __future__ import annotations

from collections.abc import Iterable

from onnx import FunctionProto, ModelProto, TypeProto, external_data_helper, helper, numpy_helper

from ...analysis.dataflow import Dataflow
from ...ir import Model, ModelError, Node, Value
from ...ir.calls import Captures
from ...readers.onnx.protos import Body, nested, tensors
from ...readers.onnx.reader import onnx_source
from ...readers.onnx.tensors import OnnxTensorReader
from ...readers.onnx.types import write_type
from .protos import Locator


def extract(model: Model, chosen: Iterable[Node], name: str) -> ModelProto:
    """Returns the chosen operators of the main graph as a model that holds its own weights."""
    source = onnx_source(model)
    nodes = set(chosen)
    if not nodes:
        raise ValueError("There is nothing to extract. Select or name some operators.")
    if inner := next((node for node in nodes if node.graph is not model.main), None):
        raise ValueError(
            f"{inner!r} lies inside {inner.graph.name!r}. Extract the operator that holds it."
        )
    order, inputs, outputs = _cut(model, nodes)
    whole = source.proto()
    locator = Locator(model, whole)
    part = ModelProto(ir_version=max(whole.ir_version, 4), producer_name="graphview")
    part.opset_import.extend(whole.opset_import)
    graph = part.graph
    graph.name = name
    graph.node.extend(locator.nodes[node] for node in order)
    for ports, values in ((graph.input, inputs), (graph.output, outputs)):
        ports.extend(helper.make_value_info(value.name, _type_of(value)) for value in values)
    read = {value.name for node in order for value in Captures().reads(node)}
    graph.initializer.extend(tensor for tensor in whole.graph.initializer if tensor.name in read)
    graph.sparse_initializer.extend(
        tensor for tensor in whole.graph.sparse_initializer if tensor.values.name in read
    )
    part.functions.extend(_called(graph, whole))
    reader = OnnxTensorReader([], source.weight_files, lambda _warning: None)
    for tensor in filter(external_data_helper.uses_external_data, tensors(part)):
        tensor.CopyFrom(numpy_helper.from_array(reader.dense(tensor).numpy(), tensor.name))
    return part


def _cut(model: Model, chosen: set[Node]) -> tuple[list[Node], list[Value], list[Value]]:
    """Returns a part's nodes in order, its inputs and its outputs.

    The nodes include those that compute constants and shapes from what the part already has.
    """
    flow = Dataflow(model.main, Captures())
    order, reads, static = flow.order, flow.reads, flow.static
    core = chosen - static or chosen
    at_hand = {value for node in core for value in (*reads[node], *node.outputs)}
    derivable: set[Node] = set()
    for node in (node for node in order if node in static):
        if all(
            value.producer in derivable
            or (value.is_constant and not value.producer)
            or (value in at_hand and value.producer not in static)
            for value in reads[node]
        ):
            derivable.add(node)
    kept = set(core)
    for node in reversed(order):
        if node in kept:
            kept.update(v.producer for v in reads[node] if v.producer and v.producer in derivable)
    nodes = [node for node in order if node in kept]
    entering = (value for node in nodes for value in reads[node] if value.producer not in kept)
    inputs = [value for value in dict.fromkeys(entering) if not value.is_constant]
    covered = kept | static
    outputs = [
        value
        for node in nodes
        if node in core
        for value in node.outputs
        if value in model.main.outputs
        or any(_top(reader, model) not in covered for reader in value.consumers)
        or not any(other.consumers for other in node.outputs)
    ]
    return nodes, inputs, outputs or list(nodes[-1].outputs)


def _top(node: Node, model: Model) -> Node:
    """The main graph's node that holds a node of a subgraph."""
    while node.graph is not model.main:
        node = next(owner for owner in model.nodes() if node.graph in owner.bodies.values())
    return node


def _type_of(value: Value) -> TypeProto:
    type_ = value.graph.types.definition(value)
    if not (type_.dtype or type_.container):
        raise ModelError(
            f"The type of {value.name!r} is not known, so the part cannot start or end there. "
            "Extract a larger or smaller part."
        )
    return write_type(type_)


def _called(graph: Body, whole: ModelProto) -> list[FunctionProto]:
    """The model's functions that a graph calls, directly or through others."""
    defined = {(f.domain, f.name, f.overload): f for f in whole.functions}
    called: set[tuple[str, str, str]] = set()
    bodies = [graph]
    for body in bodies:
        for node in (node for inner in nested(body) for node in inner.node):
            key = (node.domain, node.op_type, node.overload)
            if key in defined and key not in called:
                called.add(key)
                bodies.append(defined[key])
    return [function for key, function in defined.items() if key in called]
