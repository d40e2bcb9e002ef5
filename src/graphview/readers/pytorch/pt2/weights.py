"""The archive's parameters and buffers, which stay in the file until someone looks."""

from __future__ import annotations

import json
import zlib
from functools import partial
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from ....ir import ModelError, Tensor
from ...common.dtypes import numpy_dtype
from ...common.source import Content
from .types import Json, expect, tensor_type

DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
)
"""What reading a damaged archive, or JSON of the wrong form, raises."""
MAX_JSON_BYTES = 2**30


def read_json(archive: ZipFile, member: str) -> Json:
    if archive.getinfo(member).file_size > MAX_JSON_BYTES:
        raise ModelError(
            f"{member} is larger than the limit of 1 GiB. Export a part of the model and open that."
        )
    return expect(dict, json.loads(archive.read(member).decode("utf-8-sig")))


def read_weights(archive: ZipFile, content: Content, root: str, model: str) -> dict[str, Tensor]:
    """Returns the weights that are not pickled, by name. Tied weights are one `Tensor`."""
    members = set(archive.namelist())
    tensors: dict[str, Tensor] = {}
    stored: dict[tuple[str, str], Tensor] = {}
    for kind in ("weights", "constants"):
        folder = f"{root}data/{kind}/"
        index = f"{folder}{model}_{kind}_config.json"
        entries = read_json(archive, index)["config"] if index in members else {}
        for name, entry in entries.items():
            member, meta = folder + entry["path_name"], entry["tensor_meta"]
            if not entry["use_pickle"] and member in members:
                dtype, shape, _ = tensor_type(meta)
                tensor = Tensor(dtype, shape, partial(_read, content, member, meta))
                tensors[name] = stored.setdefault((member, repr(meta)), tensor)
    return tensors


def _read(content: Content, member: str, meta: Json) -> NDArray[Any]:
    """Reads a tensor, which is a strided view of the storage that one member holds."""
    with content.open() as stream:
        try:
            with ZipFile(stream) as archive:
                storage = archive.read(member)
            name = expect(str, tensor_type(meta).dtype)
            dtype = numpy_dtype(name)
            sizes = [size["as_int"] for size in meta["sizes"]]
            if not storage and 0 not in sizes:
                raise ValueError("it is empty, as after an export on the meta device")
            strides = [stride["as_int"] * dtype.itemsize for stride in meta["strides"]]
            offset = meta["storage_offset"]["as_int"] * dtype.itemsize
            return np.ndarray(sizes, dtype, storage, offset, strides)
        except DAMAGE as error:
            raise ModelError(
                f"{member} cannot be read: {error}. Export the model again, with its weights."
            ) from error
