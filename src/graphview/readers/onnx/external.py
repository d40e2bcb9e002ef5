"""The files in which a model keeps its weights."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from onnx import ModelProto, StringStringEntryProto, TensorProto

from ..common.side_files import belongs_to_model
from ..common.source import Source, StampedFile
from .protos import tensors
from .skeleton import SET_ASIDE_MARK, skeleton_of_content
from .types import text


class WeightFiles:
    """Finds each weight file once, so that all edited versions of a model read the same bytes."""

    def __init__(self, model_path: Path | None) -> None:
        self._model_path = model_path
        self._found: dict[str, StampedFile | str] = {}

    def find(self, location: str) -> StampedFile | str:
        """The file, or the reason why it cannot be read."""
        if location not in self._found:
            self._found[location] = self._locate(location)
        return self._found[location]

    @property
    def readable(self) -> list[StampedFile]:
        return [file for file in self._found.values() if isinstance(file, StampedFile)]

    def _locate(self, location: str) -> StampedFile | str:
        if self._model_path is None:
            return (
                f"The weights are in the external file {location!r}, so their values cannot be "
                "shown. Open the model by its path."
            )
        folder = self._model_path.parent
        try:
            if not belongs_to_model(folder, location, self._model_path):
                return (
                    f"The weight file {location!r} is outside the model's folder, so it is not "
                    "read. Keep the file itself, not a link to it, beside the model."
                )
            if (folder / location).is_file():
                return StampedFile.of(folder / location)
        except (OSError, ValueError, RuntimeError):
            pass  # Not a usable name, which is as good as missing.
        return (
            f"The weight file {location!r} is missing, so weight values cannot be shown. "
            "Put it beside the model and load the model again."
        )


def location_entries(proto: ModelProto) -> Iterator[StringStringEntryProto]:
    """The entries whose `value` names a weight file. Changing one changes the proto."""
    for tensor in tensors(proto):
        if tensor.data_location == TensorProto.EXTERNAL:
            yield from (entry for entry in tensor.external_data if entry.key == "location")


def locations_in(file: StampedFile) -> set[str]:
    """The names of the weight files of a model on disk, found without reading any weight."""
    skeleton, _ = skeleton_of_content(Source(file.path, file), file)
    names = {text(entry.value) for entry in location_entries(skeleton)}
    return {name for name in names if not SET_ASIDE_MARK.fullmatch(name)}
