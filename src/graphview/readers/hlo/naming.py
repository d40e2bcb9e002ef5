"""Titles, scopes and source lines, from what instructions do and where they came from."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import get_args

from ...ir import Category
from .catalogue import applied_operator, spec_of
from .module import Computation, Instruction, InstructionOrigin

_TITLE_OPERATORS = 3
_GROUPED_EXPANSION = 4
"""A TensorFlow operation that becomes this many instructions is a group of its own."""
_RANKS = {category: rank for rank, category in enumerate(get_args(Category))}
_ARITHMETIC = {"add", "subtract", "multiply", "divide", "negate", "compare"}
# The arithmetic beside these mostly computes their indices.
_INDEXING = {"gather", "scatter", "dynamic-update-slice"}
_MOVES = {"bitcast", "broadcast", "reshape", "copy", "convert", "tuple", "get-tuple-element"}
_TENSORFLOW_BOUNDARY = {"XLA_Args", "XLA_Retvals"}


def title_of(instruction: Instruction) -> str | None:
    opcode, called = instruction.opcode, instruction.called
    if opcode == "fusion" and "calls" in called:
        return _summary(called["calls"])
    if opcode == "call" and "to_apply" in called:
        return re.sub(r"(?<=.)(\.\d+|\.clone)+$", "", called["to_apply"].name)
    if opcode == "custom-call":
        return str(instruction.attrs.get("custom_call_target", "")) or None
    if opcode == "get-tuple-element":
        return f"element {instruction.attrs.get('index', '?')}"
    if opcode == "compare" and "direction" in instruction.attrs:
        return f"compare {instruction.attrs['direction']}"
    if opcode != "sort" and (operator := applied_operator(instruction)):
        return f"{opcode} {operator}"
    return None


def function_name(module_name: str) -> str:
    """TensorFlow wraps the function's name in a prefix and counters that change with each trace."""
    return re.sub(r"^a_inference_(.+)_\d+_\w*\.\d+$", r"\1", module_name)


def argument_name(parameter: Instruction) -> str | None:
    """JAX records what the function calls each argument of the entry computation."""
    name = parameter.origin.op_name
    return name.replace("\\'", "'") if name and name not in _TENSORFLOW_BOUNDARY else None


def _summary(fused: Computation) -> str | None:
    """The most telling operators, in the order in which they run."""
    steps = {
        each.opcode: each
        for each in fused.instructions
        if each.opcode not in ("parameter", "constant")
    }
    work = [op for op in steps if op not in _MOVES] or list(steps)
    ranked = sorted(
        work,
        key=lambda op: (
            op not in _INDEXING,
            _RANKS[spec_of(steps[op]).category],
            op in _ARITHMETIC,
        ),
    )
    shown = [op for op in work if op in ranked[:_TITLE_OPERATORS]]
    return " + ".join(shown + ["…"] * (len(shown) < len(work))) or None


def scopes_of(computation: Computation) -> dict[Instruction, tuple[str, ...]]:
    """From `op_name`, less the path that the whole computation shares."""
    named = [
        each
        for each in computation.instructions
        if each.opcode not in ("parameter", "constant")
        and each.origin.op_name
        and each.origin.op_name not in _TENSORFLOW_BOUNDARY
    ]
    # Only TensorFlow gives an op_type, and only its names are unique to one operation.
    sizes = Counter(each.origin.op_name for each in named if each.origin.op_type)
    scopes = {}
    for each in named:
        path = _split(each.origin.op_name)
        scope = path if sizes[each.origin.op_name] >= _GROUPED_EXPANSION else path[:-1]
        if each.opcode == "fusion" and "calls" in each.called:
            scope = _around_fused(each.called["calls"], scope)
        if scope:
            scopes[each] = scope
    is_all_scoped = len(scopes) == len(named)
    _place_moves(computation, scopes)
    shared = 0
    for names in zip(*scopes.values(), strict=False):
        if len(set(names)) > 1:
            break
        shared += 1
    # A scope that holds only part of the named instructions is a real one, unless it is JAX's own.
    if not is_all_scoped:
        return {each: scope[scope[0].startswith("jit(") :] for each, scope in scopes.items()}
    return {each: scope[shared:] for each, scope in scopes.items()}


def _around_fused(fused: Computation, scope: tuple[str, ...]) -> tuple[str, ...]:
    """A fusion has the name of its last instruction, though the others may be other layers'."""
    work = (
        each for each in fused.instructions if each.opcode not in _MOVES | {"parameter", "constant"}
    )
    for name in {each.origin.op_name for each in work} - {"", *_TENSORFLOW_BOUNDARY}:
        path = _split(name)
        while path[: len(scope)] != scope:
            scope = scope[:-1]
    return scope


def _place_moves(computation: Computation, scopes: dict[Instruction, tuple[str, ...]]) -> None:
    """A bitcast or reshape that XLA added joins the scope that holds all of its readers."""
    read_in: defaultdict[Instruction, set[tuple[str, ...]]] = defaultdict(set)
    for each in reversed(computation.instructions):
        is_added = each.origin.op_name in ("", *_TENSORFLOW_BOUNDARY)
        if is_added and each.opcode in _MOVES and len(read_in[each]) == 1 and all(read_in[each]):
            (scopes[each],) = read_in[each]
        for operand in each.operands:
            read_in[operand].add(scopes.get(each, ()))


def _split(op_name: str) -> tuple[str, ...]:
    """Splits the first of any `;`-joined names at each slash that is outside brackets."""
    names, depth = [""], 0
    for token in re.findall(r"[^/;()\[\]]+|.", op_name):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == ";" and not depth:
            break
        if token == "/" and not depth:
            names.append("")
        else:
            names[-1] += token
    return tuple(filter(None, names))


def describe(origin: InstructionOrigin) -> dict[str, str]:
    """The inspector's rows."""
    place = f"{origin.file}:{origin.line}" if origin.file and origin.line else origin.file
    rows = {
        "source operator": origin.op_type,
        "source name": origin.op_name,
        "source": f"{place} in {origin.function}" if place and origin.function else place,
    }
    return {key: text for key, text in rows.items() if text}
