"""How far the tensors of two runs are apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.tracing import CallPath
from ..ir import Model, Node, Value
from ..ir.calls import Captures
from .contract import Key, key
from .counterparts import counterparts
from .dequantizing import real_values
from .observations import Observed, title
from .quantizer_faults import range_fault

_Seen = Mapping[Key, Observed]
_Pair = tuple[Observed, _Seen, Observed, _Seen]
"""An original and its version, each with the run that it is from."""
# Relative errors. Below the first, float32 rounding explains one; above the second, nothing does.
_ROUNDING_ERROR, _CLEAR_ERROR = 1e-5, 1e-2
# Between those, an error stands out if it is at least this share of the run's largest.
_SHARE_OF_LARGEST = 0.1
_ROWS_PER_TABLE = 5


@dataclass(frozen=True)
class DriftReport:
    """A drift in words. The view shows the sentences, and printing adds the tables."""

    headline: str
    notes: list[str]
    tables: dict[str, list[str]]
    """Each table's rows, by its title."""

    def __str__(self) -> str:
        tables = (line for title, rows in self.tables.items() for line in (f"{title}:", *rows))
        return "\n".join([self.headline, *self.notes, *tables])


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """What `Run.drift` found. Print it for a summary."""

    by_value: dict[Key, float]
    errors: dict[str, float]
    """By name, each value's relative error: the largest, if it is computed at several calls."""
    first: Node | None
    """Where the runs part: the first operator whose error stands out."""
    first_path: CallPath
    report: DriftReport

    def __repr__(self) -> str:
        return str(self.report)


def measure_drift(model: Model, seen: _Seen, other_model: Model, other_seen: _Seen) -> Drift:
    """Compares each tensor in `seen` with its counterpart in the other run."""
    # Matching expects the model that was rewritten first.
    is_first = _rewriting(model) < _rewriting(other_model)
    sides = [(model, seen), (other_model, other_seen)]
    (before, old), (after, new) = sides if is_first else sides[::-1]
    is_original = _conversions(model) < _conversions(other_model)
    found: dict[Key, float] = {}
    pairs: dict[Key, _Pair] = {}
    conversions: dict[Key, list[_Pair]] = {}
    dropped = 0
    for first_seen, second_seen, is_same, may_be_reordered in counterparts(before, old, after, new):
        own, other = (first_seen, second_seen) if is_first else (second_seen, first_seen)
        if own.array is None or other.array is None:
            dropped += 1
            continue
        pair = (own, seen, other, other_seen) if is_original else (other, other_seen, own, seen)
        error = _error(*pair)
        if error is None or (may_be_reordered and error > _ROUNDING_ERROR):
            continue
        if not is_same and error > _CLEAR_ERROR:
            conversions.setdefault(key(own.path, own.value), []).append(pair)
        if is_same or key(own.path, own.value) not in found:
            found[key(own.path, own.value)] = error
            pairs[key(own.path, own.value)] = pair
    by_value = {at: found[at] for at in seen if at in found}
    errors: dict[str, float] = {}
    for at, error in by_value.items():
        errors[seen[at].value.name] = max(error, errors.get(seen[at].value.name, 0))
    used = _of_use(model, seen, by_value)
    largest = max(used.values(), default=0)
    threshold = min(max(largest * _SHARE_OF_LARGEST, _ROUNDING_ERROR), _CLEAR_ERROR)
    inputs = [key((), value) for value in model.main.inputs]
    parted = (at for at, error in used.items() if error > threshold and at not in inputs)
    first = next((at for at in parted if seen[at].value.producer), None)
    node = seen[first].value.producer if first else None

    notes = [f"{len(by_value):,} of {len(seen):,} tensors were compared."]
    if dropped:
        notes.append(f"{dropped:,} pairs are past the memory budget. Run with a larger budget=.")
    if any(by_value.get(at, 1) > _CLEAR_ERROR for at in inputs):
        notes.append("The inputs differ. To compare the models alone, pass both the same inputs.")
    tables = {}
    if first and node:
        headline = f"The runs part at {title(node)}, by {_percent(by_value[first])}."
        reads = [key(seen[first].path, v) for v in node.inputs if v and not v.is_constant]
        # A model without quantisers first differs one operator after the other's quantiser.
        suspects = [
            (f"The quantised range of its input {seen[at].value.name!r}", pair)
            for at in reads
            for pair in conversions.get(at, ())
        ]
        notes = [*islice(_range_faults([*suspects, ("Its range", pairs[first])]), 1), *notes]
        if any(at not in by_value for at in reads):
            notes.append(
                "Not all of that operator's inputs were compared, so they may part earlier."
            )
        outputs = [value.name for value in model.main.outputs if value.name in errors]
        tables = {
            "At the outputs": _rows(outputs, errors),
            "Grows most at": _rises(seen, used, threshold),
            "Furthest apart": _rows(_without_repeats([seen[at].value for at in used]), errors),
        }
    elif by_value.keys() - inputs:
        headline = f"The compared tensors {'agree up to rounding' if largest else 'are equal'}."
    else:
        headline = "No result of one run could be compared with the other."
    report = DriftReport(headline, notes, {name: rows for name, rows in tables.items() if rows})
    return Drift(by_value, errors, node, seen[first].path if first else (), report)


def _of_use(model: Model, seen: _Seen, errors: Mapping[Key, float]) -> dict[Key, float]:
    """Leaves out results that reach no output, as those of an operator that an edit bypassed."""
    captures = Captures()
    needed: set[Node] = set()
    pending = [value.producer for value in model.main.outputs]
    while pending:
        if (node := pending.pop()) and node not in needed:
            needed.add(node)
            pending += [*node.control_inputs, *(value.producer for value in captures.reads(node))]

    def is_used(each: Observed) -> bool:
        maker = each.path[0][0] if each.path else each.value.producer
        return maker is None or maker in needed or not needed

    return {at: error for at, error in errors.items() if is_used(seen[at])}


def _without_repeats(values: list[Value]) -> list[str]:
    """The names, except where a value only restores another of them from integers."""
    listed = set(values)
    own = (
        value
        for value in values
        if not (maker := value.producer)
        or maker.spec.meaning != "dequantize"
        or maker.input_at(0) not in listed
    )
    return list(dict.fromkeys(value.name for value in own))


def _range_faults(suspects: list[tuple[str, _Pair]]) -> Iterator[str]:
    for subject, (original, old, version, new) in suspects:
        exact, restored = real_values(original, old), real_values(version, new)
        if exact is None or restored is None or version.array is None or exact.dtype.kind != "f":
            continue
        if fault := range_fault(exact, version.array, restored):
            yield f"{subject} is {fault}"


def _percent(error: float) -> str:
    return f"{error:,.0%}" if error >= 1 else f"{error * 100:.2g}%"


def _rows(names: list[str], errors: Mapping[str, float]) -> list[str]:
    worst = sorted(names, key=lambda name: -errors[name])[:_ROWS_PER_TABLE]
    return [f"{_percent(errors[name]):>9}  {name}" for name in worst]


def _rises(seen: _Seen, by_value: Mapping[Key, float], threshold: float) -> list[str]:
    """Rows for the operators whose error most exceeds that of the compared tensors upstream."""
    carried: dict[Key, float] = {}
    rises: list[tuple[float, float, Node]] = []
    for at, each in seen.items():
        node = each.value.producer
        inputs = node.inputs if node else ()
        reads = [key(each.path, value) for value in inputs if value and not value.is_constant]
        is_known = node is not None and all(read in carried for read in reads)
        entering = max((carried.get(read, 0) for read in reads), default=0)
        if at in by_value:
            carried[at] = by_value[at]
            if node and is_known and by_value[at] - entering > threshold:
                rises.append((entering, by_value[at], node))
        elif is_known:
            carried[at] = entering
    rises.sort(key=lambda rise: rise[0] - rise[1])
    return [
        f"{_percent(leaving):>9}  {title(node)}, from {_percent(entering)}"
        for entering, leaving, node in rises[:_ROWS_PER_TABLE]
    ]


def _rewriting(model: Model) -> tuple[int, ...]:
    """Grows as a model is quantised, is given a runtime's own operators, or is fused."""
    nodes = model.nodes()
    is_quantized = _conversions(model) > 0
    return is_quantized, sum(bool(n.domain) and not n.bodies for n in nodes), -len(nodes)


def _conversions(model: Model) -> int:
    """Counts the nodes that quantise, dequantise or give a quantised result."""
    return sum(
        node.spec.category == "quantize" or any(value.quantization for value in node.outputs)
        for node in model.nodes()
    )


def _error(original: Observed, old: _Seen, version: Observed, new: _Seen) -> float | None:
    """The norm of the difference over that of the original. Unlike NaNs count as 1 at least."""
    if original.shape != version.shape or "string" in (original.dtype, version.dtype):
        return None
    ours, theirs = real_values(original, old), real_values(version, new)
    if ours is None or theirs is None or (ours.dtype.kind in "iu") != (theirs.dtype.kind in "iu"):
        return None
    finite = np.isfinite(ours) & np.isfinite(theirs)
    floor = float(not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True))
    ours, theirs = _wide(ours[finite]), _wide(theirs[finite])
    scale = max(np.abs(ours).max(initial=0), np.abs(theirs).max(initial=0))
    if not scale:
        return floor
    size = np.linalg.norm(ours / scale) or np.linalg.norm(theirs / scale)
    return max(float(np.linalg.norm(ours / scale - theirs / scale) / size), floor)


def _wide(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)
