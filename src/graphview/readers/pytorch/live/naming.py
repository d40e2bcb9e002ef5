"""Names a recording's inputs, constants and nodes. Programs store the names, so they are fixed."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import count

import torch

from .calling import ModuleArguments
from .internals import name_in_fx, new_namespace
from .modules import joined
from .program import TracedProgram

_NUMBERED = re.compile(r"(.*)_(\d+)")


def name_as_exported(program: TracedProgram, arguments: ModuleArguments) -> None:
    """Gives the names that `torch.export` would. The nodes have them, unless an input does."""
    names = _Names()
    inputs = iter(program.inputs)
    if arguments.is_exportable:
        for keys, leaf in zip(arguments.keys(), arguments.leaves, strict=True):
            spelt = "_".join(re.sub(r"[^a-z0-9]", "_", str(key).lower()) for key in keys)
            name = names.claim(spelt, spelt)
            if isinstance(leaf, torch.Tensor):
                program.names[next(inputs)] = name
    else:
        program.names.update(zip(inputs, arguments.dotted_names(), strict=True))
    numbers = count()
    for node in program.graph.nodes:
        if node.op == "call_function":
            numbered = _NUMBERED.match(node.name)
            node.name = names.claim(node.name, numbered[1] if numbered else node.name)
        elif node in program.state and node not in program.names and node not in program.hidden:
            stack = next(iter(node.users)).meta.get("nn_module_stack") if node.users else None
            path = next(reversed(stack.values()))[0] if stack else ""
            program.names[node] = joined(path, f"lifted_tensor_{next(numbers)}")


def name_as_path(program: TracedProgram, arguments: ModuleArguments) -> None:
    """For a call that cannot be exported, whose nodes bear their overloads: `add_tensor`."""
    program.names.update(zip(program.inputs, arguments.dotted_names(), strict=True))
    unique = new_namespace()
    for node in program.graph.nodes:
        if node.op == "call_function":
            node.name = unique(name_in_fx(node.target.__name__))
        elif node in program.state:
            program.names.setdefault(node, "constant")


class _Names:
    """Settles collisions as export's `placeholder_naming_pass` does."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._highest: defaultdict[str, int] = defaultdict(int)

    def claim(self, name: str, stem: str) -> str:
        if name in self._used:
            name = f"{stem}_{self._highest[stem] + 1}"
        if numbered := _NUMBERED.match(name):
            self._highest[numbered[1]] = max(self._highest[numbered[1]], int(numbered[2]))
        self._used.add(name)
        return name
