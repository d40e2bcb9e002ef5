"""Decides which scope each block is drawn in, mending what exporters leave behind."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..blocks import Block, Scope
from ..dag import Dag
from ..fitting.repeats import stem
from .splitting import part_acyclically

MAX_SCOPE_DEPTH = 64
_MOST_NEIGHBOURS = 8
_CROWD = 16
_NUMBERED_PREFIX = re.compile(r"(\D+\d+[a-z]?)[_-][A-Za-z]")


def with_prefixes(scopes: Sequence[Scope]) -> list[Scope]:
    """Gives a crowd of flat names their blocks: `block_1_expand` moves into a scope `block_1`."""
    distinct = {scope[:MAX_SCOPE_DEPTH] for scope in scopes}
    children: defaultdict[Scope, set[str]] = defaultdict(set)
    for scope in distinct:
        for depth, name in enumerate(scope):
            children[scope[:depth]].add(name)
    added: dict[Scope, str] = {}
    for parent, names in children.items():
        matches = map(_NUMBERED_PREFIX.match, names if len(names) >= _CROWD else ())
        prefixes = {match.string: match[1] for match in matches if match}
        shared = {prefix for prefix, count in Counter(prefixes.values()).items() if count > 2}
        if len(shared) > 1:
            added |= {(*parent, name): own for name, own in prefixes.items() if own in shared}
    mended = {
        scope: tuple(
            step
            for depth, name in enumerate(scope)
            for step in filter(None, (added.get(scope[: depth + 1]), name))
        )
        if added
        else scope
        for scope in distinct
    }
    return [mended[scope[:MAX_SCOPE_DEPTH]] for scope in scopes]


class ScopeMender:
    """Moves blocks between scopes, one level at a time from the top."""

    def __init__(self, flow: Dag[Block]) -> None:
        self._flow = flow
        self._scopes = [block.scope for block in flow.items]

    def pieces(self, members: list[int], depth: int) -> list[tuple[str | int, list[int]]]:
        """The child scopes by name, and the operators between them, in topological order."""
        scopes = self._scopes
        loose = {node for node in members if len(scopes[node]) <= depth}
        if len(loose) == len(members):
            return [(node, [node]) for node in members]
        unscoped = {node for node in loose if not self._flow.items[node].scope}
        if unscoped:
            self._adopt_islands(unscoped, set(members) - loose, depth)
            self._adopt_detours(unscoped, set(members) - loose, depth)
        self._lift(members, depth)
        names = {n: scopes[n][depth] if len(scopes[n]) > depth else n for n in members}
        return part_acyclically(self._flow, names)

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
            if len(lifted) <= surplus and len(lifted) < len(own):
                for node in lifted:
                    scopes[node] = scopes[node][:depth]

    def _adopt_islands(self, unscoped: set[int], scoped: set[int], depth: int) -> None:
        """Moves unscoped operators into the one child scope that holds all their neighbours."""
        flow = self._flow
        for island in _islands(flow, unscoped):
            if any(
                min(flow.before[node], default=0) < 0 or flow.items[node].is_returned
                for node in island
            ):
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


def _islands(flow: Dag[Block], nodes: set[int]) -> Iterator[set[int]]:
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
