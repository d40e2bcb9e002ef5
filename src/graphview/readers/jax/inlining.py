"""Copies a computation with its calls inlined, as most of `jax.numpy` is a jitted function."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..common.limits import check_operator_count
from ..hlo.module import Computation, HloShape, Instruction, InstructionOrigin
from .scopes import Mark, marks_in

_FUNCTION_NAME = re.compile(r"_?(.*?)(_\d+)?(\.\w+)*")


@dataclass
class FlatBody:
    """A computation whose instructions may be rewritten."""

    parameters: list[Instruction]
    instructions: list[Instruction] = field(default_factory=list)
    results: list[Instruction] = field(default_factory=list)
    marks: dict[Instruction, tuple[Mark, ...]] = field(default_factory=dict)
    """The calls of modules that each instruction was made in."""
    loops: set[Instruction] = field(default_factory=set)
    """The loops whose operands are the members of their state, and not the tuple of those."""

    def drop_unread(self) -> None:
        needed = set(self.results)
        for each in reversed(self.instructions):
            if each in needed:
                needed.update(each.operands)
        self.instructions = [each for each in self.instructions if each in needed]


def flattened(computation: Computation) -> FlatBody:
    """Its `results` hold the root alone."""
    found = [each for each in computation.instructions if each.opcode == "parameter"]
    body = FlatBody(sorted(found, key=lambda each: each.attrs["parameter_number"]))
    body.results.append(_copy(computation, body.parameters, body, (), None))
    return body


def flattened_step(computation: Computation, state: HloShape) -> FlatBody:
    """For one of `FlatBody.loops`: its body or condition, with a parameter for each member."""
    body = FlatBody([Instruction("", "parameter", member) for member in state.members])
    whole = Instruction("", "tuple", state, list(body.parameters))
    body.instructions.append(whole)
    body.marks[whole] = ()
    root = _copy(computation, [whole], body, (), None)
    body.results += root.operands if root.opcode == "tuple" else [root]
    return body


def _can_spread(loop: Instruction, around: Computation) -> bool:
    """Whether its state is packed and unpacked only to pass through it."""
    readers = (each for each in around.instructions if loop in each.operands)
    is_unpacked = all(each.opcode == "get-tuple-element" for each in readers)
    is_packed = loop.operands[0].opcode == loop.called["body"].root.opcode == "tuple"
    return is_packed and is_unpacked and loop is not around.root


def _copy(
    computation: Computation,
    arguments: list[Instruction],
    body: FlatBody,
    outer: tuple[Mark, ...],
    called_at: InstructionOrigin | None,
) -> Instruction:
    """Adds a computation's instructions to the body, and returns its root."""
    check_operator_count(len(body.instructions))
    copies: dict[Instruction, Instruction] = {}
    for each in computation.instructions:
        operands = [copies[operand] for operand in each.operands]
        own = marks_in(each.origin.op_name)
        marks = tuple(dict.fromkeys((*outer, *own)))
        # A function that several layers share records only the line of its first call.
        origin = each.origin if own or called_at is None else called_at
        callee = _Callee(each.called["to_apply"]) if each.opcode == "call" else None
        if each.opcode == "parameter":
            copies[each] = arguments[each.attrs["parameter_number"]]
        elif each.opcode == "get-tuple-element" and operands[0].opcode == "tuple":
            copies[each] = operands[0].operands[each.attrs["index"]]
        elif callee and not callee.is_one_operator:
            copies[each] = _copy(callee.computation, operands, body, marks, origin)
        else:
            copy = copies[each] = replace(each, operands=operands, after=[], origin=origin)
            if callee:
                callee.summarise(copy)
            elif each.opcode == "while" and _can_spread(each, computation):
                copy.operands = list(operands[0].operands)
                body.loops.add(copy)
            body.instructions.append(copy)
            body.marks[copy] = marks
    return copies[computation.root]


class _Callee:
    """A function. A few of JAX's own are drawn as one operator, as their insides only guard it."""

    def __init__(self, computation: Computation) -> None:
        self.computation = computation
        self._name = _name_of(computation)

    @cached_property
    def _reached(self) -> list[Computation]:
        found = [self.computation]
        for each in found:
            callees = (c for step in each.instructions for c in step.called.values())
            found += [callee for callee in dict.fromkeys(callees) if callee not in found]
        return found

    @cached_property
    def _steps(self) -> list[Instruction]:
        return [step for each in self._reached for step in each.instructions]

    def _all(self, opcode: str) -> list[Instruction]:
        return [step for step in self._steps if step.opcode == opcode]

    @cached_property
    def _is_random(self) -> bool:
        """Whether it draws numbers or splits a key, and reads no tensor of the model."""
        draws = any("threefry" in each.name for each in self._reached)
        given = (s for s in self.computation.instructions if s.opcode == "parameter")
        is_pure = not any(step.shape.dims and "float" in step.shape.element for step in given)
        return (draws or bool(self._all("rng-bit-generator"))) and is_pure

    @property
    def is_one_operator(self) -> bool:
        if any(marks_in(step.origin.op_name) for step in self.computation.instructions):
            return False
        if self._name == "take":
            return len(self._all("gather")) == 1 and not self._all("dot")
        if self._name == "var":
            return len(self._all("reduce")) == 2 and not self._all("dot")
        return self._is_random

    def summarise(self, call: Instruction) -> None:
        """Makes a call of it that one operator."""
        call.called, call.attrs = {}, {}
        if self._name == "take":
            call.opcode, call.attrs = (
                "take",
                {"axis": self._all("gather")[0].attrs["start_index_map"]},
            )
        elif self._name == "var":
            call.opcode, call.operands = "var", call.operands[:1]
            call.attrs = {"dimensions": self._all("reduce")[0].attrs["dimensions"]}
        else:
            call.opcode, call.attrs = "random", {"function": self._name}


def _name_of(computation: Computation) -> str:
    """`take` for `_take_12.34`."""
    found = _FUNCTION_NAME.fullmatch(computation.name)
    return found[1] if found else computation.name
