"""Follows a backward pass through autograd's graph, whose nodes it knows by their operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import fx

from .held import held

Step = Any
"""A node of autograd's graph."""


class Origin(NamedTuple):
    operator: fx.Node
    is_nan: bool
    author: str


class BackwardGraph:
    """Learns during a recorded call which of autograd's steps belong to which operator."""

    def __init__(self) -> None:
        self.owners: dict[Step, fx.Node] = {}
        self.leaves: dict[Step, torch.Tensor] = {}
        """The tensors that gradients end at, in the order of their first use."""
        self.results: dict[tuple[fx.Node, int], tuple[Step, int]] = {}
        """For each result of an operator, the step and the slot that its gradient arrives at."""
        self.hooks: list[Any] = []
        self._older: set[Step] = set()

    def leave_out(self, tensor: torch.Tensor) -> None:
        """Keeps the pass from entering what computed a tensor before the call."""
        if tensor.grad_fn is not None:
            self._older.add(tensor.grad_fn)

    def note(self, operator: fx.Node, index: int, tensor: torch.Tensor) -> None:
        """Notes a result. That of a custom function has its step only once it is read."""
        if not tensor.requires_grad or (operator, index) in self.results:
            return
        edge = torch.autograd.graph.get_gradient_edge(tensor)
        self.results[operator, index] = edge.node, edge.output_nr
        pending = [edge.node]
        while pending:
            step = pending.pop()
            if step is None or step in self.owners or step in self._older:
                continue
            if hasattr(step, "variable"):
                self.leaves[step] = step.variable
            else:
                self.owners[step] = operator
                pending += (following for following, _ in step.next_functions)

    def run(
        self, ends: Sequence[torch.Tensor], seeds: Sequence[torch.Tensor | None]
    ) -> dict[int, torch.Tensor]:
        """Returns the gradients of the leaves, by their ids. No `.grad` is written."""
        pairs = [(end, seed) for end, seed in zip(ends, seeds, strict=True) if end.requires_grad]
        leaves = list(self.leaves.values())
        if not (pairs and leaves):
            return {}
        outputs, given = zip(*pairs, strict=True)
        found = torch.autograd.grad(outputs, leaves, given, allow_unused=True)
        return {id(leaf): g for leaf, g in zip(leaves, found, strict=True) if g is not None}

    def on_gradients(self, see: Callable[[fx.Node, int, torch.Tensor], None]) -> None:
        """Has the pass call `see` with the gradient of each result."""

        def arrived(operator: fx.Node, index: int, slot: int, gradients: Any) -> None:
            if gradients[slot] is not None:
                see(operator, index, gradients[slot])

        for (operator, index), (step, slot) in self.results.items():
            if step in self.owners:
                self.hooks.append(step.register_prehook(partial(arrived, operator, index, slot)))

    def release(self) -> None:
        """Removes the hooks. They form cycles through C++, which Python cannot collect."""
        for hook in self.hooks:
            hook.remove()


class NonFiniteSearch:
    """Finds the steps that turn finite gradients into NaNs or infinities, and where those go."""

    def __init__(self, graph: BackwardGraph) -> None:
        self._graph = graph
        self._origins: list[Origin] = []
        self._causes: dict[Step, int] = {}
        """For each step that gets a spoilt gradient, the index of the first origin behind that."""
        for step in graph.owners:
            graph.hooks.append(step.register_hook(partial(self._after, step)))

    def _after(self, step: Step, made: Any, _: Any) -> None:
        for (source, _), gradient in zip(step.next_functions, made, strict=True):
            if source is None or gradient is None or (found := held(gradient)).is_finite:
                continue
            if step not in self._causes:
                is_custom = isinstance(step, torch.autograd.function.BackwardCFunction)
                author = type(step).__name__.removesuffix("Backward") if is_custom else ""
                self._causes[step] = len(self._origins)
                operator = self._graph.owners[step]
                self._origins.append(Origin(operator, bool(found.statistics.nans), author))
            cause = self._causes[step]
            self._causes[source] = min(cause, self._causes.get(source, cause))

    def first(self, parameters: set[int]) -> tuple[Origin, bool] | None:
        """The first origin that reaches one of these leaves, or else the first. Says which."""
        leaves = (step for step, leaf in self._graph.leaves.items() if id(leaf) in parameters)
        harmful = [self._causes[step] for step in leaves if step in self._causes]
        return (self._origins[min(harmful, default=0)], bool(harmful)) if self._origins else None


def results_of(result: Any) -> list[tuple[int, torch.Tensor]]:
    """An operator's tensors, each with its position among the results."""
    items = result if isinstance(result, list | tuple) else [result]
    return [(index, item) for index, item in enumerate(items) if isinstance(item, torch.Tensor)]
