"""What `describe` returns."""

from __future__ import annotations

from dataclasses import dataclass

from .findings import Findings
from .layers import Norm, agreed
from .sheet import sheet_of
from .stacks import Stack
from .table import Table


@dataclass(frozen=True)
class Tower:
    """One stack of transformer layers. None is what the graph does not show, or what varies."""

    layers: int | None
    width: int | None
    heads: int | None
    kv_heads: int | None
    experts: int | None
    active_experts: int | None
    norm: Norm | None
    causal: bool | None
    cross_attention: bool | None


class Description(Table):
    """A model's fact sheet. `a | b` sets two side by side."""

    def __init__(self, findings: Findings) -> None:
        super().__init__([sheet_of(findings)])
        self.parameters = findings.parameters
        self.active_parameters = findings.active_parameters
        self.vocabulary = findings.vocabulary
        self.towers = [_tower(stack) for stack in findings.stacks]


def _tower(stack: Stack) -> Tower:
    layers = stack.layers
    mixtures = [layer.mixture for layer in layers if layer.mixture]
    crosses = {layer.cross_attention for layer in layers}
    return Tower(
        layers=None if stack.is_mixed else len(layers),
        width=agreed(layer.width for layer in layers),
        heads=agreed(layer.heads for layer in layers),
        kv_heads=agreed(layer.kv_heads for layer in layers),
        experts=agreed(mixture.count for mixture in mixtures),
        active_experts=agreed(mixture.active for mixture in mixtures),
        norm=agreed(layer.norm for layer in layers),
        causal=agreed(layer.causal for layer in layers),
        cross_attention=True if True in crosses else agreed(crosses),
    )
