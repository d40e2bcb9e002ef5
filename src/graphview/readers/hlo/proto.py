"""Reads an HloModuleProto, or the HloProto around one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from google.protobuf.message import DecodeError

from ..common.limits import check_operator_count
from .format import is_wrapped_proto
from .literals import literal_from_proto
from .module import (
    Computation,
    HloShape,
    Instruction,
    InstructionOrigin,
    MalformedError,
    Module,
    branch_roles,
    element_name,
)
from .proto_attributes import attributes
from .schema import ELEMENTS, message_class

_Key = TypeVar("_Key")
_T = TypeVar("_T")
_ROLES = {
    "while": ["body", "condition"],
    "select-and-scatter": ["select", "scatter"],
    "fusion": ["calls"],
    "async-start": ["calls"],
}


def parse(data: bytes) -> Module:
    try:
        if is_wrapped_proto(data):
            proto = message_class("Wrapper").FromString(data).module
        else:
            proto = message_class("Module").FromString(data)
    except DecodeError as error:
        raise MalformedError("its protobuf data is cut off or corrupt") from error
    check_operator_count(sum(len(each.instructions) for each in proto.computations))
    computations: dict[int, Computation] = {}
    for each in proto.computations:
        if each.id in computations:
            raise MalformedError(f"the computation {each.name!r} has another's id")
        computations[each.id] = _computation(each, computations, proto.frames)
    by_name = {computation.name: computation for computation in computations.values()}
    entry = _find(by_name, proto.entry, "its entry computation")
    return Module(proto.name, list(computations.values()), entry)


def _find(defined: dict[_Key, _T], key: _Key, what: str) -> _T:
    if key not in defined:
        raise MalformedError(f"{what} is missing")
    return defined[key]


def _computation(proto: Any, computations: dict[int, Computation], frames: Any) -> Computation:
    made: dict[int, Instruction] = {}
    for each in proto.instructions:
        if each.id in made:
            raise MalformedError(f"the instruction {each.name!r} has another's id")
        what = f"something that {each.name!r} uses"
        operands = [_find(made, key, what) for key in each.operand_ids]
        callees = [_find(computations, key, what) for key in each.called_ids]
        instruction = Instruction(
            each.name,
            each.opcode,
            _shape(each.shape),
            operands,
            attributes(each),
            _by_role(each.opcode, callees, operands),
            [_find(made, key, what) for key in each.after_ids],
            origin=_origin(each.metadata, frames),
        )
        if each.opcode == "constant":
            stored = getattr(each.literal, ELEMENTS.get(each.literal.shape.element, ""), None)
            if stored is not None:
                instruction.literal = literal_from_proto(stored, _shape(each.literal.shape))
        made[each.id] = instruction
    root = _find(made, proto.root_id, f"the root of {proto.name!r}")
    return Computation(proto.name, list(made.values()), root)


def _by_role(
    opcode: str, callees: list[Computation], operands: list[Instruction]
) -> dict[str, Computation]:
    if not callees:
        return {}
    roles = _ROLES.get(opcode, ["to_apply"])
    if opcode == "conditional" and operands:
        roles = branch_roles(len(callees), operands[0].shape)
    elif opcode == "custom-call" or len(roles) != len(callees):
        roles = [f"computation {index}" for index in range(len(callees))]
    pairs = list(zip(roles, callees, strict=True))
    return dict(reversed(pairs) if opcode == "while" else pairs)


def _shape(proto: Any) -> HloShape:
    element = ELEMENTS.get(proto.element, "unknown")
    members = tuple(map(_shape, proto.members))
    if element == "buffer" and members:
        return members[0]
    bounded = {axis for axis, is_dynamic in enumerate(proto.dynamic) if is_dynamic}
    dims = tuple(
        None if size < 0 else f"≤{size}" if axis in bounded else size
        for axis, size in enumerate(proto.dims)
    )
    return HloShape(element_name(element), dims, tuple(proto.layout.minor_to_major), members)


def _origin(metadata: Any, tables: Any) -> InstructionOrigin:
    frame = _row(tables.frames, metadata.frame)
    place = None if frame is None else _row(tables.places, frame.place)
    if place is None:
        return InstructionOrigin(metadata.op_type, metadata.op_name, metadata.file, metadata.line)
    file, function = _row(tables.files, place.file), _row(tables.functions, place.function)
    return InstructionOrigin(
        metadata.op_type, metadata.op_name, file or "", place.line, function or ""
    )


def _row(table: Sequence[_T], number: int) -> _T | None:
    return table[number - 1] if 0 < number <= len(table) else None
