"""Decides whether an edit leaves a valid model."""

from __future__ import annotations

import math
import re

import onnx
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper, shape_inference

from ...ir import Model, Node, Value, element_count
from ...ir.calls import Captures
from ...readers.onnx.graphs import opset_versions
from ...readers.onnx.specs import find_schema
from ...readers.onnx.types import write_type
from ..errors import EditError
from .protos import Locator

# Inference needs the elements of shapes, axes and pads, which are never longer.
_MAX_READ_ELEMENTS = 64
_FAULTS = (shape_inference.InferenceError, onnx.checker.ValidationError, ValueError)


def title(node: Node) -> str:
    return f"{node.op} {node.name!r}" if node.name else f"{node.op} (making {node.id!r})"


def check_reachable(value: Value, node: Node, locator: Locator, makers: set[Node | None]) -> None:
    """Raises `EditError` if the value is out of scope at the node, or is computed from it."""
    reader: Node | None = node
    while reader is not None and reader.graph is not value.graph:
        if value.name in reader.graph.values:
            raise EditError(f"Inside {reader.graph.name!r}, {value.name!r} names another value.")
        reader = locator.owners.get(reader.graph)
    if reader is None:
        raise EditError(
            f"{value.name!r} is out of scope at {title(node)}: it exists only inside "
            f"{value.graph.name!r}. Choose a value of the same body, or of one around it."
        )
    if reader in makers:
        raise EditError(
            f"That would make a cycle: {value.name!r} is computed from {title(reader)}."
        )


def makers_of(value: Value) -> set[Node | None]:
    """Every node that the value is computed from."""
    captures = Captures()
    seen = {value.producer}
    pending = [value.producer]
    while pending:
        maker = pending.pop()
        fresh = {read.producer for read in captures.reads(maker)} - seen if maker else set()
        seen |= fresh
        pending += fresh
    return seen


def check_operator(
    node: Node, message: NodeProto, arguments: list[Value | None], fixed: ModelProto
) -> None:
    """Asks the operator's schema about an edited node, with the best known types."""
    if node.bodies:
        return
    schema = schema_of(node, fixed)
    present = [value for value in arguments if value]
    types = {value: node.graph.types.definition(value) for value in present}
    if schema is None or not all(type_.dtype for type_ in types.values()):
        return
    if any(attribute.ref_attr_name for attribute in message.attribute):
        return
    data = {v.name: numpy_helper.from_array(v.numpy()) for v in present if _is_small(v)}
    try:
        given = {value.name: write_type(type_) for value, type_ in types.items()}
        shape_inference.infer_node_outputs(schema, message, given, data)
    except _FAULTS as error:
        raise EditError(f"{title(node)} would not work: {_reason(error)}") from error


def schema_of(node: Node, fixed: ModelProto) -> onnx.defs.OpSchema | None:
    version = opset_versions(fixed.opset_import).get(node.domain, 1)
    return find_schema(node.op, node.domain, version)


def _is_small(value: Value) -> bool:
    size = element_count(value.declared.shape)
    return (
        value.data is not None
        and value.data.in_memory
        and size is not None
        and size <= _MAX_READ_ELEMENTS
    )


def retype(before: ModelProto, after: ModelProto, fixed: ModelProto, model: Model) -> None:
    """Infers the types of `after` and stores them in it.

    Raises `EditError` if inference fails on `after` and succeeded on `before`.
    """
    try:
        _infer(after, fixed, keeps_types=True)
        return
    except _FAULTS:
        pass
    try:
        inferred = _infer(after, fixed, keeps_types=False)
    except _FAULTS as error:
        try:
            _infer(before, fixed, keeps_types=False)
        except _FAULTS:
            return  # It was broken already, and this may be a step of the repair.
        raise EditError(f"Further on, {model.name} would not work: {_reason(error)}") from error
    del after.graph.value_info[:]
    for stated, found in zip(after.graph.output, inferred.graph.output, strict=True):
        tensor = found.type.tensor_type
        for dim in tensor.shape.dim:
            if dim.dim_param.startswith("unk__"):
                dim.ClearField("dim_param")
        if tensor.HasField("shape"):
            stated.type.CopyFrom(found.type)
        elif tensor.elem_type:
            stated.type.tensor_type.elem_type = tensor.elem_type
            for dim in stated.type.tensor_type.shape.dim:
                dim.Clear()


def _infer(structure: ModelProto, fixed: ModelProto, *, keeps_types: bool) -> ModelProto:
    """Infers types on a copy in which large weights are inputs, so that none is read."""
    proto = ModelProto()
    proto.CopyFrom(structure)
    proto.ir_version = max(fixed.ir_version, 4)
    proto.opset_import.extend(fixed.opset_import)
    graph = proto.graph
    graph.input.extend(fixed.graph.input)
    declared = {info.name for info in graph.input}
    for tensor in fixed.graph.initializer:
        if (
            tensor.data_location != TensorProto.EXTERNAL
            and math.prod(tensor.dims) <= _MAX_READ_ELEMENTS
        ):
            graph.initializer.append(tensor)
        elif tensor.name not in declared:
            info = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            graph.input.append(info)
    graph.sparse_initializer.extend(fixed.graph.sparse_initializer)
    if not keeps_types:
        del graph.value_info[:]
        for output in graph.output:
            output.ClearField("type")
    return shape_inference.infer_shapes(proto, check_type=True, strict_mode=True, data_prop=True)


def _reason(error: Exception) -> str:
    first = str(error).strip().splitlines()[0]
    return re.sub(r"\[\w+\] |Inference error\(s\): ", "", first)
