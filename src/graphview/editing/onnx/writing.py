"""Saves an ONNX model, with the weight files that it refers to."""

from __future__ import annotations

import copy
import filecmp
from collections.abc import Callable
from itertools import count
from pathlib import Path

from onnx import ModelProto, external_data_helper

from ...export.files import check_destination, copy_atomically, write_atomically
from ...ir import Model, ModelError
from ...readers.onnx.reader import onnx_source
from ...readers.onnx.tensors import locate_external
from .protos import tensors


def save_model(model: Model, path: Path, release_file: Callable[[], None]) -> None:
    source = onnx_source(model)
    proto = copy.copy(source.proto())
    if source.is_on_disk and source.path and path.exists() and path.samefile(source.path):
        release_file()
    _write(proto, source.path, path)


def _write(proto: ModelProto, origin: Path | None, path: Path) -> None:
    """Writes a private copy of the model at `origin`, with its weight files if the folder differs.

    No weight file is ever overwritten.
    """
    check_destination(path)
    folder = path.resolve().parent
    entries = [
        entry
        for tensor in filter(external_data_helper.uses_external_data, tensors(proto))
        for entry in tensor.external_data
        if entry.key == "location"
    ]
    if entries and not (origin and origin.parent.resolve() == folder):
        sources = {entry.value: _weight_file(origin, entry.value) for entry in entries}
        copies = {location: _copy_into(folder, source) for location, source in sources.items()}
        for entry in entries:
            entry.value = copies[entry.value]
    write_atomically(path, proto.SerializeToString())


def _weight_file(origin: Path | None, location: str) -> Path:
    found = locate_external(origin, location)
    if isinstance(found, str):
        raise ModelError(f"The weights cannot be copied to another folder. {found}")
    return found.path


def _copy_into(folder: Path, source: Path) -> str:
    """Copies a file under a name that is free or holds the same bytes, and returns that name."""
    for number in count():
        target = folder / (f"{source.name}.{number}" if number else source.name)
        if not target.exists():
            copy_atomically(source, target)
            break
        if filecmp.cmp(source, target, shallow=False):
            break
    return target.name
