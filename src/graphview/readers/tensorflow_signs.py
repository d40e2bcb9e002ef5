"""How TensorFlow's files are recognised, without importing their schemas."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from .common.source import Source

Message = Literal["GraphDef", "MetaGraphDef", "SavedModel"]

_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_FIRST, _SECOND = rb"\x0a" + _LENGTH, rb"\x12" + _LENGTH
# A node's name, then its operator. XLA's protos start alike, with a name in lower case.
_NODE = _FIRST * 2 + rb"[!-~]+" + _SECOND + rb"_?[A-Z]\w*[\x0a\x1a\x22\x2a\x32]"
# An optional version, then the first definition in the list of operators, or else a tag.
_META_INFO = _FIRST + rb"(\x0a[\x01-\x20][ -~]+?)?(" + _SECOND + _FIRST * 2 + rb"[A-Z]|\x22\x05)"
_BINARY: dict[Message, re.Pattern[bytes]] = {
    "SavedModel": re.compile(rb"\x08\x01" + _SECOND + rb"[\x0a\x12]"),
    "MetaGraphDef": re.compile(_META_INFO + b"|" + _SECOND + _NODE),
    "GraphDef": re.compile(_NODE),
}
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
    match = _FIRST_FIELD.match(head)
    return _BY_FIRST_FIELD.get(match[1]) if match else None


def binary_message(head: bytes) -> Message | None:
    return next((name for name, start in _BINARY.items() if start.match(head)), None)


def is_checkpoint(source: Source) -> bool:
    """PyTorch Lightning calls its zip archives .ckpt too."""
    named = source.path and _CHECKPOINT.fullmatch(source.path.name)
    return bool(named) and not source.head.startswith(b"PK")


def saved_model_in(folder: Path) -> Path | None:
    files = sorted(folder.iterdir())
    return next(
        (f for f in files if f.name.lower() in ("saved_model.pb", "saved_model.pbtxt")), None
    )


def is_tensorflow_file(source: Source) -> bool:
    return bool(text_message(source.head) or binary_message(source.head)) or is_checkpoint(source)


def is_tensorflow_folder(source: Source) -> bool:
    folder = source.path
    return bool(folder and (saved_model_in(folder) or any(folder.glob("*.data-*-of-*"))))
