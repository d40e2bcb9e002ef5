"""Checks every operator of a model against its demands, at each call of a function too."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

from onnx import GraphProto, ModelProto, TensorProto, checker, helper, inliner, shape_inference

from ...ir.types import Shape
from ...readers.onnx.protos import subgraphs
from ...readers.onnx.types import read_type
from .demands import unmet_demand


def unmet_demands(inferred: ModelProto) -> Iterator[str]:
    """Describes each operator that cannot run. The model must hold its inferred types."""
    if inferred.functions:  # Inference keeps no types for their insides.
        with suppress(RuntimeError, checker.ValidationError, shape_inference.InferenceError):
            inlined = inliner.inline_local_functions(inferred)
            inferred = shape_inference.infer_shapes(inlined, data_prop=True)
    return _in_graph(inferred.graph, {}, {})


def _in_graph(
    graph: GraphProto, shapes: Mapping[str, Shape], constants: Mapping[str, TensorProto]
) -> Iterator[str]:
    shapes, constants = dict(shapes), dict(constants)
    for tensor in graph.initializer:
        shapes[tensor.name], constants[tensor.name] = tuple(tensor.dims), tensor
    for info in (*graph.value_info, *graph.output, *graph.input):
        if (shape := read_type(info.type).shape) is not None:
            shapes[info.name] = shape
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute and node.output:
            if isinstance(value := helper.get_attribute_value(node.attribute[0]), TensorProto):
                constants[node.output[0]] = value
        elif reason := unmet_demand(node, shapes, constants):
            yield f"at {node.op_type} {node.name or node.output[0]!r}, {reason}"
        for inner in subgraphs(node):
            yield from _in_graph(inner, shapes, constants)
