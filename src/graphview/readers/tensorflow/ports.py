"""Operators' inputs and outputs, which a graph leaves to their definitions.

ports.txt lists TensorFlow's own operators (Apache-2.0), one `describe(op_def)` to a line.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ...ir import ModelError
from .entry import Proto
from .internals import registered_definition
from .tensors import dtype_name

MAX_PORTS = 100_000
_PORT = re.compile(r"([^:=*@]*)(?::(\w+))?(?:=(\d+))?(?:\*(\w+))?(?:@(\w+))?")


class Port(NamedTuple):
    name: str
    dtype: str | None


def describe(op_def: Proto) -> str:
    """`Op inputs > outputs`, where a port is `name:type_attr=type*number_attr@list_attr`."""
    defaults = {attr.name: attr.default_value.type for attr in op_def.attr}

    def port(arg: Proto, is_output: bool) -> str:
        marks = {"*": arg.number_attr, "@": arg.type_list_attr}
        if is_output:
            marks = {":": arg.type_attr, "=": arg.type or defaults.get(arg.type_attr), **marks}
        return str(arg.name) + "".join(f"{mark}{text}" for mark, text in marks.items() if text)

    inputs = (port(arg, False) for arg in op_def.input_arg)
    return " ".join([op_def.name, *inputs, ">", *(port(arg, True) for arg in op_def.output_arg)])


@cache
def known_operators() -> dict[str, str]:
    lines = files(__package__).joinpath("ports.txt").read_text("utf-8").splitlines()
    return {line.partition(" ")[0]: line for line in lines}


def check_port_count(node: Proto, count: int) -> int:
    if count > MAX_PORTS:
        raise ModelError(
            f"The node {node.name!r} has more than the limit of {MAX_PORTS:,} inputs or outputs. "
            "Export the model again."
        )
    return count


class Definitions:
    """From the file, else the table, else TensorFlow if it is imported already."""

    def __init__(self, op_defs: Iterable[Proto]) -> None:
        self._lines = {op_def.name: describe(op_def) for op_def in op_defs}
        self._parsed: dict[str, list[list[tuple[str, ...]]] | None] = {}

    def ports(self, node: Proto) -> tuple[list[Port], list[Port]] | None:
        """A node's inputs and outputs, with lists spelled out. None for an unknown operator."""
        if node.op not in self._parsed:
            self._parsed[node.op] = self._parse(node.op)
        sides = self._parsed[node.op]
        return (_expand(node, sides[0]), _expand(node, sides[1])) if sides else None

    def _parse(self, op: str) -> list[list[tuple[str, ...]]] | None:
        line = self._lines.get(op) or known_operators().get(op)
        if not line and (op_def := registered_definition(op)):
            line = describe(op_def)
        if not line:
            return None
        inputs, _, outputs = line.partition(" ")[2].partition(">")
        return [
            [match.groups("") for word in side.split() if (match := _PORT.match(word))]
            for side in (inputs, outputs)
        ]


def _expand(node: Proto, arguments: list[tuple[str, ...]]) -> list[Port]:
    ports: list[Port] = []
    attrs = node.attr
    for name, type_attr, default, count_attr, list_attr in arguments:
        if list_attr:
            listed = attrs[list_attr].list.type if list_attr in attrs else ()
            ports += [Port(name, dtype_name(number)) for number in listed]
            continue
        number = attrs[type_attr].type if type_attr and type_attr in attrs else int(default or 0)
        count = attrs[count_attr].i if count_attr and count_attr in attrs else 1
        ports += [Port(name, dtype_name(number))] * check_port_count(node, count)
    return ports
