"""MIL's blocks in one plain form, and how a saved program becomes that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...ir import Tensor, Type
from .package import Blobs
from .schema import CoremlDamage
from .tensors import constant, value_type

Variable = tuple[str, Type]


class ModuleOrigin(NamedTuple):
    """The modules around an operation, where the converter recorded them."""

    scope: tuple[str, ...]
    classes: tuple[str, ...] = ()


class Operation(NamedTuple):
    op: str
    name: str
    arguments: dict[str, list[str | Tensor]]
    """By parameter, the names of variables or else literals."""
    outputs: list[Variable]
    attributes: dict[str, Tensor]
    blocks: list[Block]
    origin: ModuleOrigin | None


class Block(NamedTuple):
    inputs: list[Variable]
    operations: list[Operation]
    outputs: list[str]


def saved_function(function: Any, blobs: Blobs, origins: Mapping[str, ModuleOrigin]) -> Block:
    def variables(protos: Any) -> list[Variable]:
        return [(proto.name, value_type(proto.type)) for proto in protos]

    def block(proto: Any, inputs: Any) -> Block:
        return Block(variables(inputs), list(map(operation, proto.operations)), list(proto.outputs))

    def operation(proto: Any) -> Operation:
        arguments: dict[str, list[str | Tensor]] = {
            port: [constant(a.value, blobs) if a.HasField("value") else a.name for a in v.arguments]
            for port, v in proto.inputs.items()
        }
        attributes = {k: constant(v, blobs) for k, v in proto.attributes.items() if k != "name"}
        outputs = variables(proto.outputs)
        name = outputs[0][0] if outputs else ""
        if "name" in proto.attributes:
            name = "".join(proto.attributes["name"].immediateValue.tensor.strings.values) or name
        blocks = [block(inner, inner.inputs) for inner in proto.blocks]
        origin = origins.get(name)
        return Operation(proto.type, name, arguments, outputs, attributes, blocks, origin)

    if function.opset not in function.block_specializations:
        raise CoremlDamage(f"a function has no block for its opset {function.opset!r}")
    return block(function.block_specializations[function.opset], function.inputs)
