"""Turns the bytes of a constant into an array, on request."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import ModelError, Tensor
from ..common.dtypes import numpy_dtype
from ..common.source import Content, MemoryFile
from .tables import Span, Table

# By the schema's TensorType, which has grown since the `tflite` package was made.
_TENSOR_TYPES = """float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64
    complex128 uint64 resource variant uint32 uint16 int4 bfloat16 int2 uint4 float8_e4m3fn
    float8_e5m2"""
DTYPES = dict(enumerate(_TENSOR_TYPES.split()))
_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_INDEX_DTYPES = {1: "<i4", 2: "<u2", 3: "u1"}
_SMALL_BYTES = 256

Indices = tuple[Span, str]


@dataclass(frozen=True, slots=True)
class Sparsity:
    """A tensor stored one dimension after another, each either whole or as compressed rows."""

    order: tuple[int, ...]
    blocked: tuple[int, ...]
    """The dimensions that are cut into blocks. Each adds a dimension after the tensor's own."""
    levels: tuple[int | tuple[Indices, Indices], ...]
    """In `order`: a whole dimension's size, or a compressed one's segments and indices."""

    @classmethod
    def of(cls, table: Table) -> Sparsity:
        levels = tuple(
            (_indices(level, 2), _indices(level, 4))
            if level.number(0, "b")
            else level.number(1, "<i")
            for level in table.tables(2)
        )
        return cls(table.integers(0), table.integers(1), levels)

    def expand(self, stored: NDArray[Any], shape: tuple[int, ...], file: Content) -> NDArray[Any]:
        positions: NDArray[Any] = np.zeros(1, np.int64)
        coordinates: dict[int, NDArray[Any]] = {}
        sizes = {}
        for axis, level in zip(self.order, self.levels, strict=True):
            if isinstance(level, int):
                if level * len(positions) > math.prod(shape):
                    raise ValueError("a sparse dimension is larger than the tensor")
                sizes[axis] = level
                counts = np.full(len(positions), level)
                here = np.tile(np.arange(level), len(positions))
            else:
                segments, here = (
                    np.frombuffer(file.read(*span), dtype).astype(np.int64) for span, dtype in level
                )
                counts = segments[positions + 1] - segments[positions]
                if counts.sum() != len(here):
                    raise ValueError("the sparse segments do not match their indices")
            coordinates = {key: np.repeat(known, counts) for key, known in coordinates.items()}
            coordinates[axis] = here
            positions = np.arange(len(here))
        for inner, axis in enumerate(self.blocked, len(shape)):
            coordinates[axis] = coordinates[axis] * sizes[inner] + coordinates[inner]
        dense = np.zeros(shape, stored.dtype)
        dense[tuple(coordinates[axis] for axis in range(len(shape)))] = stored[: len(positions)]
        return dense


def _indices(level: Table, type_slot: int) -> Indices:
    dtype = _INDEX_DTYPES.get(level.number(type_slot, "B"), "u1")
    table = level.table(type_slot + 1)
    return table.vector(0, np.dtype(dtype).itemsize) if table else Span(), dtype


def constant(
    table: Table,
    file: Content,
    span: Span,
    name: str,
    dtype: str | None,
    shape: tuple[int, ...],
    sparsity: Sparsity | None,
) -> Tensor:
    """The result keeps no reference to `table`, whose memory goes when loading ends."""
    is_small = span.size <= _SMALL_BYTES and not sparsity
    if is_small:
        file, span = MemoryFile(table.file.data[span.start : sum(span)]), Span(0, span.size)

    def read() -> NDArray[Any]:
        if dtype in (None, "resource", "variant"):
            raise ModelError(f"{name!r} is of a type that cannot be read as an array.")
        raw = file.read(*span)
        try:
            elements = _elements(raw, str(dtype))
            if sparsity:
                return sparsity.expand(elements, shape, file)
            return elements[: math.prod(shape)].reshape(shape)
        except (ValueError, LookupError, MemoryError, OverflowError) as error:
            raise ModelError(
                f"The data of {name!r} does not fit its type, {dtype}{list(shape)}. "
                "It is compressed or damaged; export the model again."
            ) from error

    return Tensor(dtype, shape, read, in_memory=is_small)


def _elements(raw: bytes, dtype: str) -> NDArray[Any]:
    if dtype == "string":
        count = int(np.frombuffer(raw, "<u4", 1)[0]) if raw else -1
        ends = np.frombuffer(raw[4:], "<u4", count + 1).tolist()
        pieces = (raw[ends[at] : ends[at + 1]] for at in range(count))
        return np.array([piece.decode("utf-8", "replace") for piece in pieces], object)
    element = numpy_dtype(dtype)
    if bits := _PACKED_BITS.get(dtype):
        shifts = np.arange(0, 8, bits, dtype=np.uint8)
        unpacked = (np.frombuffer(raw, np.uint8)[:, None] >> shifts) & np.uint8(2**bits - 1)
        return unpacked.ravel().view(element)
    return np.frombuffer(raw, element, len(raw) // element.itemsize)
