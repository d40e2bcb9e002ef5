"""Finds the model in an .mlpackage, and reads its blob files on request."""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Callable
from pathlib import Path

from ...ir import ModelError
from ..common.side_files import belongs_to_model
from ..common.source import StampedFile
from .schema import CoremlDamage

# A marker, the element type, the data's length and the data's offset.
_BLOB_HEADER = struct.Struct("<IIQQ")
_BLOB_MARKER = 0xDEADBEEF


def model_file(package: Path) -> Path:
    try:
        manifest = json.loads((package / "Manifest.json").read_bytes())
        relative = manifest["itemInfoEntries"][manifest["rootModelIdentifier"]]["path"]
        path = Path(os.path.normpath(package / "Data" / relative))
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise CoremlDamage("its Manifest.json is missing or names no model") from None
    if not path.is_relative_to(os.path.normpath(package)) or not os.path.isfile(path):
        raise CoremlDamage(f"the package does not hold {relative}")
    return path


class Blobs:
    """The weight files in `folder`, which a program calls `@model_path`."""

    def __init__(
        self, folder: Path | None, model_file: Path | None, warn: Callable[[str], None]
    ) -> None:
        self._model_file = model_file
        self._folder = folder
        self._warn = warn
        self._files: dict[str, StampedFile | str] = {}

    def reader(self, name: str, offset: int) -> Callable[[], bytes]:
        if name not in self._files:
            self._files[name] = self._find(name.removeprefix("@model_path/"))
        file = self._files[name]
        if isinstance(file, str):
            self._warn(file)
        return lambda: _read(file, offset)

    def _find(self, name: str) -> StampedFile | str:
        """The file, or why it cannot be read."""
        if self._folder is None:
            return f"The weights are in {name}. Open the .mlpackage by its path to see them."
        try:
            path = self._folder / name
            if not belongs_to_model(self._folder, name, self._model_file):
                return (
                    f"The weight file {name} leads outside the package, so it is not read. "
                    "Copy the package with its links resolved."
                )
            if path.is_file():
                return StampedFile.of(path)
        except (OSError, ValueError, RuntimeError):
            pass
        return f"The weight file {name} is missing. Download the whole .mlpackage and open that."


def _read(file: StampedFile | str, offset: int) -> bytes:
    if isinstance(file, str):
        raise ModelError(file)
    if offset + _BLOB_HEADER.size <= file.size:
        marker, _, length, start = _BLOB_HEADER.unpack(file.read(offset, _BLOB_HEADER.size))
        if marker == _BLOB_MARKER and start + length <= file.size:
            return file.read(start, length)
    raise ModelError(f"{file.path} is truncated or damaged. Download or export the model again.")
