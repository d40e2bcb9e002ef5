"""Scans protobuf's wire format without a schema or the protobuf package.

`leading_fields` serves to recognise a file. `WireScanner` and `MessageCopy` serve to copy a message
without its large tensors, which they step over and never read.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

_VARINT, _LENGTH_DELIMITED = 0, 2
_BYTES_BY_FIXED_WIRE_TYPE = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10
_MAX_HEADER_BYTES = 2 * _MAX_VARINT_BYTES  # A tag, then a length or a number.
# Holds the headers of many small fields, yet reads little of a large one.
_WINDOW_BYTES = 16384
# Enough to tell the formats apart.
_LEADING_FIELDS = 3
_ONE_BYTE = [bytes([value]) for value in range(128)]


class WireError(ValueError):
    """The bytes are not a whole protobuf message."""


def leading_fields(head: bytes) -> list[tuple[int, int | bytes]]:
    """Returns the number and the integer or bytes of each of a message's first three fields.

    `head` may be only the start of a message, so the last field's bytes may be cut short. Data
    that does not parse ends the list.
    """
    fields: list[tuple[int, int | bytes]] = []
    at = 0
    with suppress(WireError):
        while at < len(head) and len(fields) < _LEADING_FIELDS:
            number, body, length, integer = _read_header(head, at)
            at = body + length
            fields.append((number, head[body:at] if integer is None else integer))
    return fields


def is_name(data: bytes) -> bool:
    """Whether a field's bytes are printable ASCII, which a nested message seldom is."""
    return data.isascii() and data.decode().isprintable()


def encode_field(number: int, value: int | bytes) -> bytes:
    """Returns a whole field that holds a non-negative integer, or bytes such as a message."""
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(len(value)) + value


class WireScanner:
    """Finds the fields of the messages in a stream, reading little more than their headers."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def fields(self, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
        """Yields each field's number, and the offsets of its start, its payload and its end.

        An integer's payload is empty. Raises `WireError` at a field that does not parse.
        """
        window, window_start, position = b"", start, start
        while position < end:
            if position - window_start + _MAX_HEADER_BYTES > len(window):
                window, window_start = self.read(position, position + _WINDOW_BYTES), position
            number, body, length, _ = _read_header(window, position - window_start)
            body += window_start
            if body + length > end:
                raise WireError("a field runs past its message")
            yield number, position, body, body + length
            position = body + length

    def read(self, start: int, end: int) -> bytes:
        self._stream.seek(start)
        return self._stream.read(end - start)


class MessageCopy:
    """A copy of the message between two offsets, in which some fields are replaced."""

    def __init__(self, scanner: WireScanner, start: int, end: int) -> None:
        self.is_changed = False
        self._scanner = scanner
        self._copied_to, self._end = start, end
        self._data = bytearray()

    def replace(self, start: int, end: int, data: bytes) -> None:
        """Puts `data` in place of the field between two offsets. Fields must come in order."""
        if self._copied_to < start:
            self._data += self._scanner.read(self._copied_to, start)
        self._data += data
        self._copied_to, self.is_changed = end, True

    def finish(self) -> bytes:
        return b"".join((self._data, self._scanner.read(self._copied_to, self._end)))


def _read_header(data: bytes, at: int) -> tuple[int, int, int, int | None]:
    """Returns a field's number, its payload's offset and length, and its integer if it is one."""
    # Most tags take one byte, and a large model has millions.
    tag, at = (data[at], at + 1) if at < len(data) and data[at] < 128 else _read_varint(data, at)
    number, wire_type = tag >> 3, tag & 7
    if number and wire_type == _LENGTH_DELIMITED:
        length, at = _read_varint(data, at)
        return number, at, length, None
    if number and wire_type == _VARINT:
        integer, at = _read_varint(data, at)
        return number, at, 0, integer
    if number and wire_type in _BYTES_BY_FIXED_WIRE_TYPE:
        return number, at, _BYTES_BY_FIXED_WIRE_TYPE[wire_type], None
    raise WireError("not a field")


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Returns the integer at an offset, and the offset after it."""
    value = shift = 0
    while at < len(data) and shift < 7 * _MAX_VARINT_BYTES:
        byte = data[at]
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
        shift += 7
    raise WireError("a number does not end")


def _varint(value: int) -> bytes:
    if value < len(_ONE_BYTE):
        return _ONE_BYTE[value]
    data = bytearray()
    while value > 127:
        data.append(value & 127 | 128)
        value >>= 7
    return bytes([*data, value])
