"""Parses Graphviz's DOT language, in which some compilers dump their graphs.

Graphviz's own parser keeps global state, prints its errors, and remembers no lines.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

from ...ir import ModelError
from .limits import MAX_NESTING, MAX_OPERATORS, too_deep

# An edge between two subgraphs multiplies. Real dumps have about two edges for each operator.
_MAX_EDGES = 4 * MAX_OPERATORS
_KEYWORDS = frozenset(("strict", "graph", "digraph", "subgraph", "node", "edge"))
_START = re.compile(
    rb"(\xef\xbb\xbf)?(\s|(//|#)[^\n]*\n|/\*.*?\*/)*+(strict\s+)?digraph\b", re.DOTALL | re.I
)
_TOKEN = re.compile(
    r"""(?P<blank>\s+|//.*|\#.*|/\*(?s:.*?)\*/)
    |(?P<mark>->|--|[{}\[\];,=:+])
    |(?P<word>[^\W\d]\w*|-?(?:\.\d+|\d+(?:\.\d*)?))
    |(?P<quoted>"(?:[^"\\]|\\(?s:.))*+")
    |(?P<html><)""",
    re.VERBOSE,
)
_ANGLE = re.compile("[<>]")
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_UNESCAPED = {'\\"': '"', "\\\n": ""}  # The other escapes are for whoever reads a label.


class DotError(ModelError):
    """A fault at a known line. Readers pass its text to `Source.damaged`."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line


class Html(str):
    """A value that was written as `<...>`, without those outer brackets."""


@dataclass(slots=True, eq=False)
class DotNode:
    id: str
    attrs: dict[str, str]
    line: int
    """Where it is declared, or else where an edge first names it."""
    is_declared: bool = False


@dataclass(frozen=True, slots=True)
class DotEdge:
    tail: str
    tail_port: str | None
    head: str
    head_port: str | None
    attrs: dict[str, str]
    line: int


@dataclass(slots=True, eq=False)
class DotGraph:
    """`nodes` and `edges` are in the order of the text, and include those of the subgraphs."""

    name: str
    line: int
    attrs: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, DotNode] = field(default_factory=dict)
    edges: list[DotEdge] = field(default_factory=list)
    subgraphs: list[DotGraph] = field(default_factory=list)


def is_dot(head: bytes) -> bool:
    """Whether a file starts like a directed graph."""
    return bool(_START.match(head))


def parse_dot(text: str) -> DotGraph:
    """Reads one graph. Raises `DotError` for a syntax error."""
    return _DotParser(text.replace("\r\n", "\n")).file()


class _Token(NamedTuple):
    kind: str
    """A mark or keyword itself, or else `id` or `end`."""
    text: str
    line: int


def _tokens(text: str) -> Iterator[_Token]:
    at, line = 0, 1
    while at < len(text):
        match = _TOKEN.match(text, at)
        if match is None:
            unclosed = text[at] == '"'
            raise DotError(line, "a string never ends" if unclosed else f"unexpected {text[at]!r}")
        found, end = match[0], match.end()
        if match.lastgroup == "html":
            end = _end_of_html(text, at, line)
            yield _Token("id", Html(text[at + 1 : end - 1]), line)
        elif match.lastgroup == "quoted":
            yield _Token("id", _ESCAPE.sub(lambda m: _UNESCAPED.get(m[0], m[0]), found[1:-1]), line)
        elif match.lastgroup == "mark" or found.lower() in _KEYWORDS:
            yield _Token(found.lower(), found, line)
        elif match.lastgroup == "word":
            yield _Token("id", found, line)
        line += text.count("\n", at, end)
        at = end
    yield _Token("end", "", line)


def _end_of_html(text: str, start: int, line: int) -> int:
    depth = 0
    for bracket in _ANGLE.finditer(text, start):
        depth += 1 if bracket[0] == "<" else -1
        if depth == 0:
            return bracket.end()
    raise DotError(line, "an HTML label never ends")


_Defaults = dict[str, dict[str, str]]
_End = tuple[str, str | None]
"""A node's id and a port."""


class _DotParser:
    def __init__(self, text: str) -> None:
        self._rest = _tokens(text)
        self._next = next(self._rest)
        self._open: list[DotGraph] = []
        self._nodes: dict[str, DotNode] = {}

    def file(self) -> DotGraph:
        self._accept("strict")
        if not self._accept("graph"):
            self._expect("digraph", "'digraph'")
        graph = self._graph({"node": {}, "edge": {}})
        self._expect("end", "the end of the file")
        return graph

    def _accept(self, *kinds: str) -> bool:
        if self._next.kind not in kinds:
            return False
        self._next = next(self._rest, self._next)
        return True

    def _expect(self, kind: str, wanted: str) -> str:
        token = self._next
        if not self._accept(kind):
            found = "the end of the file" if token.kind == "end" else repr(token.text[:40])
            raise DotError(token.line, f"expected {wanted}, but found {found}")
        return token.text

    def _id(self, wanted: str) -> str:
        pieces = [self._expect("id", wanted)]
        while self._accept("+"):
            pieces.append(self._expect("id", "a string"))
        return pieces[0] if len(pieces) == 1 else "".join(pieces)

    def _graph(self, inherited: _Defaults) -> DotGraph:
        if len(self._open) > MAX_NESTING:
            raise too_deep("subgraphs", MAX_NESTING)
        line = self._next.line
        graph = DotGraph(self._id("a name") if self._next.kind == "id" else "", line)
        defaults = {kind: dict(attrs) for kind, attrs in inherited.items()}
        self._open.append(graph)
        self._expect("{", "'{'")
        while not self._accept("}"):
            self._statement(graph, defaults)
            self._accept(";")
        return self._open.pop()

    def _statement(self, graph: DotGraph, defaults: _Defaults) -> None:
        kind, _, line = self._next
        if self._accept("graph", "node", "edge"):
            defaults.get(kind, graph.attrs).update(self._attributes())
            return
        name = None if kind in ("subgraph", "{") else self._id("a statement or '}'")
        if name is not None and self._accept("="):
            graph.attrs[name] = self._id("a value")
            return
        chain = [self._ends(name, line, defaults)]
        while self._accept("->", "--"):
            is_group = self._next.kind in ("subgraph", "{")
            chain.append(self._ends(None if is_group else self._id("a node"), line, defaults))
        attrs = self._attributes()
        if len(chain) > 1:
            self._connect(chain, defaults["edge"] | attrs, line)
        elif name is not None:
            node = self._nodes[name]
            node.attrs.update(attrs)
            if not node.is_declared:
                node.line, node.is_declared = line, True

    def _ends(self, name: str | None, line: int, defaults: _Defaults) -> list[_End]:
        """The node of that name with the port that follows, or else the nodes of a subgraph."""
        if name is None:
            self._accept("subgraph")
            subgraph = self._graph(defaults)
            self._open[-1].subgraphs.append(subgraph)
            return [(member, None) for member in subgraph.nodes]
        if name not in self._nodes:
            self._nodes[name] = DotNode(name, dict(defaults["node"]), line)
        for graph in self._open:
            graph.nodes[name] = self._nodes[name]
        port = self._id("a port") if self._accept(":") else None
        if self._accept(":"):
            self._id("a compass point")
        return [(name, port)]

    def _connect(self, chain: list[list[_End]], attrs: dict[str, str], line: int) -> None:
        for tails, heads in pairwise(chain):
            if len(self._open[0].edges) + len(tails) * len(heads) > _MAX_EDGES:
                raise DotError(line, f"it has more than the limit of {_MAX_EDGES:,} edges")
            edges = [DotEdge(*tail, *head, attrs, line) for tail, head in product(tails, heads)]
            for graph in self._open:
                graph.edges += edges

    def _attributes(self) -> dict[str, str]:
        attrs = {}
        while self._accept("["):
            while not self._accept("]"):
                name = self._id("an attribute or ']'")
                self._expect("=", "'='")
                attrs[name] = self._id("a value")
                self._accept(",", ";")
        return attrs
