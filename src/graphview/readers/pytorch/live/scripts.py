"""The submodules behind the operators of a TorchScript module, which runs without Python frames."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from .internals import schema_of
from .modules import ModuleTree, joined
from .stacks import ModuleStack, Place

_STEP = re.compile(r"([^.()]+)\(([^()]*)\)")


class _Listed(NamedTuple):
    kind: str
    stack: ModuleStack
    path: str


class ScriptCursor:
    """Finds each operator of one call in the module's graph, going on from the one before."""

    def __init__(self, place: Place, graph: Any) -> None:
        self.outer: ModuleStack = place.stack
        self._place = place
        self._next = 0
        self._listed: list[_Listed] = list(self._list(graph)) if graph else []

    def stack_of(self, operator: Any, weights: list[str]) -> ModuleStack:
        """`weights` names the parameters that it reads, which tell an `if`'s branches apart."""
        schema = schema_of(operator)
        order = (*range(self._next, len(self._listed)), *range(self._next))  # A loop goes back.
        alike = [at for at in order if schema and self._listed[at].kind == schema.name]
        owners = {name.rpartition(".")[0] for name in weights}
        owning = [at for at in alike if self._listed[at].path in owners]
        if not alike:
            return self.outer
        found: int = (owning or alike)[0]
        self._next = found + 1
        return self._listed[found].stack

    def _list(self, block: Any) -> Iterator[_Listed]:
        for node in block.nodes():
            for inner in node.blocks():
                yield from self._list(inner)
            if not node.kind().startswith("prim::"):
                stack, path = dict(self.outer), self._place.path
                for name, kind in _STEP.findall(node.getModuleHierarchy()):
                    if name != "SELF":
                        path = joined(path, name)
                        stack[f"{next(reversed(self.outer), '')}>{path}"] = (path, kind)
                yield _Listed(node.kind(), stack, path)


def inlined_graphs(tree: ModuleTree) -> dict[int, Any]:
    """By a module's id. Once TorchScript's optimiser is off, nested calls are no longer inlined."""
    scripted = (m for m in tree.modules.values() if isinstance(m, torch.jit.ScriptModule))
    return {id(module): getattr(module, "inlined_graph", None) for module in scripted}


def is_scripted(place: Place) -> bool:
    return isinstance(place.modules[-1], torch.jit.ScriptModule)
