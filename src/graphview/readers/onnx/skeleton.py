"""A model's structure without its large tensors, made without reading or copying them.

Each such tensor is marked external, and comes with a function that fetches the original.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto, TensorProto

from ...ir import ModelError
from ..common.limits import MAX_OPERATORS, check_operator_count, too_deep
from ..common.source import Content, Source

Fetch = Callable[[], TensorProto]

SET_ASIDE = "#graphview:"
"""Starts the location of such a tensor, before its index. onnx seeks no file for a `#`."""

_SMALL_BYTES = 4096
_SMALL_ELEMENTS = 512
_WINDOW_BYTES = 16384
# Protobuf parses 100 levels of messages, and a subgraph takes three.
MAX_SUBGRAPH_NESTING = 30

# By message, the numbers of the fields through which a tensor can be reached.
_ROUTES: dict[str, dict[int, str]] = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_TENSOR_DATA = frozenset({4, 5, 6, 7, 9, 10, 11})
_ATTRIBUTE_LISTS = frozenset({7, 8, 9})
_PLAIN_ATTRIBUTES = frozenset({1, 2, 3, 6, 7, 8})  # Types: numbers, strings and their lists.


def mark_set_aside(tensor: TensorProto, fetch: Fetch, set_aside: list[Fetch]) -> None:
    tensor.data_location = TensorProto.EXTERNAL
    del tensor.external_data[:]
    tensor.external_data.add(key="location", value=f"{SET_ASIDE}{len(set_aside)}")
    set_aside.append(fetch)


def skeleton_of_content(source: Source, content: Content) -> tuple[ModelProto, list[Fetch]]:
    try:
        with content.open() as stream:
            stepper = _Stepper(content, stream)
            data = stepper.strip("model", 0, content.size, 0)
        return ModelProto.FromString(data), stepper.set_aside
    except DecodeError as error:
        # Not every protobuf says when nesting was the cause. Entering every message finds out.
        with suppress(DecodeError), content.open() as stream:
            _Stepper(content, stream, small_bytes=0).strip("model", 0, content.size, 0)
        raise source.damaged("ONNX", "its data ends early or does not parse") from error


def _subgraphs_too_deep() -> ModelError:
    return too_deep("branches and loops", MAX_SUBGRAPH_NESTING)


def check_subgraph_depth(depth: int) -> None:
    if depth > MAX_SUBGRAPH_NESTING:
        raise _subgraphs_too_deep()


class _Stepper:
    """Copies protobuf's wire format, looking inside only the messages that are large."""

    def __init__(self, content: Content, stream: BinaryIO, small_bytes: int = _SMALL_BYTES) -> None:
        self.set_aside: list[Fetch] = []
        self._content = content
        self._stream = stream
        self._small_bytes = small_bytes
        self._operators = 0

    def strip(self, kind: str, start: int, end: int, depth: int) -> bytes:
        """The message between two offsets. `depth` counts the attributes around it."""
        routes, is_tensor = _ROUTES[kind], kind == "tensor"
        if kind == "graph":
            check_subgraph_depth(depth)
        depth += kind == "attribute"
        pieces: list[bytes] = []
        kept = position = window_start = start
        window = b""
        while position < end:
            at = position - window_start
            if at + 20 > len(window):
                window, window_start, at = self._read(position, _WINDOW_BYTES), position, 0
            number, header, length = _field(window, at)
            after = position + header + length
            if after > end:
                raise DecodeError("a field runs past its message")
            inner = routes.get(number)
            if inner == "node":
                self._operators += 1
                if self._operators > MAX_OPERATORS:
                    check_operator_count(self._operators)
            if inner and length > self._small_bytes:
                body = self.strip(inner, position + header, after, depth)
                pieces.append(self._read(kept, position - kept))
                pieces += [_varint(number << 3 | 2), _varint(len(body)), body]
                kept = after
            elif is_tensor and number in _TENSOR_DATA:
                if kept < position:
                    pieces.append(self._read(kept, position - kept))
                kept = after
            elif kind == "attribute" and number in _ATTRIBUTE_LISTS:
                break  # A long list of numbers, with nothing to step over.
            position = after
        had_data = is_tensor and kept > start
        data = b"".join([*pieces, self._read(kept, end - kept)])
        if not had_data:
            return data
        tensor = TensorProto.FromString(data)
        if tensor.data_location != TensorProto.EXTERNAL:
            mark_set_aside(tensor, partial(_fetch, self._content, start, end), self.set_aside)
        return bytes(tensor.SerializeToString())

    def _read(self, offset: int, length: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(length)


def _fetch(content: Content, start: int, end: int) -> TensorProto:
    tensor: TensorProto = TensorProto.FromString(content.read(start, end - start))
    return tensor


def _field(data: bytes, start: int) -> tuple[int, int, int]:
    """A field's number, and the lengths of its header and its payload."""
    tag, at = _read_varint(data, start)
    number, wire_type = tag >> 3, tag & 7
    if not number or wire_type not in (0, 1, 2, 5):
        raise DecodeError("not a field")
    if wire_type in (1, 5):
        return number, at - start, 8 if wire_type == 1 else 4
    value, at = _read_varint(data, at)
    return number, at - start, value if wire_type == 2 else 0


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while at < len(data) and shift < 70:
        byte = data[at]
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
        shift += 7
    raise DecodeError("a number does not end")


def _varint(value: int) -> bytes:
    data = bytearray()
    while value > 127:
        data.append(value & 127 | 128)
        value >>= 7
    return bytes([*data, value])


def skeleton_of_proto(original: ModelProto) -> tuple[ModelProto, list[Fetch]]:
    copier = _Copier()
    skeleton = ModelProto()
    copier.copy("model", original, skeleton, 0)
    return skeleton, copier.set_aside


class _Copier:
    def __init__(self) -> None:
        self.set_aside: list[Fetch] = []
        self._operators = 0

    def copy(self, kind: str, original: Any, target: Any, depth: int) -> None:
        if kind == "tensor":
            self._copy_tensor(original, target)
            return
        if kind in ("graph", "function"):
            check_subgraph_depth(depth)
            self._operators += len(original.node)
            check_operator_count(self._operators)
        if kind == "node" and not any(map(_may_be_large, original.attribute)):
            target.CopyFrom(original)
            return
        target.SetInParent()
        depth += kind == "attribute"
        for field, value in original.ListFields():
            inner, place = _ROUTES[kind].get(field.number), getattr(target, field.name)
            repeated = hasattr(place, "extend")
            if inner and repeated:
                for item in value:
                    self.copy(inner, item, place.add(), depth)
            elif inner:
                self.copy(inner, value, place, depth)
            elif repeated or field.message_type:
                place.MergeFrom(value)
            else:
                setattr(target, field.name, _storable(field, value))

    def _copy_tensor(self, original: TensorProto, target: TensorProto) -> None:
        if _is_small(original) or original.data_location == TensorProto.EXTERNAL:
            target.CopyFrom(original)
            return
        target.name = _storable(TensorProto.DESCRIPTOR.fields_by_name["name"], original.name)
        target.data_type = original.data_type
        target.dims.extend(original.dims)
        mark_set_aside(target, partial(_unchanged, original, target), self.set_aside)


def _storable(field: Any, value: Any) -> Any:
    """Protobuf parses a string field that is not UTF-8, but lets nobody assign it."""
    if field.type == field.TYPE_STRING and isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value


def _is_small(tensor: TensorProto) -> bool:
    return math.prod(tensor.dims) <= _SMALL_ELEMENTS


def _may_be_large(attribute: Any) -> bool:
    if attribute.type == attribute.TENSOR:
        return not _is_small(attribute.t)
    return attribute.type not in _PLAIN_ATTRIBUTES


def _unchanged(original: TensorProto, seen: TensorProto) -> TensorProto:
    if (original.data_type, original.dims[:]) != (seen.data_type, seen.dims[:]):
        raise ModelError(
            f"The tensor {seen.name!r} has changed since the model was loaded. "
            "Call view.update(model) to show the new version."
        )
    return original
