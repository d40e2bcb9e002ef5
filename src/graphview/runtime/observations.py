"""What a run saw, and the budget within which its arrays are kept."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from numpy.typing import NDArray

from ..analysis.mistakes import Explanation
from ..analysis.statistics import Statistics
from ..analysis.tracing import CallPath
from ..ir import CallTypes, Graph, ModelError, Node, Type, Value
from ..ir.calls import arguments, insides
from .contract import Key, key
from .held import Held, HeldArray, Summary

BUDGET = 512 << 20
_SECONDS_BETWEEN_REPORTS = 0.25


@dataclass(frozen=True, eq=False)
class Observed:
    """One value at one call."""

    path: CallPath
    value: Value
    held: Held
    before_writes: Observed | None = None
    """For an output that was later written to in place, what its producer gave."""

    @property
    def dtype(self) -> str:
        return self.held.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.held.shape

    @property
    def statistics(self) -> Statistics:
        return self.held.statistics

    @property
    def array(self) -> NDArray[Any] | None:
        """None past the budget."""
        return self.held.array


@dataclass(frozen=True, eq=False)
class Fault:
    kind: Literal["non-finite", "failure"]
    node: Node | None
    """None where the runtime failed without saying where."""
    path: CallPath
    message: str
    inside_body: bool = False
    """Whether the node only owns the body, which could not be observed, where it happened."""
    input_shapes: tuple[tuple[int, ...] | None, ...] = ()
    """For each of the node's inputs. None for one that is absent or was not seen."""
    value: Value | None = None
    """The non-finite result, or the input or weight that was so from the start."""
    is_nan: bool = False
    """Whether it starts as a NaN rather than as an infinity."""
    reaches_outputs: bool = False
    explanation: Explanation | None = None
    """Of a failure, where the inputs show a common mistake."""


class Recorder:
    """Keeps tensors until the budget is spent, and after that their statistics.

    What an attention's maps are made from takes the room of the latest other tensors.
    """

    def __init__(self, main: Graph, budget: float, report: Callable[[str], None] | None) -> None:
        self.observed: dict[Key, Observed] = {}
        self._ends = {*main.inputs, *main.outputs}
        self._outputs = set(main.outputs) - set(main.inputs)
        self._total = len(main.nodes)
        self._done: set[Node] = set()
        self.left = budget
        # A call's arguments and results are the very arrays of its caller. Holding each one here
        # keeps its id from being reused.
        self._kept: dict[int, tuple[object, Held]] = {}
        self._yielding: dict[Held, tuple[int, list[Key]]] = {}
        self._report = report
        self._reported = time.monotonic()

    def record(self, path: CallPath, value: Value, tensor: NDArray[Any] | Held) -> None:
        at, is_wanted = key(path, value), _is_of_attention(value)
        if id(tensor) in self._kept:
            held = self._kept[id(tensor)][1]
        else:
            held = tensor if isinstance(tensor, Held) else HeldArray(tensor)
            if is_wanted and held.nbytes > self.left:
                self._make_room(held.nbytes)
            if held.nbytes <= self.left or value in self._ends:
                self.left -= held.nbytes
                if (held := held.kept()) is tensor or not isinstance(tensor, Held):
                    self._kept[id(tensor)] = tensor, held
                self._yielding[held] = id(tensor), []
            else:
                held = Summary(held)
        if is_wanted or value in self._ends:
            self._yielding.pop(held, None)
        elif held in self._yielding:
            self._yielding[held][1].append(at)
        earlier = self.observed.get(at) if value in self._outputs and value.consumers else None
        self.observed[at] = Observed(path, value, held, earlier)
        if not path and value.producer:
            self._done.add(value.producer)
        if self._report and time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self._report(f"Running: {len(self._done):,} of {self._total:,} operators")

    def _make_room(self, size: int) -> None:
        if self.left + sum(held.nbytes for held in self._yielding) < size:
            return
        while self.left < size:
            held, (source, keys) = self._yielding.popitem()
            self.left += held.nbytes
            if self._kept.get(source, (None, None))[1] is held:
                del self._kept[source]
            summary = Summary(held)
            for at in keys:
                self.observed[at] = replace(self.observed[at], held=summary)


def _is_of_attention(value: Value) -> bool:
    producer = value.producer
    if producer and (producer.spec.meaning == "softmax" or producer.spec.category == "attention"):
        return True
    return any(node.spec.category == "attention" for node in value.consumers)


class RunTypes(CallTypes):
    """The real shapes and elements at one call of a run, and inferred types for the rest."""

    def __init__(
        self, inferred: CallTypes, observed: Mapping[Key, Observed], path: CallPath
    ) -> None:
        self._inferred = inferred
        self._observed = observed
        self._path = path

    def of(self, value: Value) -> Type:
        seen = self._observed.get(key(*source_of(self._path, value)))
        return Type(seen.dtype, seen.shape) if seen else self._inferred.of(value)

    def attrs(self, node: Node) -> Mapping[str, Any]:
        return self._inferred.attrs(node)

    def computed(self, value: Value) -> NDArray[Any] | None:
        seen = self._observed.get(key(*source_of(self._path, value)))
        return seen.array if seen else None

    def array_of(self, value: Value) -> NDArray[Any] | None:
        """The elements of a result or of a constant, or None if they cannot be had."""
        if (array := self.computed(value)) is not None:
            return array
        with suppress(ModelError):
            return source_of(self._path, value)[1].numpy()
        return None


def source_of(path: CallPath, value: Value) -> tuple[CallPath, Value]:
    """Follows an argument or a captured value out to the call that defines it."""
    while path:
        node, role = path[-1]
        if value.graph is insides(node)[role]:
            outer = arguments(node, role).get(value)
            if outer is None:
                break
            value = outer
        path = path[:-1]
    return path, value


def input_shapes(
    observed: Mapping[Key, Observed], path: CallPath, node: Node
) -> tuple[tuple[int, ...] | None, ...]:
    def shape(value: Value) -> tuple[int, ...] | None:
        for depth in range(len(path), -1, -1):  # It may be captured from an enclosing graph.
            if seen := observed.get(key(path[:depth], value)):
                return seen.shape
        sizes = tuple(dim for dim in value.shape or () if isinstance(dim, int))
        return sizes if value.is_constant and sizes == value.shape else None

    return tuple(shape(value) if value else None for value in node.inputs)


def title(node: Node) -> str:
    module = node.metadata.get("module")
    name = "" if node.name == node.op else f" {node.name or node.id!r}"
    return node.op + name + (f" in {module}" if module else "")
