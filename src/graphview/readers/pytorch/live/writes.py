"""Writes through views. After `x[0] = y`, no value leads from the write to the readers of `x`."""

from __future__ import annotations

from functools import cache
from typing import Any

import torch
from torch import fx

from ....ir import Node, Value
from .internals import schema_of
from .program import is_item, short_name


class Writes:
    """Follows the nodes of one graph as they are drawn."""

    def __init__(self) -> None:
        self._bases: dict[Value, Value] = {}
        self._writers: dict[Value, Node] = {}

    def before(self, node: fx.Node, drawn: Node) -> list[Node]:
        """The writes that a node must come after, though it does not read their results."""
        reads = [value for value in drawn.inputs if value]
        writers = (self._writers.get(self._bases.get(value, value)) for value in reads)
        makers = {value.producer for value in reads}
        earlier = [writer for writer in dict.fromkeys(writers) if writer and writer not in makers]
        if (alias := _aliasing(node)) and reads:
            base = self._bases.get(reads[0], reads[0])
            is_viewed = alias.is_write and any(map(_is_view, node.all_input_nodes[0].users))
            if not alias.is_write or base is not reads[0] or base in self._writers or is_viewed:
                self._bases |= dict.fromkeys(drawn.outputs, base)
                if alias.is_write:
                    self._writers[base] = drawn
        return earlier


def last_writers(graph: fx.Graph) -> dict[fx.Node, fx.Node]:
    """For each node whose memory is written to through another tensor, the last such write."""
    sharing: dict[fx.Node, list[fx.Node]] = {}
    found: dict[fx.Node, fx.Node] = {}
    for node in graph.nodes:
        is_part = is_item(node) and node.all_input_nodes[0] in sharing
        alias = _aliasing(node)
        if (alias or is_part) and node.args and isinstance(first := node.args[0], fx.Node):
            group = sharing[node] = sharing.setdefault(first, [first])
            if alias and alias.is_write and _changes_values(node):
                found |= dict.fromkeys(group, node)
            group.append(node)
    return found


def is_written(node: fx.Node) -> bool:
    for user in node.users:
        if user.args and user.args[0] is node:
            alias = _aliasing(user)
            if short_name(user) == "setitem" or (alias and alias.is_write):
                return True
            if (alias or is_item(user)) and is_written(user):
                return True
    return False


def _changes_values(node: fx.Node) -> bool:
    return torch.Tag.inplace_view not in node.target.tags and short_name(node) != "requires_grad_"


def _is_view(node: fx.Node) -> bool:
    alias = _aliasing(node)
    return bool(alias) and not alias.is_write


def _aliasing(node: fx.Node) -> Any:
    """The first argument's alias information: None unless the operator views it or writes to it."""
    return (
        None if node.meta.get("is_copy") else _first_alias(schema_of(node.target) and node.target)
    )


@cache
def _first_alias(operator: Any) -> Any:
    arguments = schema_of(operator).arguments if operator else ()
    return arguments[0].alias_info if arguments else None
