"""One operator with what it was given, and the words that the rules share."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...ir import Argument, CallTypes, Node, Value

Sizes = tuple[int, ...]
_FURTHEST = 12
"""How many operators lie at most between a layer and the one that its result is named after."""
_KEEP_SIZES = ("activation", "norm")
_PASS_ON = ("dropout", "identity", "detach", "cast")


class Explanation(NamedTuple):
    headline: str
    """One sentence that names the layer."""
    detail: str = ""


@dataclass(frozen=True)
class Attempt:
    node: Node
    types: CallTypes
    subject: str
    message: str
    arguments: Sequence[Argument] = ()

    def sizes(self, index: int | None) -> Sizes | None:
        """The shape of an input, if all of it is known."""
        return self._sizes_of(self.node.input_at(index))

    def dtype(self, index: int | None) -> str | None:
        value = self.node.input_at(index)
        return self.types.of(value).dtype if value else None

    def argument(self, index: int) -> Argument:
        return self.arguments[index] if index < len(self.arguments) else Argument()

    def is_weight(self, index: int | None) -> bool:
        return _is_weight(self.node.input_at(index))

    def mentions(self, pattern: str) -> bool:
        """Confirms a cause that the types allow but do not prove."""
        return re.search(pattern, self.message, re.IGNORECASE) is not None

    def origin(self, index: int) -> str:
        """` from conv2`: the nearest layer with weights before an input. It may be empty."""
        return _origin(self.node.input_at(index))

    def flattening(self, index: int) -> str:
        """`, which is 16×6×6 from conv2, flattened`, if that is how an input got its last size."""
        value, sizes = self.node.input_at(index), self.sizes(index)
        for _ in range(_FURTHEST):
            maker = value.producer if value else None
            if maker is None or not sizes or not maker.inputs:
                break
            value = maker.inputs[0]
            before = self._sizes_of(value)
            if maker.spec.meaning == "reshape" and before and before != sizes:
                for start in range(len(before) - 2, -1, -1):
                    if math.prod(before[start:]) == sizes[-1]:
                        merged = before[max(min(start, len(sizes) - 1), 0) :]
                        merged = merged if math.prod(merged) == sizes[-1] else before[start:]
                        return f", which is {by(merged)}{_origin(value)}, flattened"
                break
            keeps = maker.spec.category in _KEEP_SIZES or maker.spec.meaning in _PASS_ON
            if before != sizes or not (keeps or maker.spec.meaning == "reshape"):
                break
        return ""

    def _sizes_of(self, value: Value | None) -> Sizes | None:
        shape = self.types.of(value).shape if value else None
        sizes = tuple(size for size in shape or () if isinstance(size, int))
        return sizes if sizes == shape else None


def layer_name(node: Node) -> str:
    """What the author calls the layer that an operator is the work of. Empty if it is none's."""
    if node.title:
        return node.title
    is_alone = sum(other.scope == node.scope for other in node.graph.nodes) == 1
    is_layer = is_alone and node.spec.category in ("pool", "norm", "activation")
    if not (is_layer or any(map(_is_weight, node.inputs))):
        return ""
    path = re.sub(r"@\d+", "", ".".join(node.scope))
    return f"layer {path}" if path.isdigit() else path


def _is_weight(value: Value | None) -> bool:
    maker = value.producer if value else None
    if maker and maker.inputs and maker.spec.meaning in ("transpose", "cast"):
        value = maker.inputs[0]
    return value is not None and value.role == "weight"


def _origin(value: Value | None) -> str:
    for _ in range(_FURTHEST):
        if value is None or (maker := value.producer) is None:
            break
        if maker.spec.category != "norm" and any(map(_is_weight, maker.inputs)):
            return f" from {name}" if (name := layer_name(maker)) else ""
        data = [v for v in maker.inputs if v and not v.is_constant]
        if len(data) != 1:
            break
        (value,) = data
    return ""


def by(sizes: Iterable[int]) -> str:
    return "×".join(map(str, sizes)) or "a scalar"


def counted(count: int, noun: str, nouns: str = "") -> str:
    return f"{count} {noun if count == 1 else nouns or noun + 's'}"


def axes(count: int) -> str:
    return counted(count, "axis", "axes")
