"""A binary graph without its large tensors' bytes, which stay in the file until asked for."""

from __future__ import annotations

import struct
from typing import BinaryIO

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

from ..common.source import Content
from .entry import Proto

_SMALL_BYTES = 65536
# By message, the numbers of the fields through which a tensor's bytes can be reached.
_ROUTES: dict[str, dict[int, str]] = {
    "SavedModel": {2: "MetaGraphDef"},
    "MetaGraphDef": {2: "GraphDef"},
    "GraphDef": {1: "node", 2: "library"},
    "library": {1: "function"},
    "function": {3: "node"},
    "node": {5: "attribute"},
    "attribute": {2: "value"},
    "value": {8: "tensor"},
    "tensor": {4: "bytes"},
}
_FIXED_BYTES = {1: 8, 5: 4}
# Such a tensor holds the place of its bytes, and a version_number that TensorFlow never writes.
_PLACE = struct.Struct("<QQ")
_MARK = 127
_MARK_FIELD = bytes([3 << 3, _MARK])


def skeleton(content: Content, kind: str) -> bytes:
    with content.open() as stream:
        return _strip(stream, kind, 0, content.size)


def is_set_aside(tensor: Proto) -> bool:
    return bool(tensor.version_number == _MARK and len(tensor.tensor_content) == _PLACE.size)


def packed_bytes(tensor: Proto, content: Content | None) -> bytes:
    if content and is_set_aside(tensor):
        return content.read(*_PLACE.unpack(tensor.tensor_content))
    return bytes(tensor.tensor_content)


def _strip(stream: BinaryIO, kind: str, start: int, end: int) -> bytes:
    if kind == "bytes":
        return _PLACE.pack(start, end - start)
    pieces = []
    kept = position = start
    while position < end:
        stream.seek(position)
        tag = _read_varint(stream)
        if tag & 7 in (0, 2):
            length = _read_varint(stream) * (tag & 7 == 2)
        else:
            length = _FIXED_BYTES.get(tag & 7, end)
        body = stream.tell()
        if tag < 8 or body + length > end:
            raise DecodeError("a field runs past its message")
        if length > _SMALL_BYTES and (inner := _ROUTES[kind].get(tag >> 3)):
            stream.seek(kept)
            pieces.append(stream.read(position - kept))
            data = _strip(stream, inner, body, body + length)
            pieces += [_varint(tag), _varint(len(data)), data, _MARK_FIELD * (inner == "bytes")]
            kept = body + length
        position = body + length
    stream.seek(kept)
    return b"".join([*pieces, stream.read(end - kept)])


def _read_varint(stream: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := stream.read(1)):
            break
        number |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return number
    raise DecodeError("a number does not end")


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
