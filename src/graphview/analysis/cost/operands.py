"""One operator at one call, as the rules see it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...ir import Node, Value

Sizes = tuple[int, ...]


class Uncounted(Exception):
    """The message is the reason, as the user reads it."""


NO_RULE = "no rule"


@dataclass(frozen=True)
class Operands:
    node: Node
    attrs: Mapping[str, Any]
    sizes: Callable[[Value], Sizes]
    """Raises `Uncounted` for a shape that is not all numbers."""

    @property
    def result(self) -> Sizes:
        if not self.node.outputs:
            raise Uncounted(NO_RULE)
        return self.sizes(self.node.outputs[0])

    def at(self, index: int) -> Sizes:
        if index >= len(self.node.inputs) or (value := self.node.inputs[index]) is None:
            raise Uncounted(NO_RULE)
        return self.sizes(value)

    def named(self, pattern: str) -> list[Sizes]:
        """The shapes of the inputs whose port names match."""
        ports = zip(self.node.spec.input_names, self.node.inputs, strict=False)
        return [self.sizes(value) for name, value in ports if value and re.fullmatch(pattern, name)]

    def attr(self, *names: str) -> Any:
        """The first of these attributes that is set."""
        return next((self.attrs[name] for name in names if self.attrs.get(name)), None)

    def is_called(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.node.op, re.IGNORECASE))
