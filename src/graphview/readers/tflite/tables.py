"""Reads a flatbuffer's tables with every offset and length checked, as generated code does not."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MAX_LIST = 1_000_000
_TABLE_BYTES = 4


class FlatbufferDamage(Exception):
    """Its text says what is wrong with the file."""


class Span(NamedTuple):
    """A run of bytes in the file."""

    start: int = 0
    size: int = 0


class Flatbuffer:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self._size = len(data)
        # Tables may share their parts, so a small file could otherwise take for ever.
        self._budget = 4 * self._size + 1_000_000

    def root(self) -> Table:
        return self.follow(0)

    def follow(self, position: int) -> Table:
        return Table(self, position + self.number("<I", position))

    def span(self, start: int, size: int) -> Span:
        if start < 0 or start + size > self._size:
            raise FlatbufferDamage("it points past its own end")
        return Span(start, size)

    def number(self, layout: str, position: int) -> int:
        self.span(position, struct.calcsize(layout))
        return int(struct.unpack_from(layout, self.data, position)[0])

    def copy(self, span: Span) -> bytes:
        self.charge(span.size)
        return self.data[span.start : span.start + span.size]

    def charge(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise FlatbufferDamage("its lists claim more than the file can hold")


class Table:
    """A field is named by its slot: its position in the table's declaration in schema.fbs."""

    __slots__ = ("_fields", "file", "position")

    def __init__(self, file: Flatbuffer, position: int) -> None:
        file.charge(_TABLE_BYTES)
        self.file = file
        self.position = position
        layout = position - file.number("<i", position)
        size = file.number("<H", layout)
        file.span(layout, size)
        if size < 4 or size % 2:
            raise FlatbufferDamage("a table has no valid layout")
        self._fields = struct.unpack_from(f"<{min(size // 2 - 2, 32)}H", file.data, layout + 4)

    def _at(self, slot: int) -> int:
        offset = self._fields[slot] if slot < len(self._fields) else 0
        return self.position + offset if offset else 0

    def number(self, slot: int, layout: str, default: int = 0) -> int:
        return self.file.number(layout, at) if (at := self._at(slot)) else default

    def table(self, slot: int) -> Table | None:
        return self.file.follow(at) if (at := self._at(slot)) else None

    def vector(self, slot: int, item_size: int = 1) -> Span:
        if not (at := self._at(slot)):
            return Span()
        start = at + self.file.number("<I", at)
        return self.file.span(start + 4, self.file.number("<I", start) * item_size)

    def tables(self, slot: int) -> Iterator[Table]:
        start, size = self.vector(slot, 4)
        return map(self.file.follow, range(start, start + size, 4))

    def text(self, slot: int) -> str:
        return self.file.copy(self.vector(slot)).decode("utf-8", "replace")

    def array(self, slot: int, dtype: str) -> NDArray[Any]:
        return np.frombuffer(self.file.copy(self.vector(slot, np.dtype(dtype).itemsize)), dtype)

    def integers(self, slot: int) -> tuple[int, ...]:
        span = self.vector(slot, 4)
        check_list(span.size // 4)
        return struct.unpack(f"<{span.size // 4}i", self.file.copy(span))


def check_list(length: int) -> None:
    if length > _MAX_LIST:
        raise FlatbufferDamage(f"a list of indices claims {length:,} entries")


def check_index(index: int, count: int, what: str) -> int:
    if not 0 <= index < count:
        raise FlatbufferDamage(f"it refers to {what} {index} but has {count}")
    return index
