"""Makes the graphs of a MIL function and of the blocks within it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from typing import Any

from ...ir import (
    Binding,
    GraphBuilder,
    ModelBuilder,
    ModelError,
    Tensor,
    Type,
    Value,
    ValueRole,
    element_count,
)
from ..common.lazy import LazyMapping
from ..common.limits import MAX_NESTING, check_operator_count
from .mil import Block, ModuleOrigin, Operation
from .schema import CoremlDamage
from .specs import spec_of

# A file keeps arguments in no order. These lead, and the rest follow by name.
_OPERANDS = """pred cond x input data values probabilities a b y query key value indices updates
    weight bias"""
_RANKS = {port: rank for rank, port in enumerate(_OPERANDS.split())}
_NOT_LEARNT = {"scale", "zero_point", "attn_mask", "loop_vars", "classes"}
_ROLES = {"cond": ("true", "false"), "while_loop": ("cond", "body")}
_SMALL = 16


def scope_in(name: str) -> tuple[str, ...]:
    return tuple(filter(None, name.split("/")))[:-1][:MAX_NESTING]


def fill_function(model: ModelBuilder, graph: GraphBuilder, function: Block) -> None:
    operations = list(_operations(function))
    check_operator_count(len(operations))
    learnable = {
        argument
        for operation in operations
        if not _is_compressed(operation)
        for port, arguments in operation.arguments.items()
        if port not in _NOT_LEARNT
        for argument in arguments
    }
    _Writer(model, learnable).block(graph, function, ChainMap())


def _operations(block: Block) -> Iterator[Operation]:
    for operation in block.operations:
        yield operation
        for inner in operation.blocks:
            yield from _operations(inner)


def _is_compressed(operation: Operation) -> bool:
    return operation.op.startswith("constexpr_")


class _Writer:
    def __init__(self, model: ModelBuilder, learnable: set[str | Tensor]) -> None:
        self._model = model
        self._learnable = learnable

    def block(self, graph: GraphBuilder, block: Block, outer: ChainMap[str, Value]) -> None:
        known = outer.new_child()
        for name, declared in block.inputs:
            known[name] = graph.value(name, declared)
            graph.inputs.append(known[name])
        for operation in block.operations:
            self._operation(graph, operation, known)
        graph.outputs += (_look_up(known, name) for name in block.outputs)

    def _role(self, key: str | Tensor, declared: Type) -> ValueRole:
        is_real = "float" in (declared.dtype or "") and bool(declared.shape)
        return "weight" if is_real and key in self._learnable else "constant"

    def _operation(
        self, graph: GraphBuilder, operation: Operation, known: ChainMap[str, Value]
    ) -> None:
        attributes = {k: v for k, v in sorted(operation.attributes.items()) if k != "val"}
        ports: dict[str, Value] = {}
        for port in sorted(operation.arguments, key=lambda p: (_RANKS.get(p, len(_RANKS)), p)):
            arguments = operation.arguments[port]
            for index, argument in enumerate(arguments):
                label = port if len(arguments) == 1 else f"{port}[{index}]"
                if isinstance(argument, str):
                    value = ports[label] = _look_up(known, argument)
                    if value.role == "constant" and value.data and port not in _RANKS:
                        attributes[label] = value.data
                elif _is_compressed(operation):
                    attributes[label] = argument
                else:
                    declared = Type(argument.dtype, argument.shape)
                    role = self._role(argument, declared)
                    name = f"{operation.name}.{label}"
                    ports[label] = graph.value(name, declared, role=role, data=argument)
        bodies, bindings = {}, {}
        roles = _ROLES.get(operation.op, ())
        for index, block in enumerate(operation.blocks):
            label = roles[index] if index < len(roles) else f"block {index}"
            is_loop = operation.op == "while_loop"
            body = self._model.graph(f"{operation.name}/{label}", "loop" if is_loop else "branch")
            self.block(body, block, known)
            bodies[label], bindings[label] = body.graph, _bind(operation, label, block, len(ports))
        outputs = [self._output(graph, operation, *output) for output in operation.outputs]
        known.update((value.name, value) for value in outputs)
        origin = operation.origin or ModuleOrigin(scope_in(operation.name))
        for depth, name in enumerate(origin.classes, 1):
            graph.scope_classes[origin.scope[:depth]] = name
        graph.node(
            operation.op,
            ports.values(),
            outputs,
            name=operation.name,
            attrs=LazyMapping(_plain, attributes),
            scope=origin.scope,
            spec=spec_of(operation.op, tuple(ports)),
            bodies=bodies,
            bindings=bindings,
        )

    def _output(self, graph: GraphBuilder, op: Operation, name: str, declared: Type) -> Value:
        if op.op != "const" and not _is_compressed(op):
            return graph.value(name, declared)

        def refuse() -> Any:
            raise ModelError(
                f"{name!r} is stored compressed. Its pieces are in its producer's attrs."
            )

        data = op.attributes.get("val")
        if _is_compressed(op):
            data = Tensor(declared.dtype, declared.shape, refuse)
        return graph.value(name, declared, role=self._role(name, declared), data=data)


def _look_up(known: ChainMap[str, Value], name: str) -> Value:
    if name not in known:
        raise CoremlDamage(f"nothing defines the variable {name!r}")
    return known[name]


def _bind(operation: Operation, role: str, block: Block, given: int) -> Binding:
    def below(count: int, limit: int) -> tuple[int | None, ...]:
        return tuple(index if index < limit else None for index in range(count))

    inputs, outputs = len(block.inputs), len(block.outputs)
    return Binding(
        below(inputs, given if operation.op == "while_loop" else 0),
        below(len(operation.outputs), outputs if role in ("true", "false", "body") else 0),
        tuple((index, index) for index in range(min(inputs, outputs)) if role == "body"),
    )


def _plain(attributes: dict[str, Tensor]) -> dict[str, Any]:
    """Settings such as strides read better as Python values."""

    def plain(tensor: Tensor) -> Any:
        count = element_count(tensor.shape)
        if not tensor.in_memory or count is None or count > _SMALL:
            return tensor
        try:
            return tensor.numpy().tolist()
        except ModelError:
            return tensor

    return {name: plain(tensor) for name, tensor in attributes.items()}
