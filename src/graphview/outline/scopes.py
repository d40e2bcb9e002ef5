"""Groups operators by the scopes that their author gave them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from .flow import Flow
from .parting import part_acyclically
from .tree import Group, Leaf, Part, part_key

Scope = tuple[str, ...]
MAX_SCOPE_DEPTH = 64


def group_by_scope(flow: Flow, leaves: Sequence[Leaf]) -> list[Part]:
    """The top level. `leaves` has one entry for each of the flow's nodes."""
    parts = _Grouping(flow, leaves).level(list(range(len(leaves))), ())
    while len(parts) == 1 and isinstance(parts[0], Group):
        parts = parts[0].children
    return parts


class _Grouping:
    def __init__(self, flow: Flow, leaves: Sequence[Leaf]) -> None:
        self._flow = flow
        self._leaves = leaves
        self._scopes = [node.scope[:MAX_SCOPE_DEPTH] for node in flow.nodes]
        self._parts_so_far: Counter[Scope] = Counter()

    def level(self, members: list[int], scope: Scope) -> list[Part]:
        depth = len(scope)
        loose = {node for node in members if len(self._scopes[node]) <= depth}
        if len(loose) == len(members):
            return [self._leaves[node] for node in members]
        self._adopt(loose, set(members), depth)
        names: dict[int, str | int] = {
            node: self._scopes[node][depth] if len(self._scopes[node]) > depth else node
            for node in members
        }
        pieces = part_acyclically(self._flow, names)
        totals = Counter(name for name, _ in pieces)
        seen: Counter[str] = Counter()
        parts: list[Part] = []
        for name, nodes in pieces:
            if isinstance(name, int):
                parts.append(self._leaves[name])
                continue
            seen[name] += 1
            suffix = f" ({seen[name]}/{totals[name]})" if totals[name] > 1 else ""
            parts.append(self._group(nodes, (*scope, name), suffix))
        return parts

    def _group(self, members: list[int], scope: Scope, suffix: str) -> Part:
        """A scope with a single child merges with it."""
        children = self.level(members, scope)
        name = scope[-1]
        if len(children) == 1:
            (only,) = children
            if isinstance(only, Group):
                only.label = f"{name}.{only.label}{suffix}"
            else:
                only.caption = f"{name}.{only.caption}" if only.caption else name
            return only
        self._parts_so_far[scope] += 1
        ordinal = self._parts_so_far[scope]
        path = "/".join(piece.replace("/", "//") for piece in scope)
        key = part_key("g" if ordinal == 1 else f"g{ordinal}", path)
        return Group(key, name + suffix, children, scope)

    def _adopt(self, loose: set[int], members: set[int], depth: int) -> None:
        """Moves unscoped operators into the one child scope that holds all their neighbours."""
        flow = self._flow
        for island in _islands(flow, {node for node in loose if not flow.nodes[node].scope}):
            if any(flow.entering[node] or node in flow.returning for node in island):
                continue
            around = {n for node in island for n in (*flow.before[node], *flow.after[node])}
            around -= island
            if not around or not around <= members or around & loose:
                continue
            homes = {self._scopes[node][: depth + 1] for node in around}
            if len(homes) == 1:
                home = homes.pop()
                for node in island:
                    self._scopes[node] = home


def _islands(flow: Flow, nodes: set[int]) -> Iterator[set[int]]:
    """The connected components of `nodes`."""
    seen: set[int] = set()
    for first in sorted(nodes):
        if first in seen:
            continue
        island, pending = {first}, [first]
        while pending:
            node = pending.pop()
            for other in (*flow.before[node], *flow.after[node]):
                if other in nodes and other not in island:
                    island.add(other)
                    pending.append(other)
        seen |= island
        yield island
