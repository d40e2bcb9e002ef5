"""Turns what a user names into boxes."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

from ..ir import Graph, Node, Value
from ..outline import Group, Part, walk
from .boxes import Box
from .places import Place
from .scene import Scene

Target: TypeAlias = "Box | Node | Value | str | Iterable[Target]"
_NEAR_MATCHES = 5
_FUZZY_CANDIDATES = 3000


class Targets:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def places(self, target: Target) -> list[Place]:
        found: list[Place] = []
        for item in self.resolve(target):
            found += self.scene.places_of(item) if isinstance(item, Node) else [item]
        return list(dict.fromkeys(found))

    def resolve(self, target: Target) -> list[Place | Node]:
        """A node stays a node, which means every call of it."""
        if isinstance(target, str):
            return self._named(target)
        if isinstance(target, Box):
            if place := self.scene.find(target.id):
                return [place]
            raise KeyError(f"The box {target.label!r} is not in this view. Use view.boxes().")
        if isinstance(target, Node):
            changes = self.scene.model.changes
            target = changes.stand_ins.get(target, target) if changes else target
            # The node of an earlier version stands for its successor.
            if target.id in self._by_id:
                return [self._by_id[target.id]]
            raise KeyError(f"{target!r} is not drawn in this view. Use view.model.find().")
        if isinstance(target, Value):
            return self._of_value(target)
        if not isinstance(target, Iterable) or isinstance(target, bytes):
            raise TypeError(f"A target is a Box, a Node, a name or a list of them, not {target!r}.")
        return [found for item in target for found in self.resolve(item)]

    def _named(self, text: str) -> list[Place | Node]:
        if place := self.scene.find(text):
            return [place]
        if text in self._by_name:
            return list(self._by_name[text])
        if scopes := self._scopes.get(_dotted(text)):
            return [
                call.place(part)
                for graph, scope in scopes
                for call in self.scene.calls_of(graph)
                for part in _within(call.outline.root, scope)
            ]
        if text in self._by_id:
            return [self._by_id[text]]
        for graph in self.scene.model.graphs:
            if text in graph.values:
                return self._of_value(graph.values[text])
        raise KeyError(self.unknown(text))

    def _of_value(self, value: Value) -> list[Place | Node]:
        """The box of an input or output, else the producer, else the readers of a weight."""
        main = self.scene.main
        own = [leaf for leaf in main.outline.root.leaves if leaf.value is value]
        if own:
            return [main.place(leaf) for leaf in own]
        return self.resolve(value.producer or value.consumers)

    def unknown(self, text: str) -> str:
        paths = ("/".join(scope) for scopes in self._scopes.values() for _, scope in scopes)
        names = list(dict.fromkeys([*paths, *self._by_name]))
        containing = sorted((name for name in names if text.lower() in name.lower()), key=len)
        alike = sorted(names, key=lambda name: abs(len(name) - len(text)))[:_FUZZY_CANDIDATES]
        near = difflib.get_close_matches(text, alike, _NEAR_MATCHES)
        hints = list(dict.fromkeys(containing[:2] + near + containing))[:_NEAR_MATCHES]
        advice = f"Did you mean {', '.join(map(repr, hints))}?" if hints else "See view.boxes()."
        if any(node.op == text for node in self.scene.nodes):
            advice = f"For that operator type, pass view.model.find(op={text!r}). {advice}"
        return f"No box, node or scope is named {text!r}. {advice}"

    @cached_property
    def _by_id(self) -> dict[str, Node]:
        return {node.id: node for node in self.scene.nodes}

    @cached_property
    def _by_name(self) -> dict[str, list[Node]]:
        found: defaultdict[str, list[Node]] = defaultdict(list)
        for node in self.scene.nodes:
            if node.name:
                found[node.name].append(node)
        return dict(found)

    @cached_property
    def _scopes(self) -> dict[str, list[tuple[Graph, tuple[str, ...]]]]:
        whole = dict.fromkeys((node.graph, node.scope) for node in self.scene.nodes)
        partial = dict.fromkeys((g, s[: n + 1]) for g, s in whole for n in range(len(s)))
        found: defaultdict[str, list[tuple[Graph, tuple[str, ...]]]] = defaultdict(list)
        for graph, scope in partial:
            found[_dotted("/".join(scope))].append((graph, scope))
        return dict(found)


def _dotted(path: str) -> str:
    """PyTorch users write `encoder.layer.2` for `encoder/layer.2`."""
    return path.strip("/").replace("/", ".")


def _within(root: Group, scope: tuple[str, ...]) -> Iterator[Part]:
    """The group of a scope. If it has none, the outermost parts that lie wholly in it."""
    named = [p for p in walk(root) if isinstance(p, Group) and not p.is_inferred and p.repeat == 1]
    if exact := [group for group in named if group.scope == scope]:
        yield from exact
        return
    # Work that was moved out of the nearest scope with a group is no longer part of this one.
    around = [group for group in named if group.scope == scope[: len(group.scope)]]
    depth = max(len(group.scope) for group in around)
    for tops in ([group for group in around if len(group.scope) == depth], [root]):
        if found := [part for top in tops for part in _lying_in(top, scope)]:
            yield from found
            return
    for leaf in root.leaves:
        if any(node.scope[: len(scope)] == scope for node in leaf.folded):
            yield leaf


def _lying_in(group: Group, scope: tuple[str, ...]) -> Iterator[Part]:
    """The outermost parts whose operators are all in the scope, apart from any that have none."""
    for part in group.children:
        scopes = {leaf.node.scope for leaf in part.leaves if leaf.node and leaf.node.scope}
        inside = [own[: len(scope)] == scope for own in scopes]
        if inside and all(inside):
            yield part
        elif any(inside) and isinstance(part, Group):
            yield from _lying_in(part, scope)
