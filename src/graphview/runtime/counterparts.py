"""Pairs the tensors of two runs, as a comparison pairs the values of their models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..analysis.compare import Comparison, compare_models
from ..analysis.tracing import CallPath
from ..ir import Model, Value
from .contract import Key, key
from .observations import Observed

_Seen = Mapping[Key, Observed]


class Counterparts(NamedTuple):
    original: Observed
    version: Observed
    is_same: bool = True
    """False for a converted copy, such as a quantised one."""
    may_be_reordered: bool = False
    """Whether the version may hold its elements in another order, though its shape is the same."""


def counterparts(before: Model, old: _Seen, after: Model, new: _Seen) -> Iterator[Counterparts]:
    if before.native is after.native:
        yield from (Counterparts(old[at], seen) for at, seen in new.items() if at in old)
        return
    comparison = compare_models(before, after)
    matches, inlined = comparison.matches, comparison.inlined
    # An output means the same in both, whatever was done on the way.
    outputs = {value.name: value for value in inlined.model.main.outputs}
    ends = {value: outputs[value.name] for value in after.main.outputs if value.name in outputs}
    reordered = _reordered(comparison) - ends.keys()
    for seen in new.values():
        value, path = seen.value, _old_path(comparison, seen.path)
        match = ends.get(value) or matches.values.get(value)
        is_same = match is not None
        if match is None and value in matches.converted:
            match = matches.relayed[value]
        if match is None or path is None or value.is_constant:
            continue
        for calls, source in inlined.origins(match):
            if original := old.get(key((*path, *calls), source)):
                yield Counterparts(original, seen, is_same, value in reordered)


def _old_path(comparison: Comparison, path: CallPath) -> CallPath | None:
    found: CallPath = ()
    for node, role in path:
        if node not in comparison.matches.pairs:
            return None
        calls, original = comparison.inlined.origin(comparison.matches.pairs[node])
        found += (*calls, (original, role))
    return found


def _reordered(comparison: Comparison) -> set[Value]:
    """The values around a new change of layout, as far as those that keep their names."""
    matches, types = comparison.matches, comparison.after.types.fast()

    def rank(value: Value) -> int | None:
        shape = types.of(value).shape
        return None if shape is None else len(shape)

    def is_open(value: Value) -> bool:
        old = matches.behind(value)
        return not value.is_constant and (old is None or old.name != value.name)

    pending = [
        value
        for node in (*comparison.added, *comparison.aspects)
        if node.spec.category == "layout" and node.spec.meaning in ("transpose", None)
        if node not in matches.pairs or matches.pairs[node].name != node.name
        for value in (*node.inputs[:1], *node.outputs)
        if value and is_open(value)
    ]
    found = set(pending)
    for value in pending:
        for node in filter(None, (value.producer, *value.consumers)):
            for other in filter(None, (*node.inputs, *node.outputs)):
                is_alike = len({rank(value), rank(other)} - {None}) <= 1
                if other not in found and is_open(other) and is_alike:
                    found.add(other)
                    pending.append(other)
    return found
