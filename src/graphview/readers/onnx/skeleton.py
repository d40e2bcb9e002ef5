"""A model's structure without its large tensors, made without reading or copying them.

Each such tensor is marked external, and comes with a function that fetches the original.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto, TensorProto

from ...ir import ModelError
from ..common.limits import MAX_OPERATORS, check_operator_count, too_deep
from ..common.protobuf import MessageCopy, WireError, WireScanner, encode_field
from ..common.source import Content, Source

Fetch = Callable[[], TensorProto]

SET_ASIDE = "#graphview:"
"""The location of such a tensor is this, then its index. For a `#`, onnx opens no file."""
SET_ASIDE_MARK = re.compile(SET_ASIDE + "([0-9]{1,9})")

# Smaller tensors stay in the skeleton: they cost little, and shape inference reads them.
_SMALL_BYTES = 4096
_SMALL_ELEMENTS = 512  # As many 64-bit numbers.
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
_TENSOR_DATA = frozenset({4, 5, 6, 7, 9, 10, 11})  # Fields: `raw_data` and the typed lists.
_ATTRIBUTE_LISTS = frozenset({7, 8, 9})  # Fields: `floats`, `ints` and `strings`.
_PLAIN_ATTRIBUTES = frozenset({1, 2, 3, 6, 7, 8})  # Types: numbers, strings and their lists.


def mark_set_aside(tensor: TensorProto, fetch: Fetch, set_aside: list[Fetch]) -> None:
    """Marks a tensor as external, and adds the function that fetches it to `set_aside`."""
    tensor.data_location = TensorProto.EXTERNAL
    del tensor.external_data[:]
    tensor.external_data.add(key="location", value=f"{SET_ASIDE}{len(set_aside)}")
    set_aside.append(fetch)


def skeleton_of_content(source: Source, content: Content) -> tuple[ModelProto, list[Fetch]]:
    """Returns the skeleton of a file or bytes, and a function for each tensor that it lacks."""
    try:
        with content.open() as stream:
            stripper = _Stripper(content, WireScanner(stream))
            data = stripper.strip("model", 0, content.size, 0)
        return ModelProto.FromString(data), stripper.set_aside
    except (DecodeError, WireError) as error:
        # Not every version of protobuf says when nesting was the cause. Entering every message,
        # however small, raises that error if it was.
        with suppress(DecodeError, WireError), content.open() as stream:
            _Stripper(content, WireScanner(stream), small_bytes=0).strip(
                "model", 0, content.size, 0
            )
        raise source.damaged("ONNX", "its data ends early or does not parse") from error


def check_subgraph_depth(depth: int) -> None:
    if depth > MAX_SUBGRAPH_NESTING:
        raise too_deep("branches and loops", MAX_SUBGRAPH_NESTING)


class _Stripper:
    """Copies a serialised model without its large tensors. It enters only large messages."""

    def __init__(
        self, content: Content, scanner: WireScanner, small_bytes: int = _SMALL_BYTES
    ) -> None:
        self.set_aside: list[Fetch] = []
        self._content = content
        self._scanner = scanner
        self._small_bytes = small_bytes
        self._operators = 0

    def strip(self, kind: str, start: int, end: int, depth: int) -> bytes:
        """Copies the message between two offsets. `depth` counts the attributes around it."""
        routes, is_tensor = _ROUTES[kind], kind == "tensor"
        if kind == "graph":
            check_subgraph_depth(depth)
        depth += kind == "attribute"
        copy = MessageCopy(self._scanner, start, end)
        for number, first, body, after in self._scanner.fields(start, end):
            inner = routes.get(number)
            if inner == "node":
                self._operators += 1
                if self._operators > MAX_OPERATORS:
                    check_operator_count(self._operators)
            if inner and after - body > self._small_bytes:
                stripped = self.strip(inner, body, after, depth)
                copy.replace(first, after, encode_field(number, stripped))
            elif is_tensor and number in _TENSOR_DATA:
                copy.replace(first, after, b"")
            elif kind == "attribute" and number in _ATTRIBUTE_LISTS:
                break  # The attribute is a long list, so it holds no tensor.
        if not (is_tensor and copy.is_changed):
            return copy.finish()
        tensor = TensorProto.FromString(copy.finish())
        if tensor.data_location != TensorProto.EXTERNAL:
            mark_set_aside(tensor, partial(_fetch, self._content, start, end), self.set_aside)
        return bytes(tensor.SerializeToString())


def _fetch(content: Content, start: int, end: int) -> TensorProto:
    tensor: TensorProto = TensorProto.FromString(content.read(start, end - start))
    return tensor


def skeleton_of_proto(original: ModelProto) -> tuple[ModelProto, list[Fetch]]:
    """Returns the skeleton of a live message, and a function for each tensor that it lacks."""
    copier = _SkeletonCopier()
    skeleton = ModelProto()
    copier.copy("model", original, skeleton, 0)
    return skeleton, copier.set_aside


class _SkeletonCopier:
    """Copies a live model without its large tensors."""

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
    """Makes a field's value assignable: protobuf parses text that is not UTF-8, but rejects it."""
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
