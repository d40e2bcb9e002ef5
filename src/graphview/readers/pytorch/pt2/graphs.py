"""Turns an exported program's graph, and those of its branches and loops, into the IR."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....ir import (
    Binding,
    Graph,
    GraphBuilder,
    GraphKind,
    ModelBuilder,
    Tensor,
    Type,
    Value,
    ValueRole,
)
from ...common.limits import MAX_NESTING, check_operator_count, too_deep
from ..aten import aten_spec, split_target
from ..origins import Scope, module_scope, source_line
from .arguments import Reference, SubgraphArgument, as_attribute, decode, flatten
from .types import Json, expect, tensor_type, variant
from .writes import Writes, overwritten

_BODIES: dict[str, tuple[GraphKind, tuple[str, ...]]] = {
    "cond": ("branch", ("true", "false")),
    "while_loop": ("loop", ("condition", "body")),
    "scan": ("loop", ("body",)),
    "associative_scan": ("loop", ("body",)),
    "map_impl": ("loop", ("body",)),
}
_OPERANDS = ("self", "other", "exponent")


class ArchivedProgram:
    """What the graphs of one program share."""

    def __init__(self, model: ModelBuilder, weights: Mapping[str, Tensor]) -> None:
        self.model = model
        self.weights = weights
        self.classes: dict[Scope, str] = {}
        self.operators = 0

    def read(self, module: Json) -> None:
        reader = _GraphReader(self, self.model.graph(self.model.name, "main"), module["graph"])
        specs = module["signature"]["input_specs"]
        for argument, spec in zip(module["graph"]["inputs"], specs, strict=True):
            reader.lift(decode(argument), *variant(spec))
        reader.finish()


class _GraphReader:
    def __init__(
        self,
        program: ArchivedProgram,
        graph: GraphBuilder,
        json: Json,
        outer: Scope = (),
        depth: int = 0,
    ) -> None:
        self._program, self._graph, self._json = program, graph, json
        self._outer, self._depth = outer, depth
        self._values: dict[str, Value] = {}
        self._tied: dict[Tensor, Value] = {}
        self._writes = Writes()
        self._overwritten = overwritten(json["nodes"])

    def lift(self, argument: Any, kind: str, spec: Json) -> None:
        """Defines the module's state as weights and constants, though export lists it as inputs."""
        if not isinstance(argument, Reference):
            return
        if kind not in ("parameter", "buffer", "tensor_constant"):
            self._graph.inputs.append(self._define(argument))
            return
        name = expect(str, spec[f"{kind}_name"])
        data = self._program.weights.get(name)
        value = (self._tied.get(data) if data else None) or self._graph.value(
            name,
            self._type(argument),
            role="weight" if kind == "parameter" else "constant",
            data=data,
        )
        self._values[argument.name] = value
        if data:
            self._tied[data] = value
        else:
            self._program.model.warn(
                "Some weights are pickled or missing, so their values cannot be shown. "
                "A recent torch.export.save stores plain tensors without pickle."
            )

    def finish(self) -> Graph:
        self._program.operators += len(self._json["nodes"])
        check_operator_count(self._program.operators)
        for node in self._json["nodes"]:
            self._node(node)
        for result in flatten([decode(output) for output in self._json["outputs"]]):
            if isinstance(result, Reference):
                self._graph.outputs.append(self._values[result.name])
            elif self._depth:  # A body's results are matched by position.
                self._graph.outputs.append(self._literal(result))
        return self._graph.graph

    def _type(self, reference: Reference) -> Type:
        meta = self._json["tensor_values"].get(reference.name)
        return tensor_type(meta) if meta else reference.type

    def _define(self, reference: Reference, is_fixed: bool = False) -> Value:
        is_fixed = is_fixed and reference.name not in self._overwritten
        role: ValueRole = "constant" if is_fixed else "activation"
        value = self._graph.value(reference.name, self._type(reference), role=role)
        self._values[reference.name] = value
        return value

    def _literal(self, number: object) -> Value:
        if not isinstance(number, int | float):
            return self._graph.value(str(number), role="constant")
        array = np.asarray(number)
        data = Tensor(array.dtype.name, (), array.copy, in_memory=True)
        return self._graph.value(str(number), Type(data.dtype, ()), role="constant", data=data)

    def _node(self, node: Json) -> None:
        target = expect(str, node["target"])
        domain, op, _ = split_target(target)
        category = aten_spec(target).category
        is_math = category == "math"
        ports: list[str] = []
        inputs: list[Value] = []
        attrs: dict[str, Any] = {}
        subgraphs: list[SubgraphArgument] = []
        passed: list[list[int | None]] = []  # For each argument after the graphs, its inputs.
        for position, entry in enumerate(node["inputs"]):
            name, argument = expect(str, entry["name"]) or str(position), decode(entry["arg"])
            if isinstance(argument, SubgraphArgument):
                subgraphs.append(argument)
                passed.clear()
                continue
            items = flatten(argument)
            indices: list[int | None] = []
            is_operand = isinstance(argument, int | float) and is_math and name in _OPERANDS
            for index, item in enumerate(items):
                flows = is_operand or isinstance(item, Reference)
                indices.append(len(inputs) if flows else None)
                if flows:
                    ports.append(f"{name}[{index}]" if isinstance(argument, list) else name)
                    inputs.append(self._literal(item) if is_operand else self._values[item.name])
            if None in indices or not (items or subgraphs):
                attrs[name] = as_attribute(argument)
            if not isinstance(argument, str):
                passed.append(indices)
        scope, metadata = self._origin(node["metadata"])
        results = flatten([decode(output) for output in node["outputs"]])
        kept = [at for at, result in enumerate(results) if isinstance(result, Reference)]
        is_fixed = category == "constant" and not inputs
        outputs = [self._define(results[at], is_fixed) for at in kept]
        name = expect(str, node.get("name") or (outputs[0].name if outputs else ""))
        kind, roles = _BODIES.get(op, ("function", ("body",)))
        if len(roles) != len(subgraphs):
            roles = tuple(subgraph.name for subgraph in subgraphs)
        bodies = {
            role: self._body(subgraph, kind, f"{name}.{role}", scope)
            for role, subgraph in zip(roles, subgraphs, strict=True)
        }
        drawn = self._graph.node(
            op,
            inputs,
            outputs,
            name=name,
            domain=domain,
            attrs=attrs,
            scope=self._within_graph(scope),
            spec=aten_spec(target, _operand_ports(op, len(inputs)) if bodies else ports),
            bodies=bodies,
            bindings={role: _bind(op, role, body, passed, kept) for role, body in bodies.items()},
            metadata=metadata | {"PyTorch operator": target.removeprefix("torch.ops.")},
        )
        self._writes.follow(drawn)

    def _origin(self, recorded: Json) -> tuple[Scope, dict[str, str]]:
        """The module stack is written as `key,path,class;key,path,class`."""
        entries = filter(None, recorded.get("nn_module_stack", "").split(";"))
        stack = [entry.rsplit(",", 2) for entry in entries]
        stack = [entry for entry in stack if len(entry) == 3]
        paths, names = [entry[1] for entry in stack], [entry[2] for entry in stack]
        facts = source_line(recorded.get("stack_trace", ""))
        scope = module_scope(paths, names, self._program.classes)
        if scope:
            facts |= {"module": paths[-1], "class": names[-1]}
        return scope, facts

    def _within_graph(self, scope: Scope) -> Scope:
        """A body's nodes record the modules around its caller too, which are drawn already."""
        start = len(self._outer) if scope[: len(self._outer)] == self._outer else 0
        for end in range(start + bool(self._depth), len(scope) + 1):
            if name := self._program.classes.get(scope[:end]):
                self._graph.scope_classes[scope[start:end]] = name
        return scope[start:]

    def _body(self, subgraph: SubgraphArgument, kind: GraphKind, key: str, scope: Scope) -> Graph:
        if self._depth >= MAX_NESTING:
            raise too_deep("branches and loops", MAX_NESTING)
        graph = self._program.model.graph(subgraph.name, kind, key=key)
        reader = _GraphReader(self._program, graph, subgraph.graph, scope, self._depth + 1)
        for argument in map(decode, subgraph.graph["inputs"]):
            named = argument if isinstance(argument, Reference) else Reference(str(argument))
            graph.inputs.append(reader._define(named))
        reader.finish()
        return graph.seal(graph.graph.types)


def _operand_ports(op: str, count: int) -> list[str]:
    """Names the ports of an operator that has bodies, which the file leaves unnamed."""
    return ["condition", *["operand"] * (count - 1)] if op == "cond" else []


def _bind(
    op: str, role: str, body: Graph, passed: list[list[int | None]], results: list[int]
) -> Binding:
    """Binds a body to the arguments that follow the graphs, or to none if they do not fit."""
    operands = tuple(flatten(passed))
    if len(operands) != len(body.inputs):
        return Binding((None,) * len(body.inputs), (None,) * len(results))
    if role == "condition":
        return Binding(operands, (None,) * len(results))
    carried = len(passed[0]) if passed and op in ("while_loop", "scan") else 0
    return Binding(operands, tuple(results), tuple((at, at) for at in range(carried)))
