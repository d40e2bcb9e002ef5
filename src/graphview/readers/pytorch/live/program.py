"""The one form that every live source takes before it is drawn or run: an FX graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import fx

from ....ir import Node, Value
from .calling import ModuleArguments
from .internals import schema_of

# Export's stand-ins for `with` blocks, and where each takes its body.
CONTEXTS = {"wrap_with_set_grad_enabled": 1, "wrap_with_autocast": 4}


@dataclass
class TracedProgram:
    graph: fx.Graph
    state: dict[fx.Node, Any] = field(default_factory=dict)
    """What the placeholders that are not the user's inputs hold."""
    names: dict[fx.Node, str] = field(default_factory=dict)
    """Better names than those of the placeholders."""
    output_names: list[str | None] | None = None
    """Empty to keep a result's own name, and None for one that is not the user's."""
    recorded: tuple[torch.nn.Module, ModuleArguments] | None = None
    """Set if the graph is only the path that one call took."""
    values: dict[fx.Node, Any] = field(default_factory=dict)
    """Once drawn: each node's `Value`, or a list of them."""
    nodes: dict[fx.Node, Node] = field(default_factory=dict)

    def results(self, node: fx.Node, result: object) -> Iterator[tuple[Value, Any]]:
        """Pairs what a node computed with the values that are drawn for it."""
        drawn = self.values.get(node)
        if isinstance(drawn, Value):
            yield drawn, result
        elif isinstance(drawn, list) and isinstance(result, list | tuple):
            pairs = zip(drawn, result, strict=False)
            yield from ((value, item) for value, item in pairs if isinstance(value, Value))


def attribute(node: fx.Node) -> Any:
    """What a `get_attr` or `call_module` node refers to."""
    found: Any = node.graph.owning_module
    for step in str(node.target).split("."):
        found = getattr(found, step)
    return found


def short_name(node: fx.Node) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def named_arguments(node: fx.Node) -> dict[str, Any]:
    """A node's arguments by the names in its schema, or by position if it has no schema."""
    schema = schema_of(node.target)
    names = [argument.name for argument in schema.arguments] if schema else []
    names += map(str, range(len(names), len(node.args)))
    return dict(zip(names, node.args, strict=False)) | dict(node.kwargs)
