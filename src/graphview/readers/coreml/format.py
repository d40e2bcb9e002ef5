"""Declares Core ML's files, packages and live models."""

from __future__ import annotations

from ..common.declaration import Format
from ..common.protobuf import leading_fields
from ..common.source import Source

# The specification's version is about 10. Any other format's first integer is likely larger.
_VERSIONS = range(1, 32)


def _is_file(source: Source) -> bool:
    """Looks for a version, then a description. ONNX starts alike, so the suffix settles it."""
    match leading_fields(source.head):
        case [(1, int()), *_] if source.path and source.path.suffix.lower() == ".mlmodel":
            return True
        case [(1, int(version)), (2, bytes(description)), *_] if version in _VERSIONS:
            return _is_description(description)
    return False


def _is_description(message: bytes) -> bool:
    """Whether it starts with an input (field 1) or a function (20), which starts with its name."""
    match leading_fields(message):
        case [(1 | 20, bytes(first)), *_]:
            return [number for number, _ in leading_fields(first)[:1]] == [1]
    return False


def _is_package(source: Source) -> bool:
    assert source.path
    is_named = source.path.suffix.lower() == ".mlpackage"
    return is_named or (source.path / "Data" / "com.apple.CoreML").is_dir()


FORMAT = Format(
    "coreml",
    "graphview.readers.coreml.reader",
    title="Core ML",
    suffixes=(".mlmodel",),
    sniff=_is_file,
    folder=_is_package,
    classes=(
        "coremltools.models.MLModel",
        "coremltools.converters.mil.Program",
        "coremltools.proto.Model_pb2.Model",
    ),
    has_signatures=True,
)
