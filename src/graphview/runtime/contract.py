"""What a runner is given, and what it reports.

A runner is a module `runners/<format>.py` with `execute(model, feeds, record)`. `feeds` has one
checked array for each of `model.main.inputs`. It calls `record` for every result that it can
observe, at each call, as early as it can, and does not write to that array afterwards. On failure
it records what it can and raises `RunFailure`. A missing weight or package is a `ModelError`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..analysis.tracing import CallPath
from ..ir import Node, Value

Feeds = dict[Value, NDArray[Any]]
Record = Callable[[CallPath, Value, NDArray[Any]], None]
Key = tuple[tuple[tuple[str, str], ...], str]


def key(path: CallPath, value: Value) -> Key:
    """A value at one call, by ids, so that it also holds for an annotated copy of the model."""
    return tuple((node.id, role) for node, role in path), value.id


class RunFailure(Exception):
    """The runtime stopped, at `node` if it can be told where."""

    def __init__(self, message: str, node: Node | None = None, path: CallPath = ()) -> None:
        super().__init__(message)
        self.message = message
        self.node = node
        self.path = path
