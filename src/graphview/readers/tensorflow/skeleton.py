"""A binary graph without its large tensors' bytes, which stay in the file until asked for."""

from __future__ import annotations

import struct

from ..common.protobuf import MessageCopy, WireScanner, encode_field
from ..common.source import Content
from .entry import Proto

# Smaller messages are copied whole, which is quicker than looking inside them.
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
# A tensor that is set aside holds the offset and length of its bytes in their place. It is
# marked by a `version_number`, field 3, that TensorFlow never writes.
_PLACE = struct.Struct("<QQ")
_MARK = 127
_MARK_FIELD = encode_field(3, _MARK)


def skeleton(content: Content, kind: str) -> bytes:
    """Returns the serialised message of that kind, with its large tensors set aside."""
    with content.open() as stream:
        return _strip(WireScanner(stream), kind, 0, content.size)


def is_set_aside(tensor: Proto) -> bool:
    return bool(tensor.version_number == _MARK and len(tensor.tensor_content) == _PLACE.size)


def packed_bytes(tensor: Proto, content: Content | None) -> bytes:
    """Returns a tensor's `tensor_content`, from the file if it was set aside."""
    if content and is_set_aside(tensor):
        return content.read(*_PLACE.unpack(tensor.tensor_content))
    return bytes(tensor.tensor_content)


def _strip(scanner: WireScanner, kind: str, start: int, end: int) -> bytes:
    copy = MessageCopy(scanner, start, end)
    for number, first, body, after in scanner.fields(start, end):
        if after - body <= _SMALL_BYTES or not (inner := _ROUTES[kind].get(number)):
            continue
        if inner == "bytes":
            field = encode_field(number, _PLACE.pack(body, after - body)) + _MARK_FIELD
        else:
            field = encode_field(number, _strip(scanner, inner, body, after))
        copy.replace(first, after, field)
    return copy.finish()
