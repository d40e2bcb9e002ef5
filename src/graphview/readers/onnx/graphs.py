"""Turns a model's graphs and functions into the IR."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, defs

from ...ir import (
    UNKNOWN,
    Binding,
    Graph,
    GraphBuilder,
    ModelBuilder,
    Node,
    OpSpec,
    Tensor,
    Type,
    Value,
)
from .attributes import LazyMapping, decode_attributes
from .bindings import bind_call, bind_subgraph, body_kind
from .constants import constant_data, role_of
from .scopes import Scopes, read_metadata
from .specs import operator_spec
from .tensors import TensorReader
from .types import read_type, text


@dataclass(slots=True)
class Definition:
    """A graph or function while it is being read."""

    proto: GraphProto | FunctionProto
    builder: GraphBuilder
    opsets: dict[str, int]
    outer: Definition | None = None
    names: dict[str, Value] = field(default_factory=dict)


class GraphReader:
    def __init__(self, proto: ModelProto, model: ModelBuilder, tensors: TensorReader) -> None:
        self.opsets = {"": defs.onnx_opset_version()} | _opsets(proto.opset_import)
        self.definitions: dict[Graph, Definition] = {}
        self.protos: dict[Node, NodeProto] = {}
        self._proto = proto
        self._model = model
        self._tensors = tensors
        self._functions: dict[tuple[str, str, str], Definition] = {}
        self._attributes = lambda node: decode_attributes(node.attribute, tensors)

    def read(self) -> None:
        graph = self._proto.graph
        todo = [Definition(graph, self._model.graph(text(graph.name), "main"), self.opsets)]
        for function in self._proto.functions:
            identity = (_domain(function.domain), text(function.name), text(function.overload))
            builder = self._model.graph(
                identity[1], "function", key=":".join(filter(None, identity))
            )
            todo.append(Definition(function, builder, self.opsets | _opsets(function.opset_import)))
            self._functions.setdefault(identity, todo[-1])
        for definition in todo:
            self._read_definition(definition)

    def _read_definition(self, here: Definition) -> None:
        proto, builder = here.proto, here.builder
        self.definitions[builder.graph] = here
        declared = {text(info.name): read_type(info.type) for info in proto.value_info}
        if isinstance(proto, GraphProto):
            inputs = [(text(info.name), read_type(info.type)) for info in proto.input]
            outputs = [text(info.name) for info in proto.output]
            declared |= {
                text(i.name): t for i in proto.output if (t := read_type(i.type)) != UNKNOWN
            }
            self._read_initializers(here, proto)
            inputs = [entry for entry in inputs if entry[0] not in here.names]
        else:
            inputs = [(name, declared.get(name, UNKNOWN)) for name in map(text, proto.input)]
            outputs = list(map(text, proto.output))
        for name, type_ in inputs:
            builder.inputs.append(builder.value(name, type_))
            here.names[name] = builder.inputs[-1]
        nodes = proto.node[:]
        results = [self._make_results(here, node, declared) for node in nodes]
        scopes = Scopes(builder.scope_classes)
        for node, (values, omitted) in zip(nodes, results, strict=True):
            self._read_node(here, node, values, omitted, scopes)
        builder.outputs.extend(self._find(here, name) for name in outputs)

    def _read_initializers(self, here: Definition, proto: GraphProto) -> None:
        for tensor in proto.initializer:
            data, origin = self._tensors.dense(tensor), self._tensors.origin(tensor)
            name = text(tensor.name)
            here.names[name] = self._constant(here, name, data, origin)
        for sparse in proto.sparse_initializer:
            name = text(sparse.values.name)
            attrs = {"sparse": True, **(self._tensors.origin(sparse.values) or {})}
            here.names[name] = self._constant(here, name, self._tensors.sparse(sparse), attrs)

    def _constant(
        self, here: Definition, name: str, data: Tensor | None, attrs: dict[str, Any] | None = None
    ) -> Value:
        type_ = Type(data.dtype, data.shape) if data else UNKNOWN
        return here.builder.value(name, type_, role=role_of(data), data=data, attrs=attrs)

    def _make_results(
        self, here: Definition, node: NodeProto, declared: dict[str, Type]
    ) -> tuple[list[Value], tuple[int, ...]]:
        values = []
        omitted: tuple[int, ...] = ()
        is_constant = node.op_type == "Constant" and not _domain(node.domain)
        for index, name in enumerate(map(text, node.output[:])):
            if not name:
                omitted += (index,)
                continue
            if is_constant:
                value = self._constant(here, name, constant_data(node, self._tensors))
            else:
                value = here.builder.value(name, declared.get(name, UNKNOWN))
            here.names.setdefault(name, value)
            values.append(value)
        return values, omitted

    def _read_node(
        self,
        here: Definition,
        proto: NodeProto,
        results: list[Value],
        omitted: tuple[int, ...],
        scopes: Scopes,
    ) -> None:
        op, domain, name = text(proto.op_type), _domain(proto.domain), text(proto.name)
        inputs = [self._find(here, text(n)) if n else None for n in proto.input[:]]
        function = self._functions.get((domain, op, text(proto.overload)))
        bodies: dict[str, Graph] = {}
        bindings: dict[str, Binding] = {}
        version = here.opsets.get(domain, 1)
        if function:
            body = function.proto
            spec = OpSpec(
                "other", None, tuple(map(text, body.input)), tuple(map(text, body.output))
            )
            bodies["body"] = function.builder.graph
            bindings["body"] = bind_call(proto, len(body.input), len(body.output))
        else:
            spec = operator_spec(op, domain, version)
        for role, graph in subgraphs(proto):
            owner = name or (results[0].name if results else op)
            key = "/".join(filter(None, (here.builder.graph.key, owner, role)))
            builder = self._model.graph(text(graph.name) or role, body_kind(op), key=key)
            self._read_definition(Definition(graph, builder, here.opsets, here))
            bodies[role] = builder.graph
            bindings[role] = bind_subgraph(proto, graph, len(builder.inputs), version)
        node = here.builder.node(
            op,
            inputs,
            results,
            name=name,
            domain=domain,
            attrs=LazyMapping(self._attributes, proto),
            scope=scopes.of(proto, name, bool(function)),
            spec=spec,
            bodies=bodies or None,
            bindings=bindings or None,
            metadata=LazyMapping(read_metadata, proto),
            omitted_outputs=omitted,
        )
        self.protos[node] = proto

    def _find(self, here: Definition, name: str) -> Value:
        enclosing: Definition | None = here
        while enclosing:
            if name in enclosing.names:
                return enclosing.names[name]
            enclosing = enclosing.outer
        here.names[name] = here.builder.value(name)
        return here.names[name]


def subgraphs(node: NodeProto) -> list[tuple[str, GraphProto]]:
    """A node's graph attributes by role, with `then` before `else`."""
    found = []
    for attribute in node.attribute:
        if attribute.HasField("g"):
            found.append((text(attribute.name), attribute.g))
        elif attribute.type == attribute.GRAPHS:
            found += [(f"{text(attribute.name)}[{i}]", g) for i, g in enumerate(attribute.graphs)]
    return sorted(found, key=lambda entry: entry[0] == "else_branch") if found else found


def _domain(name: str) -> str:
    return "" if name in ("", "ai.onnx") else text(name)


def _opsets(imports: Sequence[OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in imports}
