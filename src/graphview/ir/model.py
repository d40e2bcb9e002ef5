"""A whole model: its graphs, and ways to look things up in them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from .changes import Changes
from .failure import Failure, IdleLayer
from .graph import Graph, Node, Value
from .shapes import TypeTable


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A model in the form that all formats share. `graphview.load` makes one."""

    name: str
    description: str
    """The format and its version, for the status line: `ONNX opset 17`."""
    graphs: tuple[Graph, ...]
    noticed: tuple[str, ...]
    """The warnings that came up while it was read."""
    types: TypeTable
    native: object
    """The reader's handle on the source, for running or editing it. Drawing never looks."""
    changes: Changes | None = None
    """Set on the copy that is drawn for a comparison."""
    format: str = ""
    """The name of the format that it was read as, which chooses its runtime."""
    files: tuple[Path, ...] = ()
    """The files and folders that it was read from, which no export may replace."""
    registered_parameters: int | None = None
    """How many parameters a live module has, whether or not its graph reads them."""
    trainable_parameters: int | None = None
    """How many of a live model's parameters were set to train when it was read."""
    without_loss: Model | None = None
    """Of a training call, the model that it was made from."""
    loss: Value | None = None
    """The output that such a call has gained."""
    failure: Failure | None = None
    """Why a live model's call stopped. The graphs then hold only what ran."""
    idle_layers: tuple[IdleLayer, ...] = ()
    slow_check: Callable[[], str | None] | None = None
    """Looks for one more warning. The first picture does not wait for it."""

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        found = self.slow_check() if self.slow_check else None
        return (*self.noticed, found) if found else self.noticed

    @property
    def main(self) -> Graph:
        return self.graphs[0]

    def nodes(self) -> list[Node]:
        """The nodes of every graph, each once."""
        return [node for graph in self.graphs for node in graph.nodes]

    def find(
        self,
        op: str | None = None,
        name: str | None = None,
        where: Callable[[Node], object] | None = None,
    ) -> list[Node]:
        """The nodes that meet every given condition. `name` is a whole name or a glob."""
        return [
            node
            for node in self.nodes()
            if (op is None or node.op == op)
            and (name is None or node.name == name or fnmatchcase(node.name, name))
            and (where is None or where(node))
        ]

    def value(self, name: str) -> Value:
        """The first value of that name, searching `graphs` in order."""
        for graph in self.graphs:
            if name in graph.values:
                return graph.values[name]
        raise KeyError(f"{self.name} has no value named {name!r}")

    def __repr__(self) -> str:
        count = sum(len(graph.nodes) for graph in self.graphs)
        return f"Model({self.name!r}, {self.description}, {count} nodes)"
