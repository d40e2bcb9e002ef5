"""Draws an FX graph, and the bodies that its operators hold."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx

from ....gc_pause import gc_paused
from ....ir import (
    UNKNOWN,
    Graph,
    GraphBuilder,
    GraphKind,
    ModelBuilder,
    OpSpec,
    Type,
    Value,
    ValueRole,
)
from ...common.failures import raising_node
from ..aten import aten_spec, module_spec
from ..describing import STORED_ELEMENTS
from .bodies import wiring_of, without_unread
from .internals import pytree, schema_of, stored_elements
from .origins import Origins, stack_of
from .program import CONTEXTS, Crash, TracedProgram, attribute, is_item, named_arguments, short_name
from .tensors import lazy_data, quantization_of, type_of
from .writes import Writes, is_written, last_writers

_CHECKS = re.compile(r"_assert_|sym_constrain_range|_guards_fn|_record_function")
_MODULE_OPS = {
    "multiheadattention": "native_multi_head_attention",
    "rnn": "rnn_tanh",
    "rnncell": "rnn_tanh_cell",
    "silu": "silu",
    "prelu": "prelu",
}


def draw(program: TracedProgram, model: ModelBuilder, types: dict[fx.Node, Any]) -> None:
    """Fills in `program.values` and `program.nodes`. `types` overrides what the nodes state."""
    with gc_paused():
        _Drawing(program, model, types, model.graph(model.name, "main")).main()


class _Drawing:
    def __init__(
        self,
        program: TracedProgram,
        model: ModelBuilder,
        types: dict[fx.Node, Any],
        builder: GraphBuilder,
        depth: int = 0,
    ) -> None:
        self._program, self._model, self._types, self._builder = program, model, types, builder
        self._values = program.values
        self._origins = Origins(builder.scope_classes, depth)
        self._constants: dict[int, Value] = {}
        self._names = dict(program.names)
        self._writes = Writes()
        self._completing: dict[fx.Node, list[tuple[fx.Node, str]]] = {}

    def main(self) -> None:
        graph, program = self._program.graph, self._program
        returned = graph.output_node().args[0]
        results = pytree.tree_leaves(returned)
        names = program.output_names or [""] * len(results)
        writers = last_writers(graph)
        for result, name in zip(results, names, strict=True):
            if name is None or not isinstance(result, fx.Node):
                continue
            if result in writers:
                whole = name or f"{result.name}.written"
                self._completing.setdefault(writers[result], []).append((result, whole))
            elif name and result.op != "placeholder":
                self._names.setdefault(result, name)
        for node in graph.find_nodes(op="placeholder"):
            name = self._names.get(node, node.name)
            if node in program.hidden:
                continue
            if node in program.state:
                self._values[node] = self._constant(name, program.state[node])
            elif isinstance(node.meta.get("val", UNKNOWN), Type | torch.Tensor | torch.SymInt):
                self._input(node, name)
        self._operators(graph)
        shown = [
            value
            for result, name in zip(results, names, strict=True)
            if name is not None
            for value in (
                [program.completed[result]] if result in program.completed else self._read(result)
            )
        ]
        self._builder.outputs += dict.fromkeys(shown)

    def body(self, graph: fx.Graph, inputs: Sequence[fx.Node]) -> Graph:
        for node in inputs:
            self._input(node, node.name)
        self._operators(graph)
        self._builder.outputs += self._read(graph.output_node().args[0])
        return self._builder.graph

    def _input(self, node: fx.Node, name: str) -> None:
        declared = self._type(node)
        declared = declared if isinstance(declared, Type) else UNKNOWN
        value = self._builder.value(name, declared, attrs=_sparsity(node.meta.get("stored")))
        self._values[node] = value
        self._builder.inputs.append(value)

    def _type(self, node: fx.Node) -> Any:
        if node in self._types:
            return self._types[node]
        example = node.meta.get("val", node.meta.get("example_value"))
        is_many = isinstance(example, list | tuple) and not isinstance(example, Type)
        return list(map(type_of, example)) if is_many else type_of(example)

    def _constant(self, name: str, held: object) -> Value | None:
        """Returns the value of a held tensor. Tied weights are one value, so they count once."""
        if not isinstance(held, torch.Tensor):
            return None
        if id(held) not in self._constants:
            is_weight = id(held) in self._program.weights or (
                isinstance(held, torch.nn.Parameter) and not self._program.is_recorded
            )
            self._constants[id(held)] = self._builder.value(
                name,
                type_of(held),
                role="weight" if is_weight else "constant",
                data=lazy_data(held),
                attrs=_sparsity(stored_elements(held)),
                quantization=quantization_of(held),
            )
        return self._constants[id(held)]

    def _read(self, argument: Any) -> list[Value]:
        if isinstance(argument, fx.Node):
            argument = self._values.get(argument)
        if isinstance(argument, Value):
            return [argument]
        return [value for part in _parts(argument) or () for value in self._read(part)]

    def _operators(self, graph: fx.Graph) -> None:
        for node in graph.nodes:
            if node.op in ("placeholder", "output") or node in self._program.hidden:
                continue
            crash = self._program.crash
            if crash and node is crash.node:
                self._failing(crash)
            elif self._is_bookkeeping(node):
                continue
            elif node.op == "get_attr":
                self._values[node] = self._constant(str(node.target), attribute(node))
            elif is_item(node) and isinstance(self._values.get(node.all_input_nodes[0]), list):
                self._values[node] = self._values[node.all_input_nodes[0]][node.args[1]]
            elif at := CONTEXTS.get(short_name(node)):
                self._inline(node, at)
            else:
                self._operator(node)

    def _failing(self, crash: Crash) -> None:
        if crash.in_operator:
            self._operator(crash.node)
        else:
            scope, _ = self._origins.of(crash.node)
            drawn = raising_node(self._builder, crash.error, self._read(crash.node.args), scope)
            self._program.nodes[crash.node] = drawn

    def _is_bookkeeping(self, node: fx.Node) -> bool:
        """Whether a node only serves export's checks, or batch normalisation's count of calls."""
        if _CHECKS.match(short_name(node)):
            return True
        if node.users:
            is_scalar = isinstance(node.meta.get("val"), torch.SymBool | torch.SymInt)
            return is_scalar and all(map(self._is_bookkeeping, node.users))
        reads = self._read(node.args)
        return len(reads) == 1 and reads[0].name.endswith("num_batches_tracked")

    def _inline(self, node: fx.Node, at: int) -> None:
        graph = attribute(node.args[at]).graph
        for inner, outer in zip(
            graph.find_nodes(op="placeholder"), node.args[at + 1 :], strict=True
        ):
            self._values[inner] = self._values.get(outer) if isinstance(outer, fx.Node) else None
        returned = graph.output_node().args[0]
        for user in filter(is_item, node.users):
            if user in self._names:
                self._names.setdefault(returned[user.args[1]], self._names[user])
        self._operators(graph)
        found = [self._values.get(result) for result in pytree.tree_leaves(returned)]
        self._values[node] = found[0] if isinstance(returned, fx.Node) else found

    def _operator(self, node: fx.Node) -> None:
        op, domain = short_name(node), getattr(node.target, "namespace", "")
        scope, metadata = self._origins.of(node)
        ports: dict[str, Value | None] = {}
        attrs: dict[str, Any] = {}
        bodies, bindings = {}, {}
        if wiring := wiring_of(node):
            for name, argument in wiring.arguments.items():
                found = self._read(argument)
                ports[name] = found[0] if found else self._constant(name, torch.tensor(argument))
            for role, (holder, binding) in wiring.bodies.items():
                inner = attribute(holder).graph
                inputs, bindings[role] = without_unread(inner, binding)
                bodies[role] = self._inside(node, role, wiring.kind).body(inner, inputs)
        else:
            self._sort_arguments(node, ports, attrs)
        if node.op == "call_module":
            module = attribute(node)
            op = type(module).__name__
            for name, held in (*module.named_parameters(), *module.named_buffers()):
                ports[name] = self._constant(f"{node.target}.{name}", held)
            metadata["settings"] = module.extra_repr()
            spec = _module_spec(module, list(ports))
        else:
            target = str(node.target) if schema_of(node.target) is not None else ""
            spec = aten_spec(target or op, ports)
            metadata["PyTorch operator"] = target
        drawn = self._program.nodes[node] = self._builder.node(
            op,
            ports.values(),
            self._outputs(node) + self._wholes(node),
            name=node.name,
            domain=domain,
            attrs=attrs,
            scope=scope,
            spec=spec,
            bodies=bodies,
            bindings=bindings,
            metadata={key: text for key, text in metadata.items() if text},
        )
        self._builder.run_after(drawn, self._writes.before(node, drawn))

    def _sort_arguments(
        self, node: fx.Node, ports: dict[str, Value | None], attrs: dict[str, Any]
    ) -> None:
        """What flows becomes a port and the rest an attribute. A list of sizes may be both."""
        for name, argument in named_arguments(node).items():
            values = self._read(argument)
            if len(values) == 1 and isinstance(argument, fx.Node):
                ports[name] = values[0]
                continue
            ports |= {f"{name}[{index}]": value for index, value in enumerate(values)}
            if argument is not None and len(values) < _leaf_count(argument):
                attrs[name] = _plain(argument)

    def _outputs(self, node: fx.Node) -> list[Value]:
        declared, name = self._type(node), self._names.get(node, node.name)
        if isinstance(declared, Type):
            role: ValueRole = "constant" if _is_literal(node) else "activation"
            sparsity = _sparsity(node.meta.get("stored"))
            self._values[node] = self._builder.value(name, declared, role=role, attrs=sparsity)
            return [self._values[node]]
        names = {str(user.args[1]): self._names.get(user) for user in node.users if is_item(user)}
        outputs = self._values[node] = [
            self._builder.value(names.get(str(index)) or f"{name}.{index}", item)
            for index, item in enumerate(declared)
        ]
        return outputs

    def _wholes(self, writer: fx.Node) -> list[Value]:
        """A result that is filled through its slices is an output of the last write."""
        completed = self._program.completed
        wholes = dict(reversed(self._completing.get(writer, ())))
        for result, name in wholes.items():
            is_part = is_item(result) and "val" not in result.meta
            declared = self._read(result)[0].declared if is_part else self._type(result)
            completed[result] = self._builder.value(name, declared)
        return [completed[result] for result in wholes]

    def _inside(self, node: fx.Node, role: str, kind: GraphKind) -> _Drawing:
        builder = self._model.graph(f"{node.name}.{role}", kind)
        depth = len(stack_of(node))
        return _Drawing(self._program, self._model, self._types, builder, depth)


def _parts(argument: Any) -> Sequence[Any] | None:
    if isinstance(argument, list | tuple):
        return argument
    if isinstance(argument, slice):
        return argument.start, argument.stop, argument.step
    return list(argument.values()) if isinstance(argument, dict) else None


def _leaf_count(argument: Any) -> int:
    parts = None if isinstance(argument, slice) else _parts(argument)
    return 1 if parts is None else sum(map(_leaf_count, parts))


def _sparsity(stored: int | None) -> dict[str, int] | None:
    return None if stored is None else {STORED_ELEMENTS: stored}


def _is_literal(node: fx.Node) -> bool:
    """Whether it is made from numbers alone, as by `arange(5)`, and never written to."""
    is_made = not node.all_input_nodes and aten_spec(short_name(node)).category == "constant"
    return is_made and not is_written(node)


def _plain(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return [_plain(item) for item in argument]
    if isinstance(argument, fx.Node):
        size = argument.meta.get("val")
        return str(size) if isinstance(size, torch.SymInt) else argument.name
    is_plain = argument is None or isinstance(argument, int | float | str)
    return argument if is_plain else str(argument).removeprefix("torch.")


def _module_spec(module: torch.nn.Module, ports: Sequence[str]) -> OpSpec:
    """Layers are named after their functions: `MaxPool2d` for `max_pool2d`, `ReLU` for `relu`."""
    class_name = type(module).__name__
    held = {k: v for k, v in vars(module).items() if isinstance(v, int | float | str | tuple)}
    snake = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ReLU)", "_", class_name).lower()
    names = (_MODULE_OPS.get(class_name.lower(), snake), re.sub(r"\dd$", "", snake))
    specs = [module_spec(name, ports, held) for name in names]
    return next((spec for spec in specs if spec.category != "other"), specs[0])
