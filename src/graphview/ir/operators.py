"""What a reader says about an operator type, so that no later stage learns a format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .meanings import Meaning
from .settings import Settings

Category = Literal[
    "linear",
    "conv",
    "attention",
    "recurrent",
    "embedding",
    "activation",
    "norm",
    "pool",
    "reduce",
    "math",
    "layout",
    "quantize",
    "control",
    "constant",
    "other",
]


class ScalePorts(NamedTuple):
    """Where an operator takes the scales of quantised tensors. A zero point follows its scale."""

    result: int | None = None
    """The input that is the scale of its first result."""
    scaled: tuple[int, ...] = ()
    """The inputs whose scale is the next input."""
    axis: str = ""
    """The attribute that gives the axis of a scale with several entries."""


@dataclass(frozen=True, slots=True)
class OpSpec:
    """Shared by every node of one operator type."""

    category: Category = "other"
    meaning: Meaning | None = None
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()
    commutative: bool = False
    """Whether the order of the arguments is irrelevant, so the picture need not name ports."""
    doc: Callable[[], str] | None = None
    """Returns the operator's documentation, in Markdown."""
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The values of the attributes that a node leaves out."""
    describe: Callable[[Any, Any], Settings | None] | None = field(default=None, compare=False)
    """Given a `Node` and its `CallTypes`, returns its settings. Call it through `settings_of`."""
    scales: ScalePorts = field(default=ScalePorts(), compare=False)


def port_names(names: tuple[str, ...], count: int) -> list[str]:
    """Names `count` ports. Extra ones share the last name, as variadic arguments do."""
    if count <= len(names):
        return list(names[:count])
    if not names:
        return [str(index) for index in range(count)]
    return [*names[:-1], *(f"{names[-1]}[{index}]" for index in range(count - len(names) + 1))]


UNKNOWN_OP = OpSpec()
