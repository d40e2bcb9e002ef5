"""Constant data, wherever it lies: in the proto, stepped over, or in an external file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import SparseTensorProto, TensorProto, numpy_helper

from ...ir import ModelError, Tensor
from ..common.source import StampedFile
from .external import WeightFiles
from .skeleton import SET_ASIDE_MARK, Fetch, mark_set_aside
from .types import DTYPES, text

_FILES_WARNED_OF = 3  # Some exports have a file for each weight.
_OFFSET = re.compile("[0-9]{1,18}")


class OnnxTensorReader:
    """It sets external tensors aside too, so that no library sees a file's name to follow."""

    def __init__(
        self, set_aside: list[Fetch], files: WeightFiles, warn: Callable[[str], None]
    ) -> None:
        self._set_aside = set_aside
        self._files = files
        self._warn = warn
        self._locations: set[str] = set()
        self._has_warned = False

    def dense(self, proto: TensorProto) -> Tensor:
        dtype, shape = DTYPES.get(proto.data_type), _shape(proto.dims)
        if proto.data_location != TensorProto.EXTERNAL:
            return Tensor(dtype, shape, partial(_decode, proto), in_memory=True)
        entries = _entries(proto)
        mark = SET_ASIDE_MARK.fullmatch(entries.get("location", ""))
        if mark and int(mark[1]) < len(self._set_aside):
            return Tensor(dtype, shape, partial(_decode, self._set_aside[int(mark[1])]))
        fetch = partial(_fetch_external, proto, *self._region(entries))
        mark_set_aside(proto, fetch, self._set_aside)
        return Tensor(dtype, shape, partial(_decode, fetch))

    def sparse(self, proto: SparseTensorProto) -> Tensor:
        values, indices = self.dense(proto.values), self.dense(proto.indices)
        read = partial(_densify, values, indices, tuple(proto.dims))
        return Tensor(values.dtype, _shape(proto.dims), read)

    def _region(self, entries: dict[str, str]) -> tuple[StampedFile | str, int, int]:
        """The external file, or the reason why it cannot be read, with an offset and a length."""
        location = entries.get("location", "")
        self._locations.add(location)
        file = self._files.find(location)
        offset, length = entries.get("offset") or "0", entries.get("length") or "0"
        if isinstance(file, StampedFile):
            numeric = _OFFSET.fullmatch(offset) and _OFFSET.fullmatch(length)
            if numeric and int(offset) + int(length) <= file.size:
                return file, int(offset), int(length) if entries.get("length") else -1
            file = (
                f"The weight file {location!r} does not hold all that the model expects. It may "
                "be truncated or a Git LFS pointer; download or export it again."
            )
        if len(self._locations) <= _FILES_WARNED_OF or not self._has_warned:
            self._warn(file)
            self._has_warned = True
        return file, 0, 0


def external_location(proto: TensorProto) -> str | None:
    """The file that the model names for a tensor. Ask before `OnnxTensorReader` reads it."""
    if proto.data_location != TensorProto.EXTERNAL:
        return None
    location = _entries(proto).get("location", "")
    return None if SET_ASIDE_MARK.fullmatch(location) else location


def _shape(dims: Sequence[int]) -> tuple[int | None, ...]:
    return tuple([dim if dim >= 0 else None for dim in dims[:]])


def _entries(proto: TensorProto) -> dict[str, str]:
    return {text(entry.key): text(entry.value) for entry in proto.external_data}


def _fetch_external(
    proto: TensorProto, file: StampedFile | str, offset: int, length: int
) -> TensorProto:
    if isinstance(file, str):
        raise ModelError(file)
    data = file.read(offset, length)
    return TensorProto(dims=proto.dims, data_type=proto.data_type, raw_data=data)


def _decode(stored: TensorProto | Fetch) -> NDArray[Any]:
    try:
        proto = stored if isinstance(stored, TensorProto) else stored()
        if proto.data_location == TensorProto.EXTERNAL:
            # onnx would follow the location itself, from the working directory.
            raise ValueError("it has become external")
        if proto.data_type == TensorProto.STRING:
            return np.array([text(s) for s in proto.string_data], object).reshape(proto.dims)
        return numpy_helper.to_array(proto)
    except ModelError:
        raise
    except Exception as error:  # Damaged data fails in many ways within NumPy and onnx.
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
