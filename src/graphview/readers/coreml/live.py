"""Reads the objects of a MIL program that is in memory, and changes none of them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from ...ir import UNKNOWN, Tensor, Type
from ..common.limits import MAX_NESTING, too_deep
from .mil import Block, ModuleOrigin, Operation, Variable
from .tensors import checked, container


def live_function(function: Any) -> Block:
    return _block(function, function.inputs.values(), _Names(), 0)


def origins_in(program: Any) -> dict[str, ModuleOrigin]:
    """By operation name. A converted model keeps its program, which knows more than its file."""

    def walk(block: Any) -> Iterator[tuple[str, ModuleOrigin]]:
        for op in block.operations:
            if origin := _origin(op):
                yield op.name, origin
            for inner in op.blocks:
                yield from walk(inner)

    functions = program.functions.values() if program is not None else ()
    return dict(pair for function in functions for pair in walk(function))


class _Names:
    """Until a program is converted, two of its variables may share a name."""

    def __init__(self) -> None:
        self._by_identity: dict[int, str] = {}
        self._taken: set[str] = set()

    def of(self, var: Any) -> str:
        if id(var) not in self._by_identity:
            name = f"{var.name}#{len(self._taken)}" if var.name in self._taken else var.name
            self._taken.add(name)
            self._by_identity[id(var)] = name
        return self._by_identity[id(var)]

    def declare(self, variables: Any) -> list[Variable]:
        return [(self.of(var), _type(var.sym_type)) for var in variables]


def _block(block: Any, inputs: Any, names: _Names, depth: int) -> Block:
    if depth > MAX_NESTING:
        raise too_deep("blocks", MAX_NESTING)
    declared = names.declare(inputs)
    operations = [_operation(op, names, depth) for op in block.operations if not _is_literal(op)]
    return Block(declared, operations, [names.of(var) for var in block.outputs])


def _is_literal(op: Any) -> bool:
    """The pieces of a compressed weight, which a saved program writes into their operation."""
    readers = op.outputs[0].child_ops if op is not None and op.op_type == "const" else ()
    return bool(readers) and all(reader.op_type.startswith("constexpr_") for reader in readers)


def _operation(op: Any, names: _Names, depth: int) -> Operation:
    is_const = op.op_type == "const"
    arguments: dict[str, list[str | Tensor]] = {
        port: [
            _data(var) if _is_literal(var.op) else names.of(var)
            for var in (given if isinstance(given, list | tuple) else [given])
        ]
        for port, given in op.inputs.items()
        if not is_const and given is not None and not port.startswith("_")
    }
    attributes = {"val": _data(op.outputs[0])} if is_const else {}
    outputs = names.declare(op.outputs)
    blocks = [_block(inner, inner.inputs, names, depth + 1) for inner in op.blocks]
    return Operation(op.op_type, op.name, arguments, outputs, attributes, blocks, _origin(op))


def _data(var: Any) -> Tensor:
    return checked(_type(var.sym_type), lambda: var.val, in_memory=True)


def _type(mil_type: Any) -> Type:
    types = sys.modules["coremltools.converters.mil.mil.types"]
    if types.is_tensor(mil_type):
        dims = (
            str(dim) if getattr(dim, "free_symbols", None) else int(dim)
            for dim in mil_type.get_shape()
        )
        shape = tuple(dims)
        is_variadic = any(str(dim).startswith("*") for dim in shape)
        return Type(_type(mil_type.get_primitive()).dtype, None if is_variadic else shape)
    if types.is_list(mil_type):
        return container("list", _type(mil_type.T[0]))
    if types.is_state(mil_type):
        return container("state", _type(mil_type.wrapped_type()))
    if types.is_str(mil_type):
        return Type("string", ())
    if types.is_scalar(mil_type):
        return Type(types.builtin_to_string(mil_type).replace("fp", "float"), ())
    return UNKNOWN


def _origin(op: Any) -> ModuleOrigin | None:
    recorded = {source.name: levels for source, levels in op.scopes.items()}
    # The last level is the operation itself.
    scope = tuple(recorded.get("TORCHSCRIPT_MODULE_NAME", ())[:-1])[:MAX_NESTING]
    classes = tuple(recorded.get("TORCHSCRIPT_MODULE_TYPE", ())[:-1])
    return ModuleOrigin(scope, classes if len(classes) == len(scope) else ()) if scope else None
