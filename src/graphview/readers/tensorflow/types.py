"""The types of a node's outputs: as recorded, else as inferred."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...ir import UNKNOWN, Graph, Shape, Type, Value, element_count
from .entry import Proto
from .ports import Port
from .shapes import SAME_FOR_ALL_OUTPUTS, ShapeOperands, common, infer_shape
from .tensors import attribute, dtype_name, read_shape
from .weights import VARIABLES

PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2"})
_HANDLES = ("resource", "variant")
_SMALL = 64


def recorded_shapes(holder: Proto, key: str = "_output_shapes") -> list[Shape]:
    return list(map(read_shape, holder.attr[key].list.shape)) if key in holder.attr else []


def argument_types(function: Proto) -> list[Type]:
    """A variable's handle has the type of what it holds, where that is recorded."""
    listed = recorded_shapes(function, "_input_shapes")
    types = []
    for index, argument in enumerate(function.signature.input_arg):
        dtype = dtype_name(argument.type)
        own = recorded_shapes(function.arg_attr[index]) if index in function.arg_attr else []
        if dtype == "resource" and len(argument.handle_data) == 1:
            held = argument.handle_data[0]
            types.append(Type(dtype_name(held.dtype), read_shape(held.shape)))
        else:
            shapes = own or listed[index : index + 1]
            types.append(Type(dtype, shapes[0] if shapes and dtype not in _HANDLES else None))
    return types


def output_types(
    node: Proto, ports: Sequence[Port], inputs: Sequence[Value | None], bodies: Sequence[Graph]
) -> list[Type]:
    """`bodies` are those whose results the node returns. An input is None at a back edge."""
    if node.op in VARIABLES or node.op == "Const":
        return [_stated_type(node), *[UNKNOWN] * (len(ports) - 1)]
    recorded = recorded_shapes(node)
    types = []
    for index, port in enumerate(ports):
        if port.dtype in _HANDLES:
            # The handle's own shape, a scalar, would be mistaken for that of what it holds.
            passed = inputs[0] if inputs and node.op in ("Identity", "Enter", "Switch") else None
            types.append(passed.declared if passed else Type(port.dtype))
            continue
        shape = recorded[index] if index < len(recorded) else None
        if shape is None:
            shape = _inferred(node, index, inputs, bodies)
        types.append(Type(port.dtype, shape))
    return types


def _stated_type(node: Proto) -> Type:
    if node.op == "Const":
        if "value" not in node.attr:
            return UNKNOWN
        tensor = node.attr["value"].tensor
        return Type(dtype_name(tensor.dtype), read_shape(tensor.tensor_shape))
    dtype = dtype_name(node.attr["dtype"].type) if "dtype" in node.attr else None
    return Type(dtype, read_shape(node.attr["shape"].shape) if "shape" in node.attr else None)


def _inferred(
    node: Proto, index: int, inputs: Sequence[Value | None], bodies: Sequence[Graph]
) -> Shape:
    if node.op in PLACEHOLDERS or node.op == "PlaceholderWithDefault":
        return _stated_type(node).shape
    if node.op.endswith("While"):
        stated = recorded_shapes(node, "output_shapes")
        return stated[index] if index < len(stated) else None
    if bodies:
        results = [b.outputs[index] if index < len(b.outputs) else None for b in bodies]
        shape: Shape = common([value.declared.shape if value else None for value in results])
        return shape
    if index and node.op not in SAME_FOR_ALL_OUTPUTS:
        return None
    if node.op == "Assign" and attribute(node, "validate_shape") is False:
        return None

    def constant(position: int) -> Any:
        value = inputs[position]
        size = element_count(value.declared.shape) if value else None
        if value is None or value.data is None or size is None or size > _SMALL:
            raise LookupError(position)
        return value.data.numpy().tolist()

    shapes = [value.declared.shape if value else None for value in inputs]
    return infer_shape(ShapeOperands(node, shapes, constant))
