"""Lets a hollow module's tensors read their data from the safetensors in its folder."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import ModelError, Tensor
from ..common.dtypes import numpy_dtype
from ..common.side_files import belongs_to_model
from ..common.source import HEAD_BYTES, Source, StampedFile
from ..pytorch.live.tensors import dtype_name, lend_data
from ..safetensors.files import Checkpoint, read_checkpoint
from .format import CONFIG
from .internals import loaded_names

_FILES = [
    f"{stem}.safetensors{index}"
    for stem in ("model", "diffusion_pytorch_model")
    for index in ("", ".index.json")
]
_PLAIN_FLOATS = {"float16", "bfloat16", "float32", "float64"}
"""Other types mean nothing without their scales."""


def lend_weights(module: Any, folder: Path) -> Checkpoint:
    """Reads only headers. A tensor stays unknown unless the files hold it as the model does."""
    name = next((name for name in _FILES if (folder / name).is_file()), None)
    if name is None:
        return Checkpoint()
    if not belongs_to_model(folder, name, folder / CONFIG):
        return Checkpoint(warnings=[f"{name} leads out of its folder, so it is not read."])
    try:
        file = StampedFile.of(folder / name)
        checkpoint = read_checkpoint(Source(file.path, file, file.read(0, HEAD_BYTES)))
    except ModelError as error:
        return Checkpoint(warnings=[f"{error} Until then, the weights are unknown."])
    checkpoint.files.append(file.path)
    held = module.state_dict(keep_vars=True)
    found: defaultdict[int, list[Tensor | None]] = defaultdict(list)
    for key, own in _names_in(module, list(checkpoint.tensors)).items():
        if own in held:
            found[id(held[own])].append(checkpoint.tensors[key])
    for tensor in held.values():
        dtype, shape = dtype_name(tensor.dtype), tuple(tensor.shape)
        copies = [each for each in found[id(tensor)] if each and _fits(each, dtype, shape)]
        if copies and len(copies) == len(found[id(tensor)]):
            lend_data(tensor, Tensor(dtype, shape, partial(_read, copies, dtype)))
    return checkpoint


def _names_in(module: Any, stored: list[str]) -> dict[str, str]:
    if not hasattr(module, "base_model_prefix"):  # Only transformers renames while it loads.
        return {key: key for key in stored}
    try:
        return loaded_names(module, stored)
    except (ImportError, AttributeError, TypeError):  # Its way of renaming has changed.
        return {}


def _fits(stored: Tensor, dtype: str, shape: tuple[int, ...]) -> bool:
    is_convertible = stored.dtype == dtype or {stored.dtype, dtype} <= _PLAIN_FLOATS
    return stored.shape == shape and is_convertible


def _read(copies: list[Tensor], dtype: str) -> NDArray[Any]:
    """Tied weights may be stored under each of their names."""
    first = copies[0].numpy()
    if any(not np.array_equal(first, other.numpy(), equal_nan=True) for other in copies[1:]):
        raise ModelError(
            "This weight is unknown: the configuration ties tensors that differ in the file. "
            "Open the safetensors file to see each."
        )
    return first.astype(numpy_dtype(dtype), copy=False)
