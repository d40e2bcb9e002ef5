"""Turns what a user names into boxes."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TypeAlias

from ..ir import Graph, Node, Value
from ..outline import dotted, dotted_paths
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
        if idle := self.scene.idle.named(dotted(text)):
            return list(map(self.scene.main.place, idle))
        if dotted(text) in self._scopes:
            return self._of_module(text)
        if text in self._by_id:
            return [self._by_id[text]]
        for graph in self.scene.model.graphs:
            if text in graph.values:
                return self._of_value(graph.values[text])
        if dotted(text) in self._graphs_of:  # A list of modules, such as `encoder.layer`.
            return self._of_module(text)
        if idle := self.scene.idle.members(dotted(text)):
            return list(map(self.scene.main.place, idle))
        endings = [path for path in self._graphs_of if path.endswith(f".{dotted(text)}")]
        if len(endings) == 1:  # A box shows only the end of its path.
            return self._of_module(endings[0])
        raise KeyError(self.unknown(text))

    def _of_module(self, path: str) -> list[Place | Node]:
        return [place for places in self.module(path) for place in places]

    def module(self, path: str) -> list[list[Place]]:
        """The boxes that stand for a module, at each call."""
        scene, path = self.scene, dotted(path)
        calls = (call for graph in self._graphs_of.get(path, ()) for call in scene.calls_of(graph))
        return [
            [call.place(part) for part in parts]
            for call in calls
            if (parts := scene.modules(call.outline).parts.get(path))
        ]

    def largest(self, places: Iterable[Place]) -> Place:
        """The first of those with the most operators."""
        return max(places, key=self.scene.ops.of)

    def _of_value(self, value: Value) -> list[Place | Node]:
        """The box of an input or output, else the producer, else the readers of a weight."""
        main = self.scene.main
        own = [leaf for leaf in main.outline.root.leaves if leaf.value is value]
        if own:
            return [main.place(leaf) for leaf in own]
        return self.resolve(value.producer or value.consumers)

    def unknown(self, text: str) -> str:
        idle = filter(None, (box.path for box in self.scene.idle.of.values()))
        names = list(dict.fromkeys([*self._scopes.values(), *self._by_name, *idle]))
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
    def _scopes(self) -> dict[str, str]:
        """The path of each scope as its source writes it, by its dotted form."""
        whole = dict.fromkeys(node.scope for node in self.scene.nodes)
        paths = ("/".join(scope[: end + 1]) for scope in whole for end in range(len(scope)))
        return {dotted(path): path for path in paths}

    @cached_property
    def _graphs_of(self) -> dict[str, dict[Graph, None]]:
        """The graphs that hold each module, by its dotted path."""
        found: defaultdict[str, dict[Graph, None]] = defaultdict(dict)
        for graph, scope in dict.fromkeys((node.graph, node.scope) for node in self.scene.nodes):
            for path in dotted_paths(scope):
                found[path][graph] = None
        return dict(found)
