"""Where in a PyTorch author's modules and code a node came from. It imports no torch."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..common.limits import MAX_NESTING

Scope = tuple[str, ...]

NO_MODULE = "_empty_nn_module_stack_from_metadata_hook"
_FRAME = re.compile(r'^ *File "(.*)", line (\d+), in \S+(?:\n {4}(.*))?', re.MULTILINE)
_TORCH_INTERNALS = re.compile(r"(^|[/\\])torch[/\\]|^<eval_with_key>")


def module_scope(paths: Sequence[str], names: Sequence[str], classes: dict[Scope, str]) -> Scope:
    """The scope for a stack of modules, given as whole paths: `'', 'lm', 'lm.h.0'`.

    `names` holds each module's class, with or without its package. Fills in `classes`.
    """
    paths = paths[:MAX_NESTING]
    scope: Scope = ()
    parent: list[str] = []
    for index, path in enumerate(paths):
        steps = path.split(".")
        if path and steps != parent and path != NO_MODULE:
            # A module that is shared with another parent need not extend this one's path.
            inside = steps[: len(parent)] == parent
            scope += (".".join(steps[len(parent) :]) if inside else path,)
            parent = steps
        if len(names) == len(paths) and path != NO_MODULE:
            classes.setdefault(scope, names[index].rpartition(".")[2])
    return scope


def source_line(stack_trace: str) -> dict[str, str]:
    """The inspector's rows for the innermost frame that is the author's, not PyTorch's."""
    frames = _FRAME.findall(stack_trace)
    if not frames:
        return {}
    authored = [frame for frame in frames if not _TORCH_INTERNALS.search(frame[0])]
    file, line, code = (authored or frames)[-1]
    return {"source": f"{file}:{line}", "code": code.strip()}
