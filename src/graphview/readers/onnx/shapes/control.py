"""How types change on their way into and out of a loop's body."""

from __future__ import annotations

from collections.abc import Sequence

from onnx import NodeProto, helper

from ....ir import UNKNOWN, Binding, Dim, Graph, Node, Type
from ..types import read_type, write_type
from .facts import Fact, refine


def body_inputs(node: Node, proto: NodeProto, body: Graph, given: list[Type]) -> list[Type]:
    """The types in the first iteration, from those of the node's inputs that feed them."""
    types = list(given)
    if node.op == "Loop":
        counters = (Type("int64", ()), Type("bool", ()))
        for index, (value, usual) in enumerate(zip(body.inputs, counters, strict=False)):
            types[index] = refine(value.declared, usual)
    elif node.op == "Scan" and _is_batched(node):
        types = [Type(type_.dtype) for type_ in types]
    elif node.op == "Scan":
        states = _states(proto, len(types))
        for index in range(states, len(types)):
            axis = _axis(proto, "scan_input_axes", index - states)
            types[index] = _without_axis(types[index], axis)
    elif node.op == "SequenceMap":
        types = [
            read_type(write_type(t).sequence_type.elem_type) if t.container else t for t in types
        ]
    return [refine(type_, value.declared) for type_, value in zip(types, body.inputs, strict=True)]


def body_results(
    node: Node, proto: NodeProto, binding: Binding, types: list[Type], arguments: Sequence[Fact]
) -> list[Type]:
    """For each of the body's outputs, the type that the node returns it as."""
    carried = {output for output, _ in binding.carried}
    if node.op == "Loop":
        return [t if i in carried else _with_axis(t, 0, None) for i, t in enumerate(types)]
    if node.op == "Scan" and _is_batched(node):
        return [Type(type_.dtype) for type_ in types]
    if node.op == "Scan":
        states = _states(proto, len(arguments))
        shape = arguments[states].type.shape or () if states < len(arguments) else ()
        axis = _axis(proto, "scan_input_axes", 0)
        length = shape[axis] if -len(shape) <= axis < len(shape) else None
        return types[:states] + [
            _with_axis(type_, _axis(proto, "scan_output_axes", index), length)
            for index, type_ in enumerate(types[states:])
        ]
    if node.op == "SequenceMap":
        return [read_type(helper.make_sequence_type_proto(write_type(t))) for t in types]
    return types


def _is_batched(scan: Node) -> bool:
    """Opset 8's Scan, whose values all have a batch axis too."""
    return scan.spec.input_names[:1] == ("sequence_lens",)


def _states(scan: NodeProto, inputs: int) -> int:
    scanned = next((a.i for a in scan.attribute if a.name == "num_scan_inputs"), 0)
    return min(max(inputs - scanned, 0), inputs)


def _axis(scan: NodeProto, attribute: str, index: int) -> int:
    axes: list[int] = next((a.ints[:] for a in scan.attribute if a.name == attribute), [])
    return axes[index] if index < len(axes) else 0


def _without_axis(type_: Type, axis: int) -> Type:
    dims = list(type_.shape or ())
    if not -len(dims) <= axis < len(dims):
        return Type(type_.dtype)
    del dims[axis]
    return Type(type_.dtype, tuple(dims))


def _with_axis(type_: Type, axis: int, size: Dim) -> Type:
    if type_.shape is None:
        return UNKNOWN._replace(dtype=type_.dtype)
    at = axis % (len(type_.shape) + 1)
    return Type(type_.dtype, (*type_.shape[:at], size, *type_.shape[at:]))
