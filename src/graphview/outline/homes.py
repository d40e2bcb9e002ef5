"""Decides which scope each operator is drawn in, mending what exporters leave behind."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from .flow import Flow
from .parting import part_acyclically
from .repeats import stem
from .tree import Scope

MAX_SCOPE_DEPTH = 64
_MOST_NEIGHBOURS = 8
_CROWD = 16
_NUMBERED_PREFIX = re.compile(r"(\D+\d+[a-z]?)[_-][A-Za-z]")


class Homes:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._scopes = [node.scope[:MAX_SCOPE_DEPTH] for node in flow.nodes]

    def pieces(self, members: list[int], depth: int) -> list[tuple[str | int, list[int]]]:
        """The child scopes by name, and the operators between them, in topological order."""
        scopes = self._scopes
        loose = {node for node in members if len(scopes[node]) <= depth}
        if len(loose) == len(members):
            return [(node, [node]) for node in members]
        self._gather_by_prefix([node for node in members if node not in loose], depth)
        unscoped = {node for node in loose if not self._flow.nodes[node].scope}
        if unscoped:
            self._adopt_islands(unscoped, set(members) - loose, depth)
            self._adopt_detours(unscoped, set(members) - loose, depth)
        self._lift(members, depth)
        names = {n: scopes[n][depth] if len(scopes[n]) > depth else n for n in members}
        return part_acyclically(self._flow, names)

    def _gather_by_prefix(self, scoped: list[int], depth: int) -> None:
        """Finds the blocks in a crowd of flat names: `block_1_expand`, `block_1_project`."""
        scopes = self._scopes
        names = {scopes[node][depth] for node in scoped}
        if len(names) < _CROWD or depth >= MAX_SCOPE_DEPTH:
            return
        prefixes = {name: match[1] for name in names if (match := _NUMBERED_PREFIX.match(name))}
        shared = {prefix for prefix, count in Counter(prefixes.values()).items() if count > 2}
        for node in scoped if len(shared) > 1 else ():
            if (prefix := prefixes.get(scopes[node][depth])) in shared:
                scopes[node] = (*scopes[node][:depth], prefix, *scopes[node][depth:])

    def _lift(self, members: list[int], depth: int) -> None:
        """Moves work that numbered siblings share out of the first of them, where it was traced."""
        flow, scopes = self._flow, self._scopes
        inside: defaultdict[str, list[int]] = defaultdict(list)
        for node in members:
            if len(scopes[node]) > depth:
                inside[scopes[node][depth]].append(node)
        families: defaultdict[str, list[str]] = defaultdict(list)
        for name in inside if len(inside) > 2 else ():
            families[stem(name)].append(name)
        for family in (names for names in families.values() if len(names) > 2):
            first = max(family, key=lambda name: len(inside[name]))
            own = set(inside[first])
            sibling = {node: name for name in family if name != first for node in inside[name]}
            shared = [
                node
                for node in own
                if len({sibling[reader] for reader in flow.after[node] if reader in sibling}) > 1
            ]
            lifted = set(shared)
            for node in shared:  # Grows into all that the shared work needs.
                needed = [s for s in flow.before[node] if s in own and s not in lifted]
                shared += needed
                lifted.update(needed)
            surplus = len(own) - min(len(inside[name]) for name in family)
            if len(lifted) <= surplus:
                for node in lifted:
                    scopes[node] = scopes[node][:depth]

    def _adopt_islands(self, unscoped: set[int], scoped: set[int], depth: int) -> None:
        """Moves unscoped operators into the one child scope that holds all their neighbours."""
        flow = self._flow
        for island in _islands(flow, unscoped):
            if any(flow.entering[node] or node in flow.returning for node in island):
                continue
            around = {n for node in island for n in (*flow.before[node], *flow.after[node])}
            around -= island
            if not around or not around <= scoped:
                continue
            homes = {self._scopes[node][: depth + 1] for node in around}
            if len(homes) == 1:
                home = homes.pop()
                for node in island:
                    self._scopes[node] = home

    def _adopt_detours(self, unscoped: set[int], scoped: set[int], depth: int) -> None:
        """Moves unscoped operators into a scope that they lead out of and straight back into."""
        order = sorted(unscoped)

        def nearest(order: list[int], sides: list[list[int]]) -> dict[int, set[Scope]]:
            found: dict[int, set[Scope]] = {}
            for node in order:
                homes = {self._scopes[n][: depth + 1] for n in sides[node] if n in scoped}
                # Scopes next door say more than those beyond other unscoped operators.
                beyond = (home for n in sides[node] for home in found.get(n, ()))
                found[node] = homes or set(sorted(beyond)[:_MOST_NEIGHBOURS])
            return found

        behind, ahead = nearest(order, self._flow.before), nearest(order[::-1], self._flow.after)
        for node in order:
            if len(homes := behind[node] & ahead[node]) == 1:
                self._scopes[node] = homes.pop()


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
