"""Executes a program node by node, on copies of its weights."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from .internals import pytree
from .program import CONTEXTS, TracedProgram, attribute, short_name
from .restoring import same_random_numbers

Branches = tuple[tuple[fx.Node, str], ...]


class Evaluator:
    """Runs a program. `watch` sees every result, and may return another to take its place.

    After a failure, `running` is the failed node.
    """

    def __init__(
        self, program: TracedProgram, watch: Callable[[Branches, fx.Node, Any], Any]
    ) -> None:
        self.running: tuple[Branches, fx.Node] | None = None
        self._program = program
        self._watch = watch
        self._copies: dict[int, Any] = {}

    def run(self, inputs: dict[fx.Node, Any]) -> None:
        state = {node: self._copy(held) for node, held in self._program.state.items()}
        with same_random_numbers(), torch.no_grad():
            self._graph(self._program.graph, inputs | state, ())

    def _copy(self, held: Any) -> Any:
        if isinstance(held, torch.Tensor):
            return self._copies.setdefault(id(held), held.detach().clone())
        return copy.deepcopy(held, self._copies) if isinstance(held, torch.nn.Module) else held

    def _graph(self, graph: fx.Graph, known: dict[fx.Node, Any], path: Branches) -> Any:
        last_reader = {read: node for node in graph.nodes for read in node.all_input_nodes}
        for node in graph.nodes:
            if node.op == "output":
                return fx.map_arg(node.args[0], known.__getitem__)
            self.running = path, node
            if node not in known:
                known[node] = self._node(node, known, path)
            if (other := self._watch(path, node, known[node])) is not None:
                known[node] = other
            for read in node.all_input_nodes:
                if last_reader[read] is node:
                    del known[read]

    def _body(self, node: fx.Node, at: int, given: Sequence[Any], path: Branches) -> Any:
        graph = attribute(node.args[at]).graph
        known = dict(zip(graph.find_nodes(op="placeholder"), given, strict=True))
        return self._graph(graph, known, path)

    def _node(self, node: fx.Node, known: dict[fx.Node, Any], path: Branches) -> Any:
        found: Any = fx.map_arg((node.args, node.kwargs), known.__getitem__)
        args, kwargs = found
        if node.op == "placeholder":
            return args[0] if args else node.meta.get("val")
        if node.op == "get_attr":
            return self._copy(attribute(node))
        if node.op == "call_module":
            return self._copy(attribute(node))(*args, **kwargs)
        if node.op == "call_method":
            return getattr(args[0], str(node.target))(*args[1:], **kwargs)
        name = short_name(node)
        if node.target is torch.ops.higher_order.cond:
            role, at = ("true", 1) if args[0] else ("false", 2)
            return pytree.tree_leaves(self._body(node, at, args[3], (*path, (node, role))))
        if name == "wrap_with_autocast":
            with torch.autocast(*args[:4]):
                return self._body(node, 4, args[5:], path)
        if at := CONTEXTS.get(name, 0):
            return self._body(node, at, args[at + 1 :], path)
        return node.target(*args, **kwargs)
