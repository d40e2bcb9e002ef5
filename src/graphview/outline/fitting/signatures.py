"""Numbers structures, so that comparing two blocks is comparing two integers."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from ...ir import Graph

_LARGEST_SIZE = 10**12


class BodySignature(NamedTuple):
    token: int
    size: int
    """Its operators, counting every call."""


class Signatures:
    def __init__(self) -> None:
        self._tokens: dict[Hashable, int] = {}
        self._bodies: dict[Graph, BodySignature] = {}

    def token(self, structure: Hashable) -> int:
        return self._tokens.setdefault(structure, len(self._tokens))

    def of_body(self, body: Graph) -> BodySignature:
        """Goes by content, because exporters may write equal bodies once for each call."""
        if body not in self._bodies:
            self._bodies[body] = BodySignature(-1, 0)  # Ends the descent into a recursion.
            inner = [self.of_body(graph) for node in body.nodes for graph in node.bodies.values()]
            ops = sorted(node.op for node in body.nodes if not node.bodies)
            size = min(len(ops) + sum(size for _, size in inner), _LARGEST_SIZE)
            self._bodies[body] = BodySignature(self.token((*ops, *sorted(inner))), size)
        return self._bodies[body]
