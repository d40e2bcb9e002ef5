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
from ...readers.onnx.types import read_type, write_type
from ..errors import EditError
from .demands import unmet_demand
from .protos import Locator
from .sweep import unmet_demands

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
    """Raises `EditError` if an edited node cannot take arguments of the best known types."""
    if node.bodies or any(attribute.ref_attr_name for attribute in message.attribute):
        return
    schema = schema_of(node, fixed)
    present = [value for value in arguments if value]
    types = {value.name: node.graph.types.definition(value) for value in present}
    data = {v.name: numpy_helper.from_array(v.numpy()) for v in present if _is_small(v)}
    if schema and all(type_.dtype for type_ in types.values()):
        try:
            given = {name: write_type(type_) for name, type_ in types.items()}
            results = shape_inference.infer_node_outputs(schema, message, given, data)
        except _FAULTS as error:
            raise EditError(f"{title(node)} would not work: {_reason(error)}") from error
        types |= {name: read_type(type_) for name, type_ in results.items()}
    if reason := unmet_demand(message, {name: t.shape for name, t in types.items()}, data):
        raise EditError(f"{title(node)} would not work: {reason}")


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

    Raises `EditError` if `after` has a fault that `before` had not.
    """
    try:
        inferred = _infer(after, fixed, keeps_types=True)
    except _FAULTS:
        pass
    else:
        _check_demands(inferred, before, fixed, model)
        return
    try:
        inferred = _infer(after, fixed, keeps_types=False)
    except _FAULTS as error:
        try:
            _infer(before, fixed, keeps_types=False)
        except _FAULTS:
            return  # It was broken already, and this may be a step of the repair.
        raise EditError(f"Further on, {model.name} would not work: {_reason(error)}") from error
    _check_demands(inferred, before, fixed, model)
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


def _check_demands(
    inferred: ModelProto, before: ModelProto, fixed: ModelProto, model: Model
) -> None:
    if not (faults := list(unmet_demands(inferred))):
        return
    try:
        known = list(unmet_demands(_infer(before, fixed, keeps_types=True)))
    except _FAULTS:
        return
    if len(faults) > len(known):  # Otherwise this may be a step of a repair.
        fault = next((fault for fault in faults if fault not in known), faults[0])
        raise EditError(f"Further on, {model.name} would not work: {fault}")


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
