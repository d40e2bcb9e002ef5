"""How a model differs from an earlier version, in the terms that drawing it needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .graph import Node
from .shapes import TypeTable

ChangeKind = Literal["fused", "changed", "added", "removed"]
RewriteKind = Literal["fused", "changed", "added", "removed", "folded"]


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    before: tuple[Node, ...] = ()
    """The nodes of the earlier version that it stands for."""
    text: str = ""
    """What a fusion replaced, or the aspects of a node that changed."""


@dataclass(frozen=True, eq=False)
class Changes:
    headline: str
    little_matched: bool
    by_id: Mapping[str, Change]
    """For nodes and ghosts."""
    folded: Mapping[str, list[Node]]
    """By node id, the earlier nodes that computed what it now has as constants."""
    rewrites: list[tuple[RewriteKind, str, tuple[Node, ...]]]
    """The summary's rows, with the nodes of the two versions compared."""
    stand_ins: Mapping[Node, Node]
    """For a node of either version, the node, part or ghost that is drawn for it."""
    types_before: TypeTable
