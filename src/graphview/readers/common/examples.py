"""Reads a live model from `inputs=` that leave something open, by trying each way to call it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from ...ir import Model, ModelError, Value, settings_of
from ...ir.settings import Lookup

Sizes = tuple[int | None, ...]
Reader = Callable[[Any], Model]
Maker = Callable[[Sizes, bool], object]
"""Given a shape, and whether it holds integers, returns an example."""


class CallError(ModelError):
    """A model's call failed, in a format that cannot draw it up to there."""

    def __init__(self, message: str, progress: int = 0) -> None:
        super().__init__(message)
        self.progress = progress
        """Larger for a call that got further."""


@dataclass(frozen=True)
class _Attempt:
    outcome: Model | ModelError
    has_run: bool
    merit: int
    """How far a failed call got. One that ran loses a point for each float that is looked up."""

    @classmethod
    def of(cls, read: Callable[[], Model]) -> _Attempt:
        try:
            model = read()
        except ModelError as error:
            return cls(error, False, error.progress if isinstance(error, CallError) else -1)
        if model.failure:
            return cls(model, False, len(model.main.nodes))
        floats = (value for value in model.main.inputs if "float" in (value.declared.dtype or ""))
        return cls(model, True, -sum(map(_is_looked_up, floats)))

    @property
    def rank(self) -> tuple[bool, int]:
        return self.has_run, self.merit

    @property
    def is_perfect(self) -> bool:
        return self.rank == (True, 0)

    def model(self) -> Model:
        if isinstance(self.outcome, ModelError):
            raise self.outcome
        return self.outcome


def read_first_that_runs(candidates: Iterable[Any], read: Reader) -> Model:
    """The model of the first inputs that it runs on, or else of those that got furthest."""
    attempts = []
    for inputs in candidates:
        attempts.append(_Attempt.of(partial(read, inputs)))
        if attempts[-1].has_run:
            break
    return max(attempts, key=lambda attempt: attempt.rank).model()


def read_arguments(inputs: Any, make: Maker, read: Reader) -> Model:
    """Like `read_shapes`, and tries a list as the arguments, then as one argument."""
    if not isinstance(inputs, list):
        return read_shapes(inputs, make, read)
    candidates = [tuple(inputs)] if _is_shape(tuple(inputs)) else [tuple(inputs), (inputs,)]
    return read_first_that_runs(candidates, partial(read_shapes, make=make, read=read))


def read_shapes(inputs: Any, make: Maker, read: Reader) -> Model:
    """Reads a model with an example in place of each shape among the inputs.

    A tuple of numbers may also be an argument, such as the size to scale an image to. That reading
    comes first if there are tensors beside it.
    """
    leaves = list(_leaves(inputs))
    shapes = [leaf for leaf in leaves if _is_shape(leaf)]
    if not shapes:
        return read(inputs)

    def with_integers(chosen: frozenset[int]) -> _Attempt:
        positions = count()
        return _Attempt.of(
            lambda: read(_replaced(inputs, lambda shape: make(shape, next(positions) in chosen)))
        )

    def as_given() -> _Attempt:
        return _Attempt.of(partial(read, inputs))

    if any(hasattr(leaf, "shape") for leaf in leaves):
        if (given := as_given()).is_perfect:
            return given.model()
        return max(given, _best_types(len(shapes), with_integers), key=lambda a: a.rank).model()
    best = _best_types(len(shapes), with_integers)
    if not best.has_run and not _is_shape(inputs) and (given := as_given()).has_run:
        return given.model()
    return best.model()


def fixed_sizes(shape: Sizes) -> tuple[int, ...]:
    """The sizes of an example. None, as for an open batch, becomes 1."""
    sizes = tuple(1 if size is None else size for size in shape)
    if min(sizes) < 0:
        raise ModelError(f"The shape {tuple(shape)} has a negative size. Pass 1 for an open one.")
    return sizes


def _best_types(shapes: int, attempt: Callable[[frozenset[int]], _Attempt]) -> _Attempt:
    """Starts with floats, and turns one shape after another into integers while that helps."""
    chosen: frozenset[int] = frozenset()
    best, everything = attempt(chosen), frozenset(range(shapes))
    while not best.is_perfect and chosen != everything:
        for step in dict.fromkeys([*(chosen | {at} for at in everything - chosen), everything]):
            if (tried := attempt(step)).rank > best.rank:
                chosen, best = step, tried
                break
        else:
            break
    return best


def _is_shape(item: object) -> bool:
    if not isinstance(item, tuple) or hasattr(item, "_fields"):
        return False
    kinds = set(map(type, item))
    return int in kinds and kinds <= {int, type(None)}


def _leaves(item: Any) -> Iterator[Any]:
    if isinstance(item, Mapping | list | tuple) and not _is_shape(item):
        for member in item.values() if isinstance(item, Mapping) else item:
            yield from _leaves(member)
    else:
        yield item


def _replaced(item: Any, example: Callable[[Sizes], object]) -> Any:
    if _is_shape(item):
        return example(item)
    if not any(map(_is_shape, _leaves(item))):
        return item
    if isinstance(item, Mapping):
        return {key: _replaced(member, example) for key, member in item.items()}
    members = [_replaced(member, example) for member in item]
    return type(item)(*members) if hasattr(item, "_fields") else type(item)(members)


def _is_looked_up(given: Value) -> bool:
    """Whether the whole of an input, perhaps cast or rearranged, picks an embedding's rows."""
    pending = [given]
    for value in pending:
        for node in value.consumers:
            if node.spec.meaning in ("cast", "identity", "reshape", "transpose"):
                pending += node.outputs
            elif isinstance(lookup := settings_of(node), Lookup):
                table = node.input_at(lookup.table)
                if node.input_at(lookup.indices) is value and table and table.role == "weight":
                    return True
    return False
