"""What files and live objects both come down to."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...ir import Tensor, Type, ValueRole
from ..common.source import Content, Source

Proto = Any
"""A message of TensorFlow's own classes, or of TensorBoard's copies of them."""

WHOLE_GRAPH = "*"
DEFAULT_SIGNATURE = "serving_default"


class Capture(NamedTuple):
    """A variable or a tensor that a function closes over."""

    name: str
    type: Type
    role: ValueRole
    data: Tensor | None = None


@dataclass(repr=False)
class Entry:
    """A graph, and the part of it to lead with."""

    name: str
    description: str
    graph_def: Proto
    op_defs: Iterable[Proto] = ()
    signature: str | None = None
    """If set, only what `inputs` and `outputs` need is in the main graph."""
    inputs: dict[str, str] = field(default_factory=dict)
    """Labels by tensor name."""
    outputs: list[tuple[str, str | None]] = field(default_factory=list)
    """Tensor names, and their labels."""
    function: str | None = None
    """The library function to lead with, in place of the graph."""
    captures: dict[str, Capture] = field(default_factory=dict)
    """By the name of the placeholder or argument that stands for it."""
    warnings: list[str] = field(default_factory=list)
    file: Content | None = None
    """Where the bytes of large tensors are."""
    native: object = None


def choose_signature(source: Source, names: Collection[str]) -> str | None:
    """The one asked for, else the default, else the first."""
    if source.signature is None:
        return DEFAULT_SIGNATURE if DEFAULT_SIGNATURE in names else next(iter(names), None)
    if source.signature not in names:
        raise source.no_such_signature(names)
    return source.signature
