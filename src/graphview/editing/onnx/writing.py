"""Saves an ONNX model, with the weight files that it refers to."""

from __future__ import annotations

import copy
import filecmp
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from google.protobuf.message import EncodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto

from ...export.files import (
    Contents,
    check_destination,
    check_unneeded,
    leads_through,
    write_together,
)
from ...ir import Model, ModelError
from ...readers.common.source import StampedFile
from ...readers.onnx.external import location_entries, locations_in
from ...readers.onnx.reader import OnnxSource, onnx_source
from ...readers.onnx.types import text


def save_model(
    model: Model, path: Path, on_view: Iterable[Path], release_file: Callable[[], None]
) -> None:
    """Writes the model as a plain file, also in place of a link. No weight file is overwritten."""
    check_destination(path)
    source = onnx_source(model)
    proto = copy.copy(source.proto())
    locations = {text(entry.value) for entry in location_entries(proto)}
    own_weights = [source.path.parent / name for name in locations] if source.path else []
    check_unneeded(path, [*own_weights, *(file for file in on_view if file != source.path)])
    others_weights = dict(_weights_nearby(path)) if locations or os.path.lexists(path) else {}
    for file, owner in others_weights.items():
        if leads_through(file, path):
            raise ModelError(
                f"Cannot save over {path}: it holds the weights of {owner}. Choose another name."
            )
    copies = _relocate_weights(proto, source, path, [path, *others_weights])
    try:
        content = proto.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise ModelError(
            f"{model.name} is past the 2 GB that one file can hold. "
            "Save it with onnx.save(..., save_as_external_data=True), and open that."
        ) from error
    if source.path and leads_through(source.path, path):
        release_file()
    write_together({**copies, path: content})


def _weights_nearby(path: Path) -> Iterator[tuple[Path, Path]]:
    """The weight files of the models in a path's folder and the one above, each with its model."""
    folder = path.parent.resolve()
    for home in dict.fromkeys((folder, folder.parent)):
        for other in home.glob("*.[oO][nN][nN][xX]"):
            with suppress(ModelError, OSError):  # What is no model has no weights.
                if other.is_file() and other != folder / path.name:
                    yield from ((home / n, other) for n in locations_in(StampedFile.of(other)))


def _relocate_weights(
    proto: ModelProto, source: OnnxSource, path: Path, reserved: list[Path]
) -> dict[Path, Contents]:
    """Points the proto at weight files that lie beside `path`, and returns those to be copied."""
    folder = path.parent
    copies: dict[Path, Contents] = {}
    names: dict[str, str] = {}
    taken = {file.name for file in reserved if file.parent.resolve() == folder.resolve()}
    for entry in location_entries(proto):
        location = text(entry.value)
        file = source.weight_files.find(location)
        if isinstance(file, str):
            if source.path and source.path.parent.resolve() == folder.resolve():
                continue  # The saved model lacks the file just as the source does.
            raise ModelError(f"The weights cannot be copied to another folder. {file}")
        if location not in names:
            file.require_unchanged()
            if _is_in_place(file, folder, location):
                names[location] = location
            else:
                target = _place_of_copy(file.path, path, taken)
                names[location] = target.name
                taken.add(target.name)
                if not target.exists():
                    copies[target] = file.open
        entry.value = names[location]
    return copies


def _is_in_place(file: StampedFile, folder: Path, location: str) -> bool:
    """Whether a plain model file in the folder finds the file. Runtimes follow no link out."""
    real = (folder / location).resolve()
    is_inside = real.is_relative_to(folder.resolve()) and not os.path.isabs(location)
    return is_inside and real == file.path.resolve()


def _place_of_copy(weights: Path, model: Path, taken: set[str]) -> Path:
    """The first name beside the model that is free, or that is a plain file of the same bytes."""
    for number in count():
        target = model.with_name(f"{weights.name}.{number}" if number else weights.name)
        if not os.path.lexists(target):
            if target.name not in taken and target.name.casefold() != model.name.casefold():
                break
        elif target != model and not target.is_symlink() and filecmp.cmp(weights, target, False):
            break
    return target
