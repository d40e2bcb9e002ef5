"""The one form that every live source takes before it is drawn or run: an FX graph."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import fx

from ....ir import Node, Value
from .calling import ModuleArguments
from .internals import schema_of
from .modules import ModuleTree

# Export's stand-ins for `with` blocks, and where each takes its body.
CONTEXTS = {"wrap_with_set_grad_enabled": 1, "wrap_with_autocast": 4}


@dataclass(frozen=True)
class Call:
    """How a module was called, which is all that is needed to call it again."""

    tree: ModuleTree
    arguments: ModuleArguments
    as_exported: bool = False
    """Whether the module is told that it is being exported."""
    has_gradients: bool = field(default_factory=torch.is_grad_enabled)
    modes: dict[str, bool] = field(default_factory=dict)
    """By path, whether a module trains. One that is not listed keeps its present mode."""
    loss: Callable[[Any], Any] | None = None
    """Is applied to what the module returns, and recorded with it."""
    seeds: Mapping[str, torch.Tensor] | None = None
    """In place of a loss: the gradients that arrive at the outputs, by their names."""
    tracks_inputs: bool = False
    """Whether inputs of floats get gradients too."""

    @property
    def trains(self) -> bool:
        return self.loss is not None or self.seeds is not None

    def set_modes(self) -> None:
        for path, is_training in self.modes.items():
            if self.tree.modules[path].training != is_training:
                self.tree.modules[path].training = is_training


class Crash(NamedTuple):
    error: Exception
    node: fx.Node
    tensors: dict[fx.Node, torch.Tensor]
    """What the operator was given."""
    in_operator: bool = True
    cause: Exception | None = None
    """What the operator raised, which `error` may wrap."""


@dataclass
class TracedProgram:
    graph: fx.Graph
    state: dict[fx.Node, Any] = field(default_factory=dict)
    """What the placeholders that are not the user's inputs hold."""
    names: dict[fx.Node, str] = field(default_factory=dict)
    """Better names than those of the placeholders."""
    output_names: list[str | None] | None = None
    """Empty to keep a result's own name, and None for one that is not the user's."""
    loss_name: str = ""
    """The name of the output that a loss has added."""
    weights: set[int] = field(default_factory=set)
    """The ids of parameters that are no `nn.Parameter`, as packed and scripted ones are not."""
    call: Call | None = None
    """Set if the graph was captured from a module."""
    is_recorded: bool = False
    """Whether it was written down during that call, rather than exported."""
    inputs: list[fx.Node] = field(default_factory=list)
    """Of a recording: the placeholders of the call's tensors."""
    reads_values: bool = False
    """Whether Python code read a tensor's values, so that other inputs may take another path."""
    is_transformed: bool = False
    """Whether part of the call ran within `vmap` or another of `torch.func`."""
    entered: set[int] = field(default_factory=set)
    """The ids of the modules that were seen running."""
    returned: dict[str, list[fx.Node]] = field(default_factory=dict)
    """By a module's path, the first tensor of its result at each call."""
    crash: Crash | None = None
    hidden: set[fx.Node] = field(default_factory=set)
    """What ran, but is not drawn."""
    completed: dict[fx.Node, Value] = field(default_factory=dict)
    """Once drawn: for a result that is later written to through a view, its last state."""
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


def is_item(node: fx.Node) -> bool:
    return node.target is operator.getitem and isinstance(node.args[1], int | slice)


def short_name(node: fx.Node) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def named_arguments(node: fx.Node) -> dict[str, Any]:
    """A node's arguments by the names in its schema, or by position if it has no schema."""
    schema = schema_of(node.target)
    names = [argument.name for argument in schema.arguments] if schema else []
    names += map(str, range(len(names), len(node.args)))
    return dict(zip(names, node.args, strict=False)) | dict(node.kwargs)
