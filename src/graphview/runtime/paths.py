"""Finds the result of a module or block by its path, such as `encoder.layer.2`."""

from __future__ import annotations

import re
from collections import defaultdict

from ..ir import Model, Node, Value
from ..readers.abilities import provider
from .contract import ModuleRunner


def results_at(model: Model, path: str) -> list[Value]:
    """One value for each call. Unless the runtime knows, it is the last to leave the scope."""
    runner = provider(model.without_loss or model, "run")
    known = runner.results_at(model, path) if isinstance(runner, ModuleRunner) else None
    if known is not None:
        return known
    calls: defaultdict[tuple[str, ...], list[Node]] = defaultdict(list)
    for node in model.main.nodes:
        for depth in range(1, len(node.scope) + 1):
            if path in _spellings(node.scope[:depth]):
                calls[node.scope[:depth]].append(node)
    leaving = (_leaving(nodes, model) for nodes in calls.values())
    return [values[-1] for values in leaving if values]


def _spellings(scope: tuple[str, ...]) -> tuple[str, ...]:
    """A path without the number of a call, as in `relu@1`, stands for all calls."""
    dotted = ".".join(scope)
    return dotted, re.sub(r"@\d+", "", dotted), "/".join(scope)


def _leaving(nodes: list[Node], model: Model) -> list[Value]:
    inside = set(nodes)
    return [
        value
        for node in nodes
        for value in reversed(node.outputs)
        if value in model.main.outputs or not inside.issuperset(value.consumers)
    ]
