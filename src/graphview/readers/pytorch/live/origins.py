"""The module call and the line of code behind each node."""

from __future__ import annotations

import os
import re
from collections import defaultdict

import torch
from torch import fx

from ..origins import Scope, module_scope, source_line
from .program import attribute

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep


class Origins:
    """Gives the nodes of one graph their scopes. A module's second call has its own, `relu@1`."""

    def __init__(self, classes: dict[Scope, str], outer: int = 0) -> None:
        self._classes = classes
        self._outer = outer
        self._calls: defaultdict[Scope, list[str]] = defaultdict(list)

    def of(self, node: fx.Node) -> tuple[Scope, dict[str, str]]:
        stack = stack_of(node)
        facts = source_line(_authored(node.meta.get("stack_trace") or ""))
        if stack:
            facts |= {"module": stack[-1][1], "class": stack[-1][2]}
        paths = [path for _, path, _ in stack]
        scope: Scope = ()
        for depth in range(self._outer, len(stack)):
            key, _, kind = stack[depth]
            step = module_scope(paths[: depth + 1], (), {})[-1]
            calls = self._calls[(*scope, step)]
            if key not in calls:
                calls.append(key)
            scope += (f"{step}@{calls.index(key)}" if key != calls[0] else step,)
            self._classes.setdefault(scope, kind)
        return scope, facts


def _authored(stack_trace: str) -> str:
    frames = re.split(r'(?=^ *File ")', stack_trace, flags=re.MULTILINE)
    return "".join(frame for frame in frames if TORCH_FOLDER not in frame).strip() or stack_trace


def stack_of(node: fx.Node) -> list[tuple[str, str, str]]:
    """The key, path and class of each module call around a node, below the root."""
    stack: list[tuple[str, str, str]] = []
    for key, (path, kind) in (node.meta.get("nn_module_stack") or {}).items():
        if module_scope([path], (), {}) and not (stack and stack[-1][1] == path):
            stack.append((key, path, str(getattr(kind, "__name__", kind)).rpartition(".")[2]))
    if node.op == "call_module" and not stack:
        stack.append((node.name, str(node.target), type(attribute(node)).__name__))
    return stack
