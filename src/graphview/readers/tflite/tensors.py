"""What the file says about each tensor."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ...ir import Quantization, Tensor, Type, ValueRole
from ..common.source import Content
from .data import DTYPES, Sparsity, constant
from .tables import FlatbufferDamage, Span, Table, check_index

_LEARNABLE = re.compile(r"b?float|complex|u?int(2|4|8|16)$")
_BLOCKWISE, _MULTI_AXIS = 2, 3


class TensorFacts(NamedTuple):
    name: str
    type: Type
    data: Tensor | None
    attrs: dict[str, Any]

    @property
    def quantization(self) -> Quantization | None:
        attrs = self.attrs
        if "scale" not in attrs:
            return None
        axis = attrs.get("quantized_dimension", 0)
        return Quantization(attrs["scale"], attrs.get("zero_point", 0), axis)

    def role_as_constant(self, is_bias: bool) -> ValueRole:
        shape = self.type.shape
        if not shape or 0 in shape or "variable" in self.attrs:
            return "constant"
        return "weight" if is_bias or _LEARNABLE.match(self.type.dtype or "") else "constant"


def stored_span(table: Table, inline_slot: int, offset_slot: int) -> Span:
    """Bytes that are in the flatbuffer, or after it as in models over 2 GB."""
    offset = table.number(offset_slot, "<Q")
    if offset > 1:  # 1 is the converter's placeholder.
        return table.file.span(offset, table.number(offset_slot + 1, "<Q"))
    return table.vector(inline_slot)


class TfliteTensorReader:
    def __init__(self, model: Table, subgraphs: Sequence[Table], content: Content) -> None:
        self._content = content
        self._buffers = [stored_span(buffer, 0, 1) for buffer in model.tables(4)] or [Span()]
        # Older files have no has_rank, and their empty shapes are taken for scalars.
        self._states_ranks = any(t.number(8, "B") for g in subgraphs for t in g.tables(0))

    def read(self, table: Table, index: int) -> TensorFacts:
        name = table.text(3) or f"tensor {index}"
        dtype = DTYPES.get(table.number(1, "b"))
        shape = table.integers(0)
        span = self._buffers[check_index(table.number(2, "<I"), len(self._buffers), "buffer")]
        attrs: dict[str, Any] = {"tensor index": index}
        if quantization := table.table(4):
            attrs |= _quantization(quantization)
        if table.number(5, "B"):
            attrs["variable"] = True
        if external := table.number(10, "<I"):
            attrs["external buffer"] = external
        sparsity = Sparsity.of(found) if (found := table.table(6)) else None
        if sparsity:
            attrs["sparse"] = True
        data = None
        if span.size or sparsity or (0 in shape and min(shape) == 0):
            if span.size and min(shape, default=0) < 0:
                raise FlatbufferDamage(f"the constant {name!r} has a negative size")
            data = constant(table, self._content, span, name, dtype, shape, sparsity)
        dims = tuple(dim if dim >= 0 else None for dim in table.integers(7) or shape)
        is_ranked = dims or data or table.number(8, "B") or not self._states_ranks
        return TensorFacts(name, Type(dtype, dims if is_ranked else None), data, attrs)


def _quantization(table: Table) -> dict[str, Any]:
    arrays = {
        "scale": table.array(2, "<f4"),
        "zero_point": table.array(3, "<i8"),
        "min": table.array(0, "<f4"),
        "max": table.array(1, "<f4"),
    }
    attrs = {name: _single(array) for name, array in arrays.items() if array.size}
    if arrays["scale"].size > 1:
        attrs["quantized_dimension"] = table.number(6, "<i")
    kind, details = table.number(4, "B"), table.table(5)
    if details and kind in (_BLOCKWISE, _MULTI_AXIS):
        attrs["scale tensor"] = details.number(0, "<i")
        if (zero_points := details.number(1, "<i")) >= 0:
            attrs["zero_point tensor"] = zero_points
        attrs["block_size"] = details.number(2, "<i")
        if dims := details.integers(3):
            attrs["block_shape" if kind == _BLOCKWISE else "quantized_dimensions"] = list(dims)
    elif details:
        attrs["quantization"] = "custom"
    return attrs


def _single(array: NDArray[Any]) -> Any:
    return array.item() if array.size == 1 else array
