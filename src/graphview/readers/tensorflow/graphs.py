"""Turns the nodes of one GraphDef or FunctionDef into nodes and values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from ...ir import UNKNOWN, Graph, GraphBuilder, ModelError, Node, Type, Value, ValueRole
from ..common.lazy import LazyMapping
from ..common.source import Content
from .calls import Use, call_title
from .entry import Capture, Proto
from .names import node_name, scopes, with_ancestors
from .ports import Definitions, Port, check_port_count
from .specs import operator_spec
from .tensors import decode_attributes, read_tensor
from .types import output_types, recorded_shapes
from .weights import VARIABLES, constant_role, training_state, variable_role

Bodies = list[tuple[Use, Graph]]


@dataclass(frozen=True)
class Context:
    """What all of a model's graphs share."""

    definitions: Definitions
    bodies: Callable[[Proto], Bodies]
    damaged: Callable[[str], ModelError]
    file: Content | None
    is_frozen: bool


@dataclass
class Overrides:
    """What a signature or a live function knows better than its graph does."""

    captures: Mapping[str, Capture] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    """By node name."""
    labels: dict[str, str] = field(default_factory=dict)
    """By tensor name."""


class NodeReader:
    def __init__(
        self,
        context: Context,
        protos: Iterable[Proto],
        arguments: Mapping[str, Value],
        returned: Iterable[str],
        overrides: Overrides,
    ) -> None:
        self.protos: dict[str, Proto] = {}
        self._context = context
        self._decode_attributes = partial(decode_attributes, file=context.file)
        self._overrides = overrides
        self._arguments = arguments
        self._results: dict[str, list[Value]] = {}
        self._ports: dict[str, tuple[list[Port], list[Port]]] = {}
        self._read_as: dict[str, set[str]] = defaultdict(set)
        references = list(returned)
        for proto in protos:
            if proto.name in self.protos:
                raise context.damaged(f"two nodes are named {proto.name!r}")
            self.protos[proto.name] = proto
            if not proto.op:
                raise context.damaged(f"the node {proto.name!r} has no operator")
            references += proto.input
        for reference in references:
            name = node_name(reference)
            if name not in self.protos and name not in arguments:
                raise context.damaged(f"it reads the node {name!r}, which is missing")
            if not reference.startswith("^"):
                self._read_as[name].add(reference)

    def read(self, builder_of: Callable[[str], GraphBuilder]) -> None:
        state = training_state(self.protos)
        bodies = {name: self._context.bodies(proto) for name, proto in self.protos.items()}
        for name in with_ancestors(self.protos, self.protos):
            self._make_values(self.protos[name], builder_of(name), bodies[name], name in state)
        scope_of = scopes(self.protos)
        nodes = {
            name: self._make_node(proto, builder_of(name), bodies[name], scope_of[name])
            for name, proto in self.protos.items()
        }
        for name, proto in self.protos.items():
            if after := [r[1:] for r in proto.input if r.startswith("^") and r[1:] in nodes]:
                GraphBuilder.run_after(nodes[name], map(nodes.__getitem__, after))

    def value(self, reference: str) -> Value:
        found = self._find(reference)
        if found is None:
            raise self._context.damaged(f"it reads {reference!r}, which no node gives")
        return found

    def _find(self, reference: str) -> Value | None:
        name = node_name(reference)
        # In a function, a bare name is an argument's, even if a node has that name too.
        if name in self._arguments and (reference == name or name not in self.protos):
            return self._arguments[name]
        if name not in self._results:
            return None
        output, index = self._output_of(reference)
        if output:
            names = [port.name for port in self._ports[name][1]]
            if output not in names:
                return None
            index += names.index(output)
        return self._results[name][index] if index < len(self._results[name]) else None

    def _output_of(self, reference: str) -> tuple[str, int]:
        output, _, index = reference.partition(":")[2].rpartition(":")
        if index.isdecimal() and len(index) < 10:
            return output, int(index)
        return index, 0

    def _ports_of(self, proto: Proto) -> tuple[list[Port], list[Port]]:
        """An unknown operator has the outputs that are read or have a recorded shape."""
        if ports := self._context.definitions.ports(proto):
            return ports
        counts: dict[str, int] = {}
        for output, index in sorted(map(self._output_of, self._read_as[proto.name])):
            counts[output] = check_port_count(proto, index + 1)
        if len(counts) <= 1:
            output = next(iter(counts), "")
            counts[output] = max(counts.get(output, 1), len(recorded_shapes(proto)))
        return [], [Port(output, None) for output, count in counts.items() for _ in range(count)]

    def _make_values(
        self, proto: Proto, builder: GraphBuilder, bodies: Bodies, is_state: bool
    ) -> None:
        self._ports[proto.name] = _, ports = self._ports_of(proto)
        inputs = [self._find(r) for r in proto.input if not r.startswith("^")]
        types = output_types(proto, ports, inputs, [body for use, body in bodies if use.returns])
        if len({port.name for port in ports}) > 1 and not self._context.definitions.ports(proto):
            types = [UNKNOWN] * len(ports)  # Their order is not known.
        capture = self._overrides.captures.get(proto.name)
        role = _role(proto, types[0], is_state, self._context) if types else "activation"
        has_data = proto.op == "Const" and "value" in proto.attr
        data = read_tensor(proto.attr["value"].tensor, self._context.file) if has_data else None
        values = []
        for index, declared in enumerate(types):
            name = f"{proto.name}:{index}"
            if capture:
                value = captured_value(builder, capture, declared)
            else:
                label = self._overrides.labels.get(name, name)
                value = builder.value(label, declared, role=role, data=data)
            builder.values.setdefault(name, value)
            values.append(value)
        self._results[proto.name] = values

    def _make_node(
        self, proto: Proto, builder: GraphBuilder, bodies: Bodies, scope: tuple[str, ...]
    ) -> Node:
        outputs = self._results[proto.name]
        names = (tuple(p.name for p in side if p.name) for side in self._ports[proto.name])
        title = self._overrides.titles.get(proto.name)
        return builder.node(
            proto.op,
            [self.value(reference) for reference in proto.input if not reference.startswith("^")],
            outputs,
            name=proto.name,
            attrs=LazyMapping(self._decode_attributes, proto.attr),
            scope=scope,
            spec=operator_spec(proto.op, *names),
            bodies={use.role: body for use, body in bodies} or None,
            bindings={use.role: use.binding(len(b.inputs), len(outputs)) for use, b in bodies},
            metadata={"Device": proto.device} if proto.device else None,
            title=title or call_title([use for use, _ in bodies]),
        )


def captured_value(builder: GraphBuilder, capture: Capture, declared: Type) -> Value:
    held = declared if capture.type == UNKNOWN else capture.type
    return builder.value(capture.name, held, role=capture.role, data=capture.data)


def _role(proto: Proto, held: Type, is_state: bool, context: Context) -> ValueRole:
    if proto.op in VARIABLES:
        return "constant" if is_state else variable_role(held)
    if proto.op == "Const":
        return constant_role(held) if context.is_frozen else "constant"
    return "activation"
