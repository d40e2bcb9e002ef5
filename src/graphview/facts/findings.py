"""All that was read from a model, before it is put into words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .stacks import Stack
from .stages import Stages


@dataclass(frozen=True)
class Findings:
    name: str
    parameters: int | None
    active_parameters: int | None = None
    trainable_parameters: int | None = None
    vocabulary: int | None = None
    stacks: Sequence[Stack] = ()
    lone_attentions: int = 0
    """How many attentions lie outside every transformer layer."""
    stages: Stages | None = None
    recurrent: Mapping[tuple[str, int | None], int] = field(default_factory=dict)
    """How many layers there are of each kind and width."""
    shares: Mapping[str, int] = field(default_factory=dict)
    flops: int | None = None
    is_too_large: bool = False
    """Whether its calls multiply beyond what can be read."""
    failure: str = ""
    """Where its call stopped, if it did. What ran would then give wrong counts of layers."""
