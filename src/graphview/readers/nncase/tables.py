"""Parses the IL's DOT form, where each expression is an HTML table with a cell per operand."""

from __future__ import annotations

import html
import re
from graphlib import CycleError, TopologicalSorter

from ...ir import UNKNOWN
from ..common.dot import DotEdge, DotGraph, DotNode, Html, parse_dot
from ..common.limits import check_operator_count
from .literals import parse_constant, parse_properties, parse_type
from .program import Constant, DumpError, Function, Operand, Statement, Variable
from .specs import argument_names

_CELL = re.compile(r"<td([^<>]*)>([^<>]*)</td>")
_PORT = re.compile(r'port="(\w+)"')
_OPERATOR = re.compile(r"(\w+)\((.*)\)")
_CONSTANT_TYPE = re.compile(r"([fiu]\d+|bf16|bool|[A-Z]\w*Param\w*)(\[.*\])?")
_VARIABLE_INDEX = re.compile(r"(?<=.)_\d+$")


def parse_tables(text: str, name: str) -> Function:
    graph = parse_dot(text)
    check_operator_count(len(graph.nodes))
    incoming: dict[str, list[DotEdge]] = {key: [] for key in graph.nodes}
    for edge in graph.edges:
        incoming[edge.head].append(edge)
    function = Function(name, "fn")
    read: dict[str, Variable | Statement] = {}
    for node in _in_order(graph, incoming):
        if "label" not in node.attrs:
            raise DumpError(node.line, f"the node {node.id} has no label")
        wired: dict[str | None, Operand] = {
            edge.head_port: read[edge.tail] for edge in incoming[node.id]
        }
        if isinstance(node.attrs["label"], Html):
            statement = read[node.id] = _statement(node, wired)
            function.statements.append(statement)
        else:
            variable = read[node.id] = Variable(_VARIABLE_INDEX.sub("", node.attrs["label"]))
            function.parameters.append(variable)
        if wired:
            raise DumpError(node.line, f"an edge enters {node.id} at a port that it lacks")
    return function


def _in_order(graph: DotGraph, incoming: dict[str, list[DotEdge]]) -> list[DotNode]:
    """Each node after what it reads, which puts the result last."""
    sorter = TopologicalSorter[str](dict.fromkeys(graph.nodes, ()))
    for key, edges in incoming.items():
        sorter.add(key, *(edge.tail for edge in edges))
    try:
        return [graph.nodes[key] for key in sorter.static_order()]
    except CycleError as error:
        node = graph.nodes[error.args[1][0]]
        raise DumpError(node.line, f"the node {node.id} depends on itself") from None


def _statement(node: DotNode, wired: dict[str | None, Operand]) -> Statement:
    """Takes the edges that it uses out of `wired`."""
    first_row, _, second_row = node.attrs["label"].partition("</tr>")
    words, cells = [], {}
    for attributes, text in _CELL.findall(first_row):
        if port := _PORT.search(attributes):
            cells[port[1]] = html.unescape(text)
        else:
            words.append(html.unescape(text))
    declared = _CELL.search(second_row)
    statement = Statement(
        "%" + node.id.strip('"'),
        "tuple",
        [wired.pop(port) if port in wired else _inline(text) for port, text in cells.items()],
        parse_type(html.unescape(declared[2])) if declared else UNKNOWN,
        node.line,
    )
    match words:
        case ["Tuple"]:
            pass
        case ["Marker"]:
            statement.op = "marker"
        case ["Call", target] if target:
            if operator := _OPERATOR.fullmatch(target):
                statement.op = operator[1]
                statement.properties = parse_properties(operator[1], operator[2])
            else:
                statement.op, statement.callee = target, Function(target, "")
            statement.ports = _ports(statement, list(cells.values()))
        case _:
            raise DumpError(node.line, "expected the table of a Call, a Tuple or a Marker")
    return statement


def _inline(text: str) -> Constant | None:
    return Constant(parse_type(text)) if _CONSTANT_TYPE.fullmatch(text) else parse_constant(text)


def _ports(call: Statement, cells: list[str]) -> tuple[str, ...]:
    """A constant's cell has its type for a name, and an absent argument has no cell."""
    known = argument_names(call.op)
    if len(known) != len(cells):
        known = tuple(map(str, range(len(cells))))
    return tuple(
        name if isinstance(operand, Constant) else cell
        for name, cell, operand in zip(known, cells, call.operands, strict=True)
    )
