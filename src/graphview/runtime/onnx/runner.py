"""Runs an ONNX model on ONNX Runtime, stepping into each call of a local function."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from ...analysis.tracing import CallPath
from ...ir import Graph, Model, ModelError, Node, Value
from ...ir.calls import Captures, arguments, results
from ...ir.order import running_order
from ...readers.onnx.reader import onnx_source
from ..contract import Feeds, Record, RunFailure
from .kernels import Kernels, Typed, typed
from .sessions import open_session, session_options

_Attributes = Mapping[str, AttributeProto]
# Status codes, and places in the runtime's own source with the C++ signature that follows them.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Non-zero status code .*? Status Message: "
    r"|\S+\.(?:cc|h|cpp):\d+ "
    r"(?:[^().]*::[^().]*\((?:[^()]|\([^()]*\))*\)(?: const)?(?: \[with [^\]]*\])? |\w+ )?"
)


def execute(model: Model, feeds: Feeds, record: Record) -> None:
    _run_operators(model, feeds, record)
    _check_whole(model)


def _run_operators(model: Model, feeds: Feeds, record: Record) -> None:
    proto = onnx_source(model).proto()
    with closing(Kernels(model, proto)) as kernels:
        given = {value: typed(array) for value, array in feeds.items()}
        _Walk(proto, kernels, record).run((), model.main, proto.graph, given, {})


class _Walk:
    def __init__(self, proto: ModelProto, kernels: Kernels, record: Record) -> None:
        self._opsets = list(proto.opset_import)
        self._functions = {_identity(f, f.name): f for f in reversed(proto.functions)}
        self._kernels = kernels
        self._record = record
        self._captures = Captures()

    def run(
        self,
        path: CallPath,
        graph: Graph,
        proto: GraphProto | FunctionProto,
        live: dict[Value, Typed],
        attributes: _Attributes,
    ) -> dict[Value, Typed]:
        """Returns the graph's outputs. Every other value is let go after its last use."""
        operators = dict(zip(graph.nodes, proto.node, strict=True))
        opsets = self._opsets
        if isinstance(proto, FunctionProto):
            opsets = list({o.domain: o for o in (*opsets, *proto.opset_import)}.values())
        reads = {node: dict.fromkeys(self._captures.reads(node)) for node in graph.nodes}
        uses = Counter([*graph.outputs, *(value for own in reads.values() for value in own)])
        for node in running_order(graph, self._captures):
            given = {}
            for value in reads[node]:
                if value in live or value.is_constant:
                    given[value] = live.get(value) or typed(value.numpy())
                elif value not in graph.inputs:  # A call may leave an argument out.
                    raise RunFailure(f"Nothing computes its input {value.name!r}.", node, path)
            operator = NodeProto()
            operator.CopyFrom(operators[node])
            if path:
                _bind(operator, attributes, {v.name for v in graph.inputs if v not in live})
            made = self._step(path, node, operator, opsets, given)
            self._observe(path, made)
            live |= made
            uses.subtract(reads[node].keys())
            for value in (*given, *made):
                if not uses[value]:
                    live.pop(value, None)
        return live

    def _step(
        self,
        path: CallPath,
        node: Node,
        operator: NodeProto,
        opsets: Sequence[Any],
        given: dict[Value, Typed],
    ) -> dict[Value, Typed]:
        if function := self._functions.get(_identity(operator, operator.op_type)):
            return self._call(path, node, operator, function, given)
        if node.outputs and node.outputs[0].data is not None:
            return {node.outputs[0]: typed(node.outputs[0].numpy())}
        named = {value.name: entry for value, entry in given.items()}
        try:
            made = self._kernels.compute(node, operator, opsets, named)
        except Exception as error:  # The runtime's errors share no other base class.
            raise RunFailure(_reason(error), node, path) from error
        return dict(zip(node.outputs, made, strict=True))

    def _call(
        self,
        path: CallPath,
        node: Node,
        operator: NodeProto,
        function: FunctionProto,
        given: dict[Value, Typed],
    ) -> dict[Value, Typed]:
        body, inside = node.bodies["body"], (*path, (node, "body"))
        if any(caller.bodies["body"] is body for caller, _ in path):
            raise RunFailure("The function calls itself, which ONNX does not allow.", node, path)
        passed = {i: given[outer] for i, outer in arguments(node, "body").items() if outer in given}
        self._observe(inside, passed)
        attributes = {a.name: a for a in (*function.attribute_proto, *operator.attribute)}
        made = self.run(inside, body, function, passed, attributes)
        return {o: made[inner] for o, inner in results(node, "body").items() if inner in made}

    def _observe(self, path: CallPath, values: dict[Value, Typed]) -> None:
        for value, (data, kind) in values.items():
            other = self._record(path, value, data) if isinstance(data, np.ndarray) else None
            if other is not None:
                values[value] = other, kind


def _identity(proto: NodeProto | FunctionProto, name: str) -> tuple[str, str, str]:
    return "" if proto.domain == "ai.onnx" else proto.domain, name, proto.overload


def _bind(operator: NodeProto, attributes: _Attributes, absent: set[str]) -> None:
    """Gives a function's operator the attributes of a call, and drops the inputs that it omits."""
    operator.input[:] = ["" if name in absent else name for name in operator.input]
    for index, attribute in reversed(list(enumerate(operator.attribute))):
        name, reference = attribute.name, attribute.ref_attr_name
        if not reference:
            for graph in (attribute.g, *attribute.graphs):
                for inner in graph.node:
                    _bind(inner, attributes, absent)
        elif reference in attributes:
            attribute.CopyFrom(attributes[reference])
            attribute.name = name
        else:
            del operator.attribute[index]


def _reason(error: BaseException) -> str:
    """The runtime's message, without its status codes and places in its own source."""
    text = " ".join(_NOISE.sub("", str(error.__cause__ or error)).split())
    # A failed assertion is quoted in C++ before it is explained.
    return text.partition(" was false. ")[2] or text


def _check_whole(model: Model) -> None:
    """Raises `RunFailure` if the runtime refuses the whole model, though each operator ran.

    That happens when the results contradict the types that the model declares.
    """
    options = session_options("none")
    options.add_session_config_entry("session.disable_prepacking", "1")
    try:
        open_session(model, options)
    except ModelError as error:
        if not type(error.__cause__).__module__.startswith("onnxruntime"):
            return  # It is only too large to hand over in one piece.
        reason = _reason(error)
        named = {"".join(found) for found in re.findall(r"\(([^()]+)\)|Node:(\S+)", reason)}
        culprits = (
            node
            for node in model.main.nodes
            if node.name in named or any(value.name in named for value in node.outputs)
        )
        message = f"Each operator runs, but ONNX Runtime refuses the model as a whole. {reason}"
        raise RunFailure(message, next(culprits, None)) from error
