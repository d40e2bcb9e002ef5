"""Which parts of an outline stand for each of the author's modules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from .blocks import Scope
from .tree import Group, Leaf, Outline, Part, walk

_Path = tuple[str, ...]


def dotted(path: str) -> str:
    """PyTorch users write `encoder.layer.2` for `encoder/layer.2`."""
    return path.strip("/").replace("/", ".")


def dotted_paths(scope: Scope) -> list[str]:
    """The path of each module on the way to a scope, with lists: `a`, `a.layer`, `a.layer.2`."""
    return [".".join(path) for path in _prefixes(_path(scope), 0)]


class Modules:
    """A module has one group, or several if it is split. One that dissolved has several parts."""

    def __init__(self, outline: Outline) -> None:
        self._root = outline.root
        self._named: defaultdict[_Path, list[Part]] = defaultdict(list)
        for part in walk(self._root):
            if isinstance(part, Group) and part.scope and not part.is_inferred and part.repeat == 1:
                self._named[_path(part.scope)].append(part)
        found = self._only_folded() | {
            path: self._at_home(path, parts) for path, parts in self._outermost().items()
        }
        found |= self._named
        self._narrow_lists(found)
        self.parts = {".".join(path): parts for path, parts in found.items()}
        """By dotted path, in reading order."""

    @cached_property
    def paths(self) -> dict[Part, list[str]]:
        """The modules that each part stands for, alone or with others."""
        found: dict[Part, list[str]] = {}
        for path, parts in self.parts.items():
            for part in parts:
                found.setdefault(part, []).append(path)
        return found

    def _outermost(self) -> dict[_Path, list[Part]]:
        """The outermost parts whose scoped operators are all in a module."""
        parts = list(walk(self._root))[1:]
        shared: dict[Part | None, _Path] = {}
        for part in reversed(parts):
            if isinstance(part, Leaf) and part.node and part.node.scope:
                shared[part] = _path(part.node.scope)
            if part in shared and part.parent is not self._root:
                shared[part.parent] = _common(shared[part], shared.get(part.parent, shared[part]))
        found: defaultdict[_Path, list[Part]] = defaultdict(list)
        for part in parts:
            for path in _prefixes(shared.get(part, ()), len(shared.get(part.parent, ()))):
                found[path].append(part)
        return found

    def _at_home(self, path: _Path, parts: list[Part]) -> list[Part]:
        """Work that was moved out of the nearest module with a group is no longer part of it."""
        around = [outer for outer in _prefixes(path, 0) if outer in self._named]
        homes = self._named[around[-1]] if around else []
        return [p for p in parts if any(h.start <= p.start < h.stop for h in homes)] or parts

    def _narrow_lists(self, found: dict[_Path, list[Part]]) -> None:
        """A list such as `layer` is where its members are, without what was moved out of them."""
        whole = {node.scope for node in self._root.nodes}
        scopes = {_path(scope[: end + 1]) for scope in whole for end in range(len(scope))}
        members: defaultdict[_Path, set[Part]] = defaultdict(set)
        for path, parts in found.items():
            if path[:-1] in found and path[:-1] not in scopes:
                members[path[:-1]].update(parts)
        for path, own in members.items():
            if holding := [part for part in found[path] if not own.isdisjoint(walk(part))]:
                found[path] = holding

    def _only_folded(self) -> dict[_Path, list[Part]]:
        """A module whose operators have no boxes is where they are folded."""
        found: defaultdict[_Path, dict[Part, None]] = defaultdict(dict)
        for leaf in self._root.leaves:
            for scope in dict.fromkeys(node.scope for node in leaf.folded):
                for path in _prefixes(_path(scope), 0):
                    found[path][leaf] = None
        return {path: list(leaves) for path, leaves in found.items()}


def _path(scope: Scope) -> _Path:
    return tuple(dotted("/".join(scope)).split(".")) if scope else ()


def _common(one: _Path, other: _Path) -> _Path:
    equal = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return tuple(name for name, _ in equal)


def _prefixes(path: _Path, longer_than: int) -> Iterator[_Path]:
    return (path[: end + 1] for end in range(longer_than, len(path)))
