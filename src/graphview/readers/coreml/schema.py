"""Core ML's protobuf schema, taken from coremltools without running any of it.

Importing coremltools imports every framework that it can convert from.
"""

from __future__ import annotations

import ast
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from ...ir import ModelError

_INSTALL = (
    'Install GraphView\'s [coreml] extra: `pip install ".[coreml]"` in its clone, '
    'or `pip install "WHEEL[coreml]"` with the path of its wheel.'
)


class CoremlDamage(Exception):
    """What is wrong with a model, as a clause."""


@cache
def model_class() -> Any:
    package = PathFinder.find_spec("coremltools")
    if package is None or package.origin is None:
        raise ModelError(f"This model needs the package coremltools. {_INSTALL}")
    folder = Path(package.origin).parent / "proto"
    pool = descriptor_pool.DescriptorPool()
    added: set[str] = set()

    def add(name: str) -> None:
        if name not in added:
            added.add(name)
            serialized = _descriptor_in(folder / f"{Path(name).stem}_pb2.py")
            for needed in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
                add(needed)
            pool.AddSerializedFile(serialized)

    add("Model.proto")
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("CoreML.Specification.Model"))


def _descriptor_in(module: Path) -> bytes:
    for node in ast.walk(ast.parse(module.read_bytes())):
        match node:
            case ast.Call(
                ast.Attribute(attr="AddSerializedFile"), [ast.Constant(bytes(data))]
            ) | ast.keyword("serialized_pb", ast.Constant(bytes(data))):
                return data
    raise ModelError(f"This version of coremltools has no schema in {module.name}. {_INSTALL}")


def enum_name(message: Any, field: str) -> str:
    number = getattr(message, field)
    known = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return str(known[number].name if number in known else number)


def settings(message: Any, prefix: str = "") -> dict[str, Any]:
    """The fields that are set, with nested ones under dotted names. Weights are left out."""
    found: dict[str, Any] = {}
    for field, value in message.ListFields():
        name = prefix + field.name
        is_many = hasattr(value, "__len__") and not isinstance(value, str | bytes)
        if field.message_type is None:
            if field.enum_type and not is_many:
                value = enum_name(message, field.name)
            found[name] = list(value) if is_many else value
        elif field.message_type.name in ("WeightParams", "NeuralNetwork"):
            continue
        elif not is_many:
            found |= settings(value, f"{name}.") or {name: True}
        elif len(value) > 16:
            found[name] = f"{len(value):,} entries"
        else:
            for key in sorted(value) if hasattr(value, "keys") else range(len(value)):
                item = value[key]
                is_message = hasattr(item, "ListFields")
                found |= settings(item, f"{name}.{key}.") if is_message else {f"{name}.{key}": item}
    # The first member of an enum is not stored, though it is a choice: MAX pooling.
    for field in message.DESCRIPTOR.fields:
        if field.enum_type and isinstance(getattr(message, field.name), int):
            found.setdefault(prefix + field.name, enum_name(message, field.name))
    return found
