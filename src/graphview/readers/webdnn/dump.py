"""Reads what `dump_dot` writes: a box per operator, an octagon per variable, facts in labels."""

from __future__ import annotations

import re

from ...ir import Dim
from ..common.dot import DotEdge, DotError, DotGraph, DotNode
from .network import WebdnnNetwork, WebdnnOperator, WebdnnVariable, dimension, parameter

_LINE_BREAK = re.compile(r"\n|\\n")
_SETTING = re.compile(r"^(\w+)=", re.MULTILINE)


def read_dump(dump: DotGraph) -> WebdnnNetwork:
    operators: dict[str, WebdnnOperator] = {}
    variables: dict[str, WebdnnVariable] = {}
    for key, node in dump.nodes.items():
        if node.attrs.get("shape") == "box":
            operators[key] = _operator(node)
        elif node.attrs.get("shape") in ("octagon", "doubleoctagon"):
            variables[key] = _variable(node)
        else:
            raise DotError(node.line, f"{key} is declared as neither an operator nor a variable")
    produced = set()
    for edge in dump.edges:
        if edge.tail in variables and edge.head in operators:
            _connect(operators[edge.head].inputs, variables[edge.tail], edge, edge.head)
        elif edge.tail in operators and edge.head in variables:
            if edge.head in produced:
                raise DotError(edge.line, f"{variables[edge.head].name} is computed twice")
            produced.add(edge.head)
            _connect(operators[edge.tail].outputs, variables[edge.head], edge, edge.tail)
        else:
            raise DotError(edge.line, "an edge must join an operator and a variable")

    def styled(style: str) -> list[WebdnnVariable]:
        return [v for key, v in variables.items() if dump.nodes[key].attrs.get("style") == style]

    return WebdnnNetwork(styled("dashed"), styled("bold"), list(operators.values()))


def _connect(
    ports: dict[str, WebdnnVariable], variable: WebdnnVariable, edge: DotEdge, owner: str
) -> None:
    port = edge.attrs.get("label")
    if not port:
        raise DotError(edge.line, "an edge has no label to name its port")
    if port in ports:
        cause = f"{owner} has port {port} twice, as happens when two operators share a name"
        raise DotError(edge.line, cause)
    ports[port] = variable


def _operator(node: DotNode) -> WebdnnOperator:
    name, op, settings = _label(node, "a class")
    return WebdnnOperator(name, op, {key: parameter(text) for key, text in settings.items()})


def _variable(node: DotNode) -> WebdnnVariable:
    name, shape, settings = _label(node, "a shape")
    attrs: dict[str, object] = dict(settings)
    if "TextureShape" in settings:
        attrs["TextureShape"] = _shape(settings["TextureShape"], node)
    return WebdnnVariable(name, _shape(shape, node), attrs, node.attrs["shape"] == "doubleoctagon")


def _label(node: DotNode, second: str) -> tuple[str, str, dict[str, str]]:
    """Its first two lines, and the `key=value` settings after them, which may span lines."""
    lines = _LINE_BREAK.split(node.attrs.get("label", ""))
    if len(lines) < 2 or not lines[1].strip():
        raise DotError(node.line, f"the label of {node.id} needs a name and {second}")
    _, *pieces = (piece.strip() for piece in _SETTING.split("\n".join(lines[2:])))
    return lines[0].strip(), lines[1].strip(), dict(zip(pieces[::2], pieces[1::2], strict=True))


def _shape(text: str, node: DotNode) -> tuple[Dim, ...]:
    if text[:1] + text[-1:] not in ("()", "[]"):
        raise DotError(node.line, f"{text[:40]!r} in the label of {node.id} is not a shape")
    return tuple(dimension(size.strip()) for size in text[1:-1].split(",") if size.strip())
