"""Declares TensorFlow's files and live objects, and tells its kinds of message apart."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from ..common.declaration import Format
from ..common.protobuf import leading_fields
from ..common.source import Source
from .internals import PRIVATE_CLASSES

Message = Literal["GraphDef", "MetaGraphDef", "SavedModel"]

_NODE_NAME = re.compile(rb"[!-~]+")
# XLA's protos start alike, but have a name in lower case in this place.
_OPERATOR = re.compile(rb"_?[A-Z]\w*")
_TAG = re.compile(rb"[a-z]+")
_FIRST_FIELD = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#[^\n]*\n)*+(\w+)\s*[:{<]")
_BY_FIRST_FIELD: dict[bytes, Message] = {
    b"node": "GraphDef",
    b"library": "GraphDef",
    b"versions": "GraphDef",
    b"meta_info_def": "MetaGraphDef",
    b"graph_def": "MetaGraphDef",
    b"saved_model_schema_version": "SavedModel",
    b"meta_graphs": "SavedModel",
}
_CHECKPOINT = re.compile(r"checkpoint|.*\.(index|ckpt(-\d+)?|data-\d+-of-\d+)", re.IGNORECASE)


def text_message(head: bytes) -> Message | None:
    """Which message a file in protobuf's text format holds, if it is TensorFlow's."""
    match = _FIRST_FIELD.match(head)
    return _BY_FIRST_FIELD.get(match[1]) if match else None


def binary_message(head: bytes) -> Message | None:
    """Which message a binary file holds, if it is TensorFlow's."""
    match leading_fields(head):
        case [(1, 1), (2, bytes(meta_graph)), *_]:
            # An ONNX file of IR version 1 has its producer's name here.
            if any(number in (1, 2) for number, _ in leading_fields(meta_graph)[:1]):
                return "SavedModel"
        case [(1, bytes(info)), *_] if _is_meta_info(info):
            return "MetaGraphDef"
        case [(2, bytes(graph)), *_] if _is_graph(graph):
            return "MetaGraphDef"
    return "GraphDef" if _is_graph(head) else None


def _is_graph(message: bytes) -> bool:
    """Whether it starts with a node, which starts with its name and its operator."""
    match leading_fields(_first_field(message)):
        case [(1, bytes(name)), (2, bytes(operator)), *_]:
            return bool(_NODE_NAME.fullmatch(name) and _OPERATOR.fullmatch(operator))
    return False


def _is_meta_info(message: bytes) -> bool:
    """Looks past an optional version for the list of operators, or else a tag such as `serve`."""
    match [field for field in leading_fields(message) if field[0] != 1]:
        case [(2, bytes(operators)), *_]:
            return bool(_OPERATOR.fullmatch(_first_field(_first_field(operators))))
        case [(4, bytes(tag)), *_]:
            return bool(_TAG.fullmatch(tag))
    return False


def _first_field(message: bytes) -> bytes:
    """The bytes of field 1 if the message starts with it, and otherwise none."""
    match leading_fields(message):
        case [(1, bytes(payload)), *_]:
            return payload
    return b""


def is_checkpoint(source: Source) -> bool:
    """Whether the file is named like a checkpoint, and is not PyTorch Lightning's zipped .ckpt."""
    named = source.path and _CHECKPOINT.fullmatch(source.path.name)
    return bool(named) and not source.head.startswith(b"PK")


def saved_model_in(folder: Path) -> Path | None:
    files = sorted(folder.iterdir())
    return next(
        (f for f in files if f.name.lower() in ("saved_model.pb", "saved_model.pbtxt")), None
    )


def is_tensorflow_file(source: Source) -> bool:
    return bool(text_message(source.head) or binary_message(source.head)) or is_checkpoint(source)


def _is_folder(source: Source) -> bool:
    folder = source.path
    return bool(folder and (saved_model_in(folder) or any(folder.glob("*.data-*-of-*"))))


FORMAT = Format(
    "tensorflow",
    "graphview.readers.tensorflow.reader",
    title="TensorFlow",
    suffixes=(".pb", ".pbtxt", ".meta"),
    sniff=is_tensorflow_file,
    folder=_is_folder,
    classes=("tensorflow.Module", "tensorflow.Graph", *PRIVATE_CLASSES),
    has_signatures=True,
    abilities={"run": "graphview.runtime.tensorflow"},
)
