"""The layers that a call never ran."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch.nn.parameter import is_lazy

from ....ir import IdleLayer
from .internals import is_compiled, members
from .modules import ModuleTree, joined
from .origins import stack_of
from .program import TracedProgram
from .stacks import class_name

_SIZES = (
    ("in_features", "out_features"),
    ("in_channels", "out_channels"),
    ("num_embeddings", "embedding_dim"),
    ("input_size", "hidden_size"),
)


def idle_layers(program: TracedProgram, tree: ModuleTree) -> list[IdleLayer]:
    read = {id(held) for node, held in program.state.items() if node.users}
    if not program.crash and all(id(weight) in read for weight in tree.weights.values()):
        return []
    return list(_Search(program, tree, read).idle_in("", ()))


class _Search:
    def __init__(self, program: TracedProgram, tree: ModuleTree, read: set[int]) -> None:
        self._tree, self._read, self._has_crashed = tree, read, bool(program.crash)
        self._counted: set[int] = set()
        self._holders: dict[int, set[str]] = {}
        for path in tree.modules:
            for weight in tree.held_by(path):
                self._holders.setdefault(id(weight), set()).add(path)
        ran = {tree.paths[module][0] for module in program.entered}
        ran |= {path for node in program.graph.nodes for _, path, _ in stack_of(node)}
        ran |= {min(paths) for w, paths in self._holders.items() if w in read and len(paths) == 1}
        self._active = {
            ".".join(steps[:end])
            for steps in (path.split(".") for path in ran)
            for end in range(len(steps) + 1)
        }

    def idle_in(self, path: str, scope: tuple[str, ...]) -> Iterator[IdleLayer]:
        for inner, step in self._layers(path, ""):
            if inner in self._active:
                yield from self.idle_in(inner, (*scope, step))
            elif self._is_missed(inner):
                yield self._layer(inner, (*scope, step))

    def _is_missed(self, path: str) -> bool:
        """A layer that only lends its weights to others, as T5's `shared` does, is no mistake."""
        return any(self._has_crashed or id(w) not in self._read for w in self._weights(path))

    def _layers(self, path: str, prefix: str) -> Iterator[tuple[str, str]]:
        """The path and step of each layer directly inside. A `ModuleList` is part of the step."""
        for name, child in members(self._tree.modules[path], "modules"):
            inner, step = joined(path, name), joined(prefix, name)
            if self._tree.modules.get(inner) is not child:  # It is listed under its first name.
                continue
            if isinstance(child, torch.nn.ModuleList | torch.nn.ModuleDict):
                yield from self._layers(inner, step)
            else:
                yield (joined(inner, "_orig_mod") if is_compiled(child) else inner), step

    def _weights(self, path: str) -> list[torch.Tensor]:
        inner = (weight for each, _ in self._layers(path, "") for weight in self._weights(each))
        return list({id(w): w for w in (*self._tree.held_by(path), *inner)}.values())

    def _layer(self, path: str, scope: tuple[str, ...]) -> IdleLayer:
        module, weights = self._tree.modules[path], self._weights(path)
        is_sized = not any(map(is_lazy, weights))
        fresh = [weight for weight in weights if id(weight) not in self._counted]
        pairs = ([vars(module).get(name) for name in pair] for pair in _SIZES)
        detail = next((f"{a} → {b}" for a, b in pairs if a and b), "")
        inner = [
            self._layer(each, (*scope, step))
            for each, step in self._layers(path, "")
            if self._weights(each)
        ]
        self._counted.update(map(id, fresh))
        count = sum(weight.numel() for weight in fresh) if is_sized else None
        return IdleLayer(scope, class_name(module), detail, count, tuple(inner))
