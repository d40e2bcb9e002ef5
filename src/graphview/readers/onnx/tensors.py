"""Constant data, wherever it lies: in the proto, stepped over, or in an external file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import SparseTensorProto, TensorProto, numpy_helper

from ...ir import ModelError, Tensor
from ..source import StampedFile
from .types import DTYPES, text

SET_ASIDE_KEY = "graphview.set_aside"
"""The `external_data` key of a tensor whose data was left behind. Its value is an index."""

SetAside = Sequence[Callable[[], TensorProto]]


class TensorReader:
    def __init__(
        self, set_aside: SetAside, folder: Path | None, warn: Callable[[str], None]
    ) -> None:
        self._set_aside = {str(index): fetch for index, fetch in enumerate(set_aside)}
        self._folder = folder
        self._warn = warn
        self._files: dict[str, StampedFile | str] = {}

    def dense(self, proto: TensorProto) -> Tensor:
        dtype, shape = DTYPES.get(proto.data_type), _shape(proto.dims)
        if proto.data_location != TensorProto.EXTERNAL:
            return Tensor(dtype, shape, partial(_decode, lambda: proto), in_memory=True)
        entries = _entries(proto)
        fetch = self._set_aside.get(entries.get(SET_ASIDE_KEY, ""))
        if fetch is None:
            fetch = partial(_fetch_external, proto, self._file(entries.get("location", "")))
        return Tensor(dtype, shape, partial(_decode, fetch))

    def sparse(self, proto: SparseTensorProto) -> Tensor:
        values, indices = self.dense(proto.values), self.dense(proto.indices)
        read = partial(_densify, values, indices, tuple(proto.dims))
        return Tensor(values.dtype, _shape(proto.dims), read)

    def origin(self, proto: TensorProto) -> dict[str, Any] | None:
        """Where an external tensor is kept, as the attributes of its value."""
        location = _entries(proto).get("location") if proto.external_data else None
        return {"external": location} if location else None

    def _file(self, location: str) -> StampedFile | str:
        """The external file, or the reason why it cannot be read."""
        if location not in self._files:
            found = self._files[location] = _locate(self._folder, location)
            if isinstance(found, str):
                self._warn(found)
        return self._files[location]


def _shape(dims: Sequence[int]) -> tuple[int | None, ...]:
    return tuple([dim if dim >= 0 else None for dim in dims[:]])


def _entries(proto: TensorProto) -> dict[str, str]:
    return {text(entry.key): text(entry.value) for entry in proto.external_data}


def _locate(folder: Path | None, location: str) -> StampedFile | str:
    if folder is None:
        return (
            f"The weights are in the external file {location!r}, so their values cannot be "
            "shown. Open the model by its path."
        )
    try:
        path = (folder / location).resolve()
        if not path.is_relative_to(folder.resolve()):
            return (
                f"The weight file {location!r} is outside the model's folder, so it is not read. "
                "Keep the file itself, not a link to it, beside the model."
            )
        if path.is_file():
            return StampedFile.of(folder / location)
    except (OSError, ValueError, RuntimeError):
        pass  # Not a usable name, which is as good as missing.
    return (
        f"The weight file {location!r} is missing, so weight values cannot be shown. "
        "Put it beside the model and load the model again."
    )


def _fetch_external(proto: TensorProto, file: StampedFile | str) -> TensorProto:
    if isinstance(file, str):
        raise ModelError(file)
    entries = _entries(proto)
    data = file.read(int(entries.get("offset", 0)), int(entries.get("length", -1)))
    return TensorProto(dims=proto.dims, data_type=proto.data_type, raw_data=data)


def _decode(fetch: Callable[[], TensorProto]) -> NDArray[Any]:
    try:
        proto = fetch()
        if proto.data_location == TensorProto.EXTERNAL:
            # onnx would follow the location itself, from the working directory.
            raise ValueError("it has become external")
        if proto.data_type == TensorProto.STRING:
            return np.array([text(s) for s in proto.string_data], object).reshape(proto.dims)
        return numpy_helper.to_array(proto)
    except ModelError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, DecodeError) as error:
        raise _undecodable(error) from error


def _densify(values: Tensor, indices: Tensor, dims: tuple[int, ...]) -> NDArray[Any]:
    found, places = values.numpy(), indices.numpy()
    try:
        dense = np.zeros(dims, found.dtype)
        if places.ndim == 1:
            dense.reshape(-1)[places] = found
        else:
            dense[tuple(places.T)] = found
    except (ValueError, IndexError, MemoryError) as error:
        raise _undecodable(error) from error
    return dense


def _undecodable(error: Exception) -> ModelError:
    return ModelError(
        f"A tensor's data does not match its type and shape ({error}). "
        "Download or export the model again."
    )
