"""Turns a model's graphs and functions into the IR."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    defs,
)

from ...ir import UNKNOWN, Binding, Graph, ModelBuilder, OpSpec, Tensor, Type, Value, ValueRole
from ..common.lazy import LazyMapping
from ..common.limits import check_operator_count
from .bindings import bind_call, bind_subgraph, body_kind
from .checks import sort_nodes
from .constants import role_of, roles_by_use
from .definition import Definition
from .forms import Form, Forms
from .scopes import Scope, read_metadata, read_scopes
from .skeleton import check_subgraph_depth
from .tensors import OnnxTensorReader, external_location
from .types import plain_domain, read_type, text

_UNDEFINED_WARNED_OF = 3

Function = tuple[Definition, OpSpec]


class GraphReader:
    def __init__(self, proto: ModelProto, model: ModelBuilder, tensors: OnnxTensorReader) -> None:
        self.stated_opsets = opset_versions(proto.opset_import)
        self.definitions: dict[Graph, Definition] = {}
        """The main graph's comes first."""
        self.model = model
        self.tensors = tensors
        self.functions: dict[tuple[str, str, str], Function] = {}
        self._proto = proto
        self._operators = 0
        self._undefined = 0

    def read(self) -> None:
        opsets = {"": defs.onnx_opset_version()} | self.stated_opsets
        graph = self._proto.graph
        todo = [Definition(graph, self.model.graph(text(graph.name), "main"), opsets)]
        for function in self._proto.functions:
            identity = (plain_domain(function.domain), text(function.name), text(function.overload))
            key = ":".join(filter(None, identity))
            builder = self.model.graph(identity[1], "function", key=key)
            todo.append(
                Definition(function, builder, opsets | opset_versions(function.opset_import))
            )
            self.functions.setdefault(identity, (todo[-1], _function_spec(function)))
        for definition in todo:
            _DefinitionReader(self, definition, None).read()

    def count(self, operators: int) -> None:
        self._operators += operators
        check_operator_count(self._operators)

    def warn_undefined(self, name: str) -> None:
        self._undefined += 1
        if self._undefined <= _UNDEFINED_WARNED_OF:
            self.model.warn(f"The value {name!r} is used, but nothing in the model defines it.")


class _DefinitionReader:
    """Makes all of a graph's values, then its nodes, so that their order does not matter."""

    def __init__(
        self, reader: GraphReader, here: Definition, outer: _DefinitionReader | None
    ) -> None:
        self._reader = reader
        self._here = here
        self._outer = outer
        self._depth: int = outer._depth + 1 if outer else 0
        self._roles: dict[str, ValueRole] = {}
        self._declared: dict[str, Type] = {}
        self._ready: dict[str, Value] = {}
        """By name, the values that exist before the node that is being read runs."""
        self._captured: list[Value] = []
        self._is_sorted = True

    def read(self) -> None:
        here, proto = self._here, self._here.proto
        check_subgraph_depth(self._depth)
        self._reader.count(len(proto.node))
        self._reader.definitions[here.builder.graph] = here
        nodes = proto.node[:]
        forms = list(map(Forms(here.opsets, self._reader.tensors).of, nodes))
        telling = (node for node, form in zip(nodes, forms, strict=True) if form.tells_roles)
        self._roles = roles_by_use(telling, here.opsets)
        outputs = self._read_boundary()
        self._ready |= here.names
        results = list(map(self._make_results, nodes, forms))
        names = [text(node.name) for node in nodes]
        calls: dict[int, Function] = {}
        if functions := self._reader.functions:
            pairs = zip(nodes, forms, strict=True)
            identities = ((form.domain, form.op, text(node.overload)) for node, form in pairs)
            calls = {i: functions[key] for i, key in enumerate(identities) if key in functions}
        scopes = read_scopes(nodes, names, calls.keys(), here.builder.scope_classes)
        for i, node in enumerate(nodes):
            self._read_node(node, forms[i], names[i], scopes[i], results[i], calls.get(i))
        here.builder.outputs.extend(map(self._find, outputs))
        if not self._is_sorted:
            sort_nodes(here, self._reader.model.warn)
        if skip := len(here.outer_scope):
            classes = here.builder.scope_classes
            inside = {s[skip:]: c for s, c in classes.items() if s[:skip] == here.outer_scope}
            classes.update(inside)

    def _read_boundary(self) -> list[str]:
        """Makes the inputs and initializers, and returns the names of the outputs."""
        here, proto = self._here, self._here.proto
        declared = self._declared
        declared |= {text(info.name): read_type(info.type) for info in proto.value_info}
        if isinstance(proto, FunctionProto):
            inputs = [(name, declared.get(name, UNKNOWN)) for name in map(text, proto.input)]
            outputs = list(map(text, proto.output))
        else:
            self._read_initializers(proto)
            listed = ((text(info.name), read_type(info.type)) for info in proto.input)
            inputs = [entry for entry in listed if entry[0] not in here.names]
            outputs = [text(info.name) for info in proto.output]
            for info in proto.output:
                type_ = read_type(info.type)
                if type_.shape is not None or text(info.name) not in declared:
                    declared[text(info.name)] = type_
        for name, type_ in inputs:
            here.builder.inputs.append(here.builder.value(name, type_))
            here.names[name] = here.builder.inputs[-1]
        return outputs

    def _read_initializers(self, proto: GraphProto) -> None:
        tensors = self._reader.tensors
        for tensor in proto.initializer:
            name, location = text(tensor.name), external_location(tensor)
            attrs: dict[str, Any] | None = {"external": location} if location else None
            self._here.names[name] = self._constant(name, tensors.dense(tensor), attrs)
        for sparse in proto.sparse_initializer:
            name = text(sparse.values.name)
            self._here.names[name] = self._constant(name, tensors.sparse(sparse), {"sparse": True})

    def _constant(self, name: str, data: Tensor | None, attrs: dict[str, Any] | None) -> Value:
        type_ = Type(data.dtype, data.shape) if data else UNKNOWN
        role = role_of(data, self._roles.get(name))
        return self._here.builder.value(name, type_, role=role, data=data, attrs=attrs)

    def _make_results(self, node: NodeProto, form: Form) -> list[Value | None]:
        here = self._here
        results: list[Value | None] = []
        for name in node.output[:]:
            if not name:
                results.append(None)
                continue
            name = text(name)
            if form.is_constant:
                value = self._constant(name, form.data, None)
            else:
                value = here.builder.value(name, self._declared.get(name, UNKNOWN))
            here.names.setdefault(name, value)
            results.append(value)
        return results

    def _read_node(
        self,
        proto: NodeProto,
        form: Form,
        name: str,
        scope: Scope,
        results: list[Value | None],
        call: Function | None,
    ) -> None:
        here, ready = self._here, self._ready
        inputs = list(map(ready.get, names := proto.input[:]))
        if not all(inputs):
            inputs = [(ready.get(n) or self._find(text(n))) if n else None for n in names]
        outputs = list(filter(None, results))
        omitted: tuple[int, ...] = ()
        if len(outputs) < len(results):
            omitted = tuple(index for index, value in enumerate(results) if not value)
        bodies, bindings = None, None
        if call or form.has_graphs:
            owner = name or (outputs[0].name if outputs else form.op)
            bodies, bindings = self._read_bodies(proto, form, owner, scope, call)
        if here.outer_scope and scope[: len(here.outer_scope)] == here.outer_scope:
            scope = scope[len(here.outer_scope) :]
        node = here.builder.node(
            form.op,
            inputs,
            outputs,
            name=name,
            domain=form.domain,
            attrs=form.attrs,
            scope=scope,
            spec=call[1] if call else form.spec,
            bodies=bodies,
            bindings=bindings,
            metadata=LazyMapping(read_metadata, proto),
            omitted_outputs=omitted,
        )
        here.nodes[node] = proto
        redefines = False
        for value in outputs:
            if here.names[value.name] is value:
                ready[value.name] = value
            else:  # Inference goes by name, so this value would pass for the first of its name.
                redefines = True
        if bodies:
            here.bodies |= dict.fromkeys(bodies.values())
            here.captures[node], self._captured = self._captured, []
        elif redefines or not (outputs and _fits(inputs, form.input_range)):
            here.malformed.add(node)

    def _read_bodies(
        self, proto: NodeProto, form: Form, owner: str, scope: Scope, call: Function | None
    ) -> tuple[dict[str, Graph], dict[str, Binding]]:
        """By role, the function that a node calls and the graphs among its attributes."""
        bodies: dict[str, Graph] = {}
        bindings: dict[str, Binding] = {}
        if call:
            function = call[0]
            bodies["body"] = function.builder.graph
            ports = len(function.proto.input), len(function.proto.output)
            bindings["body"] = bind_call(proto, *ports)
        for role, graph in _subgraphs(proto):
            role = f"{role} attribute" if role in bodies else role
            key = "/".join(filter(None, (self._here.builder.graph.key, owner, role)))
            kind = body_kind(form.op)
            builder = self._reader.model.graph(text(graph.name) or role, kind, key=key)
            inner = Definition(graph, builder, self._here.opsets, scope)
            _DefinitionReader(self._reader, inner, self).read()
            bodies[role] = builder.graph
            bindings[role] = bind_subgraph(proto, graph, len(builder.inputs), form.version)
        return bodies, bindings

    def _find(self, name: str) -> Value:
        owner: _DefinitionReader | None = self
        while owner:
            if value := owner._here.names.get(name):
                if name not in owner._ready:
                    owner._is_sorted = False
                if owner is not self:
                    owner._captured.append(value)
                return value
            owner = owner._outer
        self._reader.warn_undefined(name)
        builder = self._here.builder
        value = builder.value(name, self._declared.get(name, UNKNOWN))
        self._here.names[name] = self._ready[name] = value
        return value


def _subgraphs(node: NodeProto) -> list[tuple[str, GraphProto]]:
    """A node's graph attributes by role, with `then` before `else`."""
    found = []
    for attribute in node.attribute:
        name = text(attribute.name)
        if attribute.HasField("g"):
            found.append((name, attribute.g))
        elif attribute.type == AttributeProto.GRAPHS:
            found += [(f"{name}[{i}]", graph) for i, graph in enumerate(attribute.graphs)]
    return sorted(found, key=lambda entry: entry[0] == "else_branch")


def _fits(inputs: list[Value | None], allowed: tuple[int, int, tuple[int, ...]] | None) -> bool:
    if allowed is None:
        return True
    least, most, optional = allowed
    return least <= len(inputs) <= most and (
        all(inputs) or all(value or i in optional for i, value in enumerate(inputs))
    )


def _function_spec(function: FunctionProto) -> OpSpec:
    inputs, outputs = tuple(map(text, function.input)), tuple(map(text, function.output))
    doc = text(function.doc_string)
    return OpSpec(input_names=inputs, output_names=outputs, doc=(lambda: doc) if doc else None)


def opset_versions(imports: Sequence[OperatorSetIdProto]) -> dict[str, int]:
    return {plain_domain(entry.domain): entry.version for entry in imports}
