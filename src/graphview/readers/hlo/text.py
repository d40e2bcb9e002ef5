"""Parses HLO text, in the print styles of TensorFlow, JAX and XLA's dumps."""

from __future__ import annotations

import re
from typing import Any, TypeVar

from ..common.limits import check_operator_count
from .literals import literal_from_text
from .module import (
    Computation,
    Instruction,
    InstructionOrigin,
    Module,
    backend_config,
    branch_roles,
)
from .scanner import STRING, Scanner, decode, fields, unquote

_T = TypeVar("_T")

_HEADER, _ENTRY, _ROOT = (re.compile(rf"{word}\s") for word in ("HloModule", "ENTRY", "ROOT"))
_MODULE_NAME = re.compile(r"[^\s,]+")
_TABLE = re.compile(r"(FileNames|FunctionNames|FileLocations|StackFrames)(?=\s)(?!\s*[({])")
_NUMBER = re.compile(r"\d{1,18}")
_MEMBER = re.compile(r"#(\d{1,9})")
_LISTED_NAME = re.compile(r"[^\s,{}%]+")
_ROLES = {
    "condition": "condition",
    "body": "body",
    "true_computation": "true",
    "false_computation": "false",
    "select": "select",
    "scatter": "scatter",
    "calls": "calls",
    "to_apply": "to_apply",
}


def parse(text: str) -> Module:
    return _HloParser(text).module()


class _HloParser:
    def __init__(self, text: str) -> None:
        self._scan = Scanner(text)
        self._tables: dict[tuple[str, Any], Any] = {}
        self._computations: dict[str, Computation] = {}
        self._instructions: dict[str, Instruction] = {}
        self._count = 0

    def module(self) -> Module:
        scan = self._scan
        name, entry = "", None
        if scan.match(_HEADER) and (found := scan.match(_MODULE_NAME)):
            name = found[0]
        has_entry_layout = "entry_computation_layout" in scan.attributes()
        while table := scan.match(_TABLE):
            while row := scan.match(_NUMBER):
                string = scan.match(STRING)
                content = unquote(string[0]) if string else fields(scan.bracketed("{"))
                self._tables[table[1], int(row[0])] = content
        while not scan.at_end:
            is_entry = scan.match(_ENTRY)
            computation = self._computation()
            entry = computation if is_entry else entry
        computations = list(self._computations.values())
        # Hand-written text may leave the last computation unmarked. XLA's own never does.
        if not computations or (has_entry_layout and not entry):
            raise scan.expected("the ENTRY computation")
        entry = entry or computations[-1]
        return Module(name or entry.name, computations, entry)

    def _computation(self) -> Computation:
        scan = self._scan
        name = self._new_name(self._computations)
        if scan.sees("("):
            scan.bracketed("(")
            scan.expect("->")
            scan.shape()
        scan.expect("{")
        self._instructions = {}
        root = last = None
        while last is None or not scan.take("}"):
            is_root = scan.match(_ROOT)
            last = self._instruction()
            root = last if is_root else root
        scan.attributes()
        computation = Computation(name, list(self._instructions.values()), root or last)
        self._computations[name] = computation
        return computation

    def _instruction(self) -> Instruction:
        scan, start = self._scan, self._scan.position
        self._count += 1
        check_operator_count(self._count)
        name = self._new_name(self._instructions)
        scan.expect("=")
        shape = scan.shape()
        instruction = Instruction(name, scan.name(), shape)
        if instruction.opcode == "constant":
            try:
                instruction.literal = literal_from_text(scan.bracketed("("), shape)
            except (ValueError, OverflowError) as error:
                raise scan.error(f"has a constant that is no {shape}", start) from error
        elif instruction.opcode == "parameter":
            scan.expect("(")
            if not (number := scan.match(_NUMBER)):
                raise scan.expected("the parameter's number")
            instruction.attrs["parameter_number"] = int(number[0])
            scan.expect(")")
        else:
            scan.expect("(")
            while not scan.take(")"):
                if instruction.operands:
                    scan.expect(",")
                instruction.operands.append(self._operand())
        for key, value in scan.attributes().items():
            self._set(instruction, key, value, start)
        self._instructions[name] = instruction
        return instruction

    def _operand(self) -> Instruction:
        scan, start = self._scan, self._scan.position
        if scan.sees_shape:
            scan.shape()
        operand = self._find(self._instructions, scan.name(), start)
        # `%tuple#0` abbreviates a get-tuple-element that the proto holds.
        while member := scan.match(_MEMBER):
            name, index = operand.name + member[0], int(member[1])
            if index >= len(operand.shape.members):
                raise scan.error(f"reads {name}, which does not exist", start)
            shape = operand.shape.members[index]
            element = Instruction(name, "get-tuple-element", shape, [operand], {"index": index})
            operand = self._instructions.setdefault(name, element)
        return operand

    def _set(self, instruction: Instruction, key: str, value: str, start: int) -> None:
        def named(defined: dict[str, _T]) -> list[_T]:
            return [self._find(defined, name, start) for name in _LISTED_NAME.findall(value)]

        if key in instruction.attrs:
            raise self._scan.error(f"sets {key} a second time", start)
        if key == "metadata":
            instruction.origin = self._origin(fields(value))
        elif key == "control-predecessors":
            instruction.after = named(self._instructions)
        elif key in _ROLES:
            instruction.called[_ROLES[key]] = self._find(
                self._computations, value.lstrip("%"), start
            )
        elif key == "branch_computations" and instruction.operands:
            branches = named(self._computations)
            roles = branch_roles(len(branches), instruction.operands[0].shape)
            instruction.called.update(zip(roles, branches, strict=True))
        elif key == "backend_config":
            instruction.attrs[key] = backend_config(str(decode(value)))
        elif key == "called_computations":
            for index, callee in enumerate(named(self._computations)):
                instruction.called[f"computation {index}"] = callee
        else:
            instruction.attrs[key] = (fields if key == "frontend_attributes" else decode)(value)

    def _origin(self, metadata: dict[str, Any]) -> InstructionOrigin:
        def follow(row: object, key: str, table: str) -> Any:
            return self._tables.get((table, row.get(key))) if isinstance(row, dict) else None

        frame = follow(metadata, "stack_frame_id", "StackFrames")
        place = follow(frame, "file_location_id", "FileLocations")
        line = place.get("line") if isinstance(place, dict) else metadata.get("source_line")
        return InstructionOrigin(
            str(metadata.get("op_type", "")),
            str(metadata.get("op_name", "")),
            str(follow(place, "file_name_id", "FileNames") or metadata.get("source_file", "")),
            line if isinstance(line, int) else 0,
            str(follow(place, "function_name_id", "FunctionNames") or ""),
        )

    def _new_name(self, defined: dict[str, _T]) -> str:
        start, name = self._scan.position, self._scan.name()
        if name in defined:
            raise self._scan.error(f"defines {name!r} a second time", start)
        return name

    def _find(self, defined: dict[str, _T], name: str, start: int) -> _T:
        if name not in defined:
            raise self._scan.error(f"uses {name[:80]!r}, which is not defined above it", start)
        return defined[name]
