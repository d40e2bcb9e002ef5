"""Recognises Core ML's files and packages."""

from __future__ import annotations

import re

from ..common.source import Source

# A small version, then a description whose first input or function starts with its name.
_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_START = re.compile(rb"\x08[\x01-\x1f]\x12" + _LENGTH + rb"(\x0a|\xa2\x01)" + _LENGTH + rb"\x0a")


def is_coreml_file(source: Source) -> bool:
    """ONNX starts alike, so the suffix settles a file that has it."""
    is_named = source.path is not None and source.path.suffix.lower() == ".mlmodel"
    return bool(_START.match(source.head)) or (is_named and source.head.startswith(b"\x08"))


def is_coreml_package(source: Source) -> bool:
    assert source.path
    is_named = source.path.suffix.lower() == ".mlpackage"
    return is_named or (source.path / "Data" / "com.apple.CoreML").is_dir()
