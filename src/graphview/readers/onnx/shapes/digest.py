"""A stretch of operators as a small model for onnx's inference, whose time goes by the node.

Operators that must give the same types appear once, as equal constants do, or the projections of
one tensor by weights of one shape. Values are named by number.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from operator import attrgetter

import onnx
from onnx import ModelProto, NodeProto, ValueInfoProto, helper, shape_inference

from ....ir import UNKNOWN, Node, Value, element_count
from ...common.protobuf import encode_field
from ..types import CODES, write_type
from .facts import Facts, Step

# Data propagation spends memory on each element of a vector, even one that it knows nothing of.
_MAX_PROPAGATED_LENGTH = 1_000_000
_ATTENTION_SCORES = 3  # The rule for this output may get even its rank wrong.

# Serialised fields, joined, are a message. That is several times as quick as protobuf's classes.
_NODE_FIELD = 1
_INPUT_TAG, _OUTPUT_TAG = b"\x0a", b"\x12"
_ABSENT = b"\0"
_declared = attrgetter("declared")

_Name = bytes
"""A value's name after its length, as a field holds it."""


class Digest:
    def __init__(self, steps: Sequence[Step], opsets: Mapping[str, int], facts: Facts) -> None:
        self._facts = facts
        self._model = ModelProto(ir_version=onnx.IR_VERSION)
        for domain, version in opsets.items():
            self._model.opset_import.add(domain=domain, version=version)
        self._count = self._longest_vector = 0
        self._arguments: dict[Hashable, _Name] = {}
        self._results: dict[Value, _Name] = {}
        self._add_steps(steps)

    def infer(self) -> dict[Value, ValueInfoProto]:
        """What onnx finds for the results. It raises errors of many types."""
        propagate = self._longest_vector <= _MAX_PROPAGATED_LENGTH
        graph = shape_inference.infer_shapes(self._model, data_prop=propagate).graph
        found = {_name(info.name): info for info in graph.value_info[:]}
        return {
            value: found[name]
            for value, name in self._results.items()
            if not value.data and name in found
        }

    def _add_steps(self, steps: Sequence[Step]) -> None:
        results = self._results
        operators: dict[int, bytes] = {}
        seen: dict[Hashable, list[_Name]] = {}
        nodes = []
        for node, proto in steps:
            inputs = []
            for value in node.inputs:  # A comprehension would take longer than its few items.
                inputs.append((value and results.get(value)) or self._argument(value))  # noqa: PERF401
            # Nodes of one form share their `attrs`.
            form, outputs = id(node.attrs), node.outputs
            key = (form, node.omitted_outputs, *inputs, *map(_declared, outputs))
            # Two random tensors may differ in how many elements a later operator selects.
            names = None if node.spec.meaning == "random" else seen.get(key)
            if names is None:
                names = seen[key] = list(map(self._result, outputs))
                if form not in operators:
                    operators[form] = _operator(proto)
                nodes.append(
                    encode_field(_NODE_FIELD, _ports(node, inputs, names) + operators[form])
                )
            for at, value in enumerate(outputs):
                results[value] = names[at]
        self._model.graph.MergeFromString(b"".join(nodes))

    def _new_name(self) -> _Name:
        self._count += 1
        return _name(str(self._count))

    def _result(self, value: Value) -> _Name:
        name, declared = self._new_name(), value.declared
        if not value.data and (declared.dtype or declared.container):
            self._model.graph.value_info.add(name=str(self._count), type=write_type(declared))
        return name

    def _argument(self, value: Value | None) -> _Name:
        """Names a value from outside the stretch. Those that are wholly known go by their facts."""
        if value is None:
            return _ABSENT
        if name := self._arguments.get(value):
            return name
        type_, elements = fact = self._facts.fact(value)
        size = element_count(type_.shape)
        key = value if size is None else fact
        if key not in self._arguments:
            self._arguments[key] = self._new_name()
            graph, label = self._model.graph, str(self._count)
            numbers = [e for e in elements or () if isinstance(e, int | float)]
            if elements is not None and type_.dtype and size == len(numbers) == len(elements):
                dims = [dim for dim in type_.shape or () if isinstance(dim, int)]
                graph.initializer.append(
                    helper.make_tensor(label, CODES[type_.dtype], dims, numbers)
                )
            elif type_ != UNKNOWN:
                graph.input.add(name=label, type=write_type(type_))
            if size and len(type_.shape or ()) == 1:
                self._longest_vector = max(self._longest_vector, size)
        return self._arguments.setdefault(value, self._arguments[key])


def is_attention(node: Node) -> bool:
    """Its rule takes a size that it does not know for 0."""
    return node.op == "Attention" and not node.domain


def _name(label: str) -> _Name:
    return b"%c%b" % (len(label), label.encode())


def _operator(proto: NodeProto) -> bytes:
    bare = NodeProto()
    bare.CopyFrom(proto)
    for field in ("input", "output", "name", "doc_string", "metadata_props"):
        bare.ClearField(field)
    return bytes(bare.SerializeToString())


def _ports(node: Node, inputs: list[_Name], results: list[_Name]) -> bytes:
    outputs = list(results)
    for position in node.omitted_outputs:
        outputs.insert(position, _ABSENT)
    if is_attention(node):
        del outputs[_ATTENTION_SCORES:]
    return _INPUT_TAG.join([b"", *inputs]) + _OUTPUT_TAG.join([b"", *outputs])
