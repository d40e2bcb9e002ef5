"""What the inspector shows of a tensor's elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..analysis.statistics import Statistics, statistics_of
from ..ir import Value
from .places import Place
from .text import attribute_text
from .wire.messages import TensorStats

if TYPE_CHECKING:
    from numpy.typing import NDArray

SAMPLE_ELEMENTS = 24


def value_at(place: Place, value_id: str) -> Value | None:
    """The value behind one of a box's pins."""
    ports = [value for node in place.nodes for value in (*node.inputs, *node.outputs)]
    for value in (*ports, *(leaf.value for leaf in place.part.leaves)):
        if value is not None and value.id == value_id:
            return place.call.origin(value)
    return None


def describe_tensor(array: NDArray[Any]) -> TensorStats:
    return describe_statistics(statistics_of(array), array)


def describe_statistics(found: Statistics, array: NDArray[Any] | None) -> TensorStats:
    measures = {
        "minimum": found.minimum,
        "maximum": found.maximum,
        "mean": found.mean,
        "deviation": found.deviation,
    }
    counts = {"zeros": found.zeros, "NaN": found.nans, "infinite": found.infinities}
    rows = [("elements", f"{found.size:,}")]
    rows += [(name, _number(value)) for name, value in measures.items() if value is not None]
    rows += [(name, f"{n:,} ({100 * n / found.size:.3g}%)") for name, n in counts.items() if n]
    sample = "" if array is None else attribute_text(array.reshape(-1)[:SAMPLE_ELEMENTS])
    if sample and found.size > SAMPLE_ELEMENTS:
        sample = f"{sample.removesuffix(']')}, …]"
    return {
        "rows": rows,
        "histogram": list(found.histogram),
        "bounds": (_number(found.minimum), _number(found.maximum)),
        "sample": sample,
    }


def _number(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.4g}"
