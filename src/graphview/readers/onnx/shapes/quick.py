"""The fast engine: onnx's own inference, run on a stretch of operators at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import onnx
from onnx import GraphProto, ModelProto, helper, shape_inference

from ....ir import UNKNOWN, Node, Type, Value, element_count
from ..types import CODES, text, write_type
from .facts import Facts, Step, refine

# Data propagation spends memory on each element of a vector, even one that it knows nothing of.
_MAX_PROPAGATED_LENGTH = 1_000_000
_ATTENTION_SCORES = 3  # The rule for this output may get even its rank wrong.


def infer(steps: Sequence[Step], opsets: Mapping[str, int], facts: Facts) -> None:
    try:
        inferred = _run(steps, opsets, facts)
    except Exception:  # Its C++ errors arrive under many types.
        # One faulty operator should not cost the others their shapes.
        if half := len(steps) // 2:
            infer(steps[:half], opsets, facts)
            infer(steps[half:], opsets, facts)
        return
    found = {text(info.name): info for info in inferred.value_info}
    for index, (node, _) in enumerate(steps):
        for value in node.outputs:
            if not value.data and (info := found.get(value.name)):
                facts.postpone(value, info)
        if _is_attention(node) and _forget_zeros(node, facts) and steps[index + 1 :]:
            infer(steps[index + 1 :], opsets, facts)
            return


def _forget_zeros(node: Node, facts: Facts) -> bool:
    """Makes each size of 0 in the node's results unknown. Returns whether there was one."""
    empty = [value for value in node.outputs if 0 in (facts.type(value).shape or ())]
    for value in empty:
        dtype, shape, *_ = facts.type(value)
        known = Type(dtype, tuple(size or None for size in shape or ()))
        facts.types[value] = refine(value.declared, known)
    return bool(empty)


def _is_attention(node: Node) -> bool:
    """Its rule takes a size that it does not know for 0."""
    return node.op == "Attention" and not node.domain


def _run(steps: Sequence[Step], opsets: Mapping[str, int], facts: Facts) -> GraphProto:
    model = ModelProto(ir_version=onnx.IR_VERSION)
    for domain, version in opsets.items():
        model.opset_import.add(domain=domain, version=version)
    graph = model.graph
    graph.node.extend([proto for _, proto in steps])
    for index, (node, _) in enumerate(steps):
        if _is_attention(node):
            del graph.node[index].output[_ATTENTION_SCORES:]
    results = {value: None for node, _ in steps for value in node.outputs}
    arguments = {value: None for node, _ in steps for value in node.inputs if value not in results}
    longest = 0
    for argument in filter(None, arguments):
        longest = max(longest, _add_argument(graph, argument, facts))
    for value in results:
        if not value.data and (value.declared.dtype or value.declared.container):
            graph.value_info.add(name=value.name, type=write_type(value.declared))
    propagate = longest <= _MAX_PROPAGATED_LENGTH
    return shape_inference.infer_shapes(model, data_prop=propagate).graph


def _add_argument(graph: GraphProto, value: Value, facts: Facts) -> int:
    """Returns its length if it is a vector."""
    type_, elements = facts.fact(value)
    known = elements is not None and all(isinstance(e, int | float) for e in elements)
    if known and type_.dtype and element_count(type_.shape) == len(elements or ()):
        dims = [dim for dim in type_.shape or () if isinstance(dim, int)]
        numbers = [e for e in elements or () if isinstance(e, int | float)]
        graph.initializer.append(helper.make_tensor(value.name, CODES[type_.dtype], dims, numbers))
    elif type_ != UNKNOWN:
        graph.input.add(name=value.name, type=write_type(type_))
    return element_count(type_.shape) or 0 if len(type_.shape or ()) == 1 else 0
