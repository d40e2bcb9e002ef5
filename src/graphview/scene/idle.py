"""The boxes of the layers that never ran. They stand in one frame, apart from the graph."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ..ir import IdleLayer, Model
from ..outline import Group, Leaf, Outline, Part, part_key
from ..outline.tree import number_leaves
from .text import plural
from .wire.levels import WireBox

MOST_IN_FRAME = 4
"""With more boxes, the frame would outweigh the picture above it."""
_MOST_IN_GROUP = 12
_LEAST_STACK = 3


class IdleBox(NamedTuple):
    label: str
    title: str
    layers: Sequence[IdleLayer]
    """Those that it stands for: one, or the several that it gathers."""
    path: str = ""

    @property
    def parameters(self) -> int | None:
        counts = [layer.parameters for layer in self.layers]
        return None if None in counts else sum(filter(None, counts))


class IdleBoxes:
    """Making it adds the frame to the main graph's outline, as its last part."""

    def __init__(self, model: Model, outline: Outline) -> None:
        self.of: dict[Part, IdleBox] = {}
        self.frame: Group | None = None
        self._heading = "Not reached" if model.failure else "Never called"
        if not (layers := model.idle_layers):
            return
        parts = self._stacked(layers)
        if len(parts) > MOST_IN_FRAME:
            parts = self._by_module(parts)
        if len(parts) > MOST_IN_FRAME:
            rest = parts[MOST_IN_FRAME - 1 :]
            parts[MOST_IN_FRAME - 1 :] = [self._gathered(rest, "more", f"{len(rest)} more")]
        self.frame = Group(part_key("idle", ""), self._heading, parts)
        self.of[self.frame] = IdleBox(self._heading, self._heading, layers)
        outline.root.children.append(self.frame)
        number_leaves(outline.root)

    def named(self, path: str) -> list[Part]:
        """The box of the layer with that dotted path."""
        return [part for part, box in self.of.items() if path and box.path == path]

    def members(self, path: str) -> list[Part]:
        """The boxes of the layers in a list of modules, which has no box of its own."""
        return [part for part, box in self.of.items() if box.path.rpartition(".")[0] == path != ""]

    def wire_box(self, part: Part) -> WireBox:
        own = self.of[part]
        count, is_group = own.parameters, isinstance(part, Group)
        size = "" if not count else plural(count, "parameter")
        name = own.path or ("" if part is self.frame else _span(own.layers))
        box: WireBox = {
            "id": part.key,
            "kind": "group" if is_group else "idle",
            "label": own.label,
            "category": "other",
            "idle": self._heading,
            "inputs": [],
            "outputs": [],
        }
        if own.title != own.label:
            box["title"] = own.title
        if detail := " · ".join(filter(None, [name, size])):
            box["detail"] = detail
        if count:
            box["parameters"] = count
        if own.path:
            box["name"], box["modules"] = own.path, [own.path]
            box["facts"] = [("class", own.layers[0].kind)]
        if isinstance(part, Group):
            box["canOpen"] = True
            if part.repeat > 1:
                members = [
                    (at, m.key) for at, m in enumerate(part.children) if isinstance(m, Group)
                ]
                box["kind"], box["repeat"] = "repeat", part.repeat
                box["variants"] = [{"members": members, "text": ""}] if members else []
        return box

    def _stacked(self, layers: Sequence[IdleLayer]) -> list[Part]:
        parts: list[Part] = []
        for _, alike in groupby(layers, lambda x: (x.path[:-1], x.kind, x.detail, x.parameters)):
            members = [self._layer(layer) for layer in alike]
            if len(members) >= _LEAST_STACK:
                title = f"{self.of[members[0]].title} ×{len(members)}"
                members = [self._group(members, "stack", title, repeat=len(members))]
            parts += members
        return parts

    def _by_module(self, parts: list[Part]) -> list[Part]:
        """Gathers what is left of each module that ran in part."""
        gathered: list[Part] = []
        for around, found in groupby(parts, lambda part: self.of[part].layers[0].path[:-1]):
            own = list(found)
            if around and len(own) > 1:
                own = [self._gathered(own, "rest", f"Rest of {'.'.join(around)}")]
            gathered += own
        return gathered

    def _layer(self, layer: IdleLayer) -> Part:
        key, label = part_key("idle", layer.name), layer.path[-1]
        part: Part = Leaf(key, "idle")
        if layer.inner:
            part = Group(key, label, self._fitted(self._stacked(layer.inner)))
        self.of[part] = IdleBox(label, f"{layer.kind} {layer.detail}".strip(), [layer], layer.name)
        return part

    def _gathered(self, parts: list[Part], kind: str, title: str) -> Group:
        return self._group(self._fitted(parts), kind, title)

    def _fitted(self, parts: list[Part]) -> list[Part]:
        """Those parts, in runs if they are too many for one column."""
        if len(parts) <= _MOST_IN_GROUP:
            return parts
        step = max(_MOST_IN_GROUP, -(-len(parts) // _MOST_IN_GROUP))
        runs = (parts[start : start + step] for start in range(0, len(parts), step))
        return [
            self._gathered(run, f"run{step}", plural(len(run), "layer")) if run[1:] else run[0]
            for run in runs
        ]

    def _group(self, parts: list[Part], kind: str, title: str, repeat: int = 1) -> Group:
        layers = [layer for part in parts for layer in self.of[part].layers]
        group = Group(part_key(f"idle-{kind}", layers[0].name), title, parts, repeat=repeat)
        self.of[group] = IdleBox(title, title, layers)
        return group


def _span(layers: Sequence[IdleLayer]) -> str:
    """`h.3 … h.11`, with the path that they share left out of the second."""
    first, last = layers[0], layers[-1]
    return f"{first.name} … {last.path[-1] if first.path[:-1] == last.path[:-1] else last.name}"
