"""The module call and the line of code behind each node."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache

from torch import fx

from ..origins import NO_MODULE, Scope, module_scope, source_line
from .program import attribute
from .stacks import TORCH_FOLDER


class Origins:
    """Gives the nodes of one graph their scopes. A module's second call has its own, `relu@1`."""

    def __init__(self, classes: dict[Scope, str], outer: int = 0) -> None:
        self._classes = classes
        self._outer = outer
        self._calls: defaultdict[Scope, dict[str, int]] = defaultdict(dict)
        self._scopes: dict[tuple[tuple[str, str, str], ...], Scope] = {}

    def of(self, node: fx.Node) -> tuple[Scope, dict[str, str]]:
        stack = stack_of(node)
        facts = dict(_source_line(node.meta.get("stack_trace") or ""))
        if stack:
            facts |= {"module": stack[-1][1], "class": stack[-1][2]}
        return self._scope(tuple(stack)), facts

    def _scope(self, stack: tuple[tuple[str, str, str], ...]) -> Scope:
        if len(stack) <= self._outer:
            return ()
        if stack not in self._scopes:
            key, _, kind = stack[-1]
            outer = self._scope(stack[:-1])
            step = module_scope([path for _, path, _ in stack], (), {})[-1]
            calls = self._calls[(*outer, step)]
            number = calls.setdefault(key, len(calls))
            self._scopes[stack] = (*outer, f"{step}@{number}" if number else step)
            self._classes.setdefault(self._scopes[stack], kind)
        return self._scopes[stack]


@lru_cache(maxsize=4096)
def _source_line(stack_trace: str) -> dict[str, str]:
    return source_line(_authored(stack_trace))


def _authored(stack_trace: str) -> str:
    frames = re.split(r'(?=^ *File ")', stack_trace, flags=re.MULTILINE)
    return "".join(frame for frame in frames if TORCH_FOLDER not in frame).strip() or stack_trace


def stack_of(node: fx.Node) -> list[tuple[str, str, str]]:
    """The key, path and class of each module call around a node, below the root."""
    stack: list[tuple[str, str, str]] = []
    for key, (path, kind) in (node.meta.get("nn_module_stack") or {}).items():
        if path and path != NO_MODULE and not (stack and stack[-1][1] == path):
            stack.append((key, path, str(getattr(kind, "__name__", kind)).rpartition(".")[2]))
    if node.op == "call_module" and not stack:
        stack.append((node.name, str(node.target), type(attribute(node)).__name__))
    return stack
