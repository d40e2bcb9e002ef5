"""Values, nodes and graphs. They are immutable and compare by identity.

A body is stored once however often it is called, so these describe the definition. What differs
between calls comes from `CallTypes`. Members that docs/api.md does not list are internal.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from .errors import ModelError
from .operators import OpSpec
from .types import Quantization, Shape, Tensor, Type

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .shapes import TypeTable

GraphKind = Literal["main", "function", "fusion", "branch", "loop"]
ValueRole = Literal["activation", "constant", "weight"]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Value:
    """A tensor, or another value, that flows between nodes."""

    id: str
    name: str
    graph: Graph
    declared: Type
    """The type that the source states, before any inference."""
    role: ValueRole
    """Weights are the constants that count as parameters."""
    data: Tensor | None
    attrs: Mapping[str, Any]
    producer: Node | None
    consumers: tuple[Node, ...]
    quantization: Quantization | None = None
    """Set where the format keeps it with the tensor, rather than in operators around it."""

    @property
    def dtype(self) -> str | None:
        """A NumPy-style name such as `"float32"`, or None."""
        return self.graph.types.definition(self).dtype

    @property
    def shape(self) -> Shape:
        """None for an unknown rank, else a tuple of int, str (symbolic) or None."""
        return self.graph.types.definition(self).shape

    @property
    def is_constant(self) -> bool:
        return self.role != "activation"

    def numpy(self) -> NDArray[Any]:
        """The data of a constant, read now."""
        if self.data is not None:
            return self.data.numpy()
        if self.is_constant:
            raise ModelError(
                f"The source holds no data for {self.name!r}. Open the model with its weights."
            )
        raise ModelError(f"{self.name!r} is not a constant. Run the model to get its value.")

    def __repr__(self) -> str:
        return f"Value({self.name!r})"


@dataclass(frozen=True, slots=True)
class Binding:
    """How a node's ports meet those of one of its bodies."""

    arguments: tuple[int | None, ...]
    """For each input of the body, the index of the node's input that feeds it."""
    results: tuple[int | None, ...]
    """For each output of the node, the index of the body's output that it returns."""
    carried: tuple[tuple[int, int], ...] = ()
    """Pairs of a body output and the body input that it becomes in the next iteration."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """An operator, as the source lists it."""

    id: str
    name: str
    op: str
    domain: str
    attrs: Mapping[str, Any]
    scope: tuple[str, ...]
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    control_inputs: tuple[Node, ...]
    bodies: Mapping[str, Graph]
    parts: Graph | None
    """What a fused operator stands for. Its inputs and outputs match the node's by position."""
    graph: Graph
    spec: OpSpec
    bindings: Mapping[str, Binding]
    """By role. A body without an entry is bound by position."""
    metadata: Mapping[str, str]
    """Facts about the node's origin for the inspector, such as its source line."""
    title: str | None
    """What its author calls it, where that says more than `op`, as a Keras layer's name does."""
    omitted_outputs: tuple[int, ...]
    """The positions of optional outputs that are absent, which `outputs` leaves out."""

    @property
    def is_stored_tensor(self) -> bool:
        """Whether it is only a constant that its author has named, as a checkpoint lists them."""
        return bool(self.title) and not self.inputs and self.spec.category == "constant"

    def input_at(self, index: int | None) -> Value | None:
        """The input that settings refer to. None if the node has none there."""
        return self.inputs[index] if index is not None and index < len(self.inputs) else None

    def __repr__(self) -> str:
        return f"Node({self.op} {self.name or self.id!r})"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Graph:
    """A model's entry point or a body. Its nodes may read the values of enclosing graphs."""

    key: str
    name: str
    kind: GraphKind
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    nodes: tuple[Node, ...]
    values: Mapping[str, Value]
    """By name, the values that this graph defines."""
    scope_classes: Mapping[tuple[str, ...], str]
    """The class of the module behind a scope, where the source records it."""
    types: TypeTable
    ghosts: tuple[Node, ...] = ()
    """Nodes that an earlier version had. They are drawn, but nothing in the model sees them."""
    openers: tuple[Node, ...] = ()
    """Those of `nodes` that have bodies or parts. They are few, so walks need not pass the rest."""
    failed: Node | None = None
    """The node of the model's failure, if it lies here. It always keeps a box of its own."""

    @property
    def drawn_nodes(self) -> tuple[Node, ...]:
        return self.nodes + self.ghosts

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, {self.kind}, {len(self.nodes)} nodes)"
