"""One operator at one call, as the counting rules see it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...ir import Node, Value
from .sizing import Sizes


class Uncounted(Exception):
    """The message is the reason, as the user reads it."""


NO_RULE = "no rule"


@dataclass(frozen=True)
class Operands:
    """The sizes of a node's inputs and first result. Each raises `Uncounted` if it is unknown."""

    node: Node
    sizes: Callable[[Value], Sizes]

    @property
    def result(self) -> Sizes:
        if not self.node.outputs:
            raise Uncounted(NO_RULE)
        return self.sizes(self.node.outputs[0])

    def at(self, index: int | None) -> Sizes:
        if (value := self.node.input_at(index)) is None:
            raise Uncounted(NO_RULE)
        return self.sizes(value)
