"""Fits a processor's arrays to the inputs that a saved model declares."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir import Model, ModelError, Value
from ..readers.common.encoded import DECODER_IDS, IDS, MASK, POSITIONS, TYPES, Encoded
from .inputs import numpy_type

_COLORS = (1, 3)


def kind_of_input(value: Value) -> str | None:
    """transformers' name for an input that goes with a text, whatever the model calls it."""
    name, dtype = value.name.lower(), value.dtype or ""
    if "mask" in name:
        return None if "decoder" in name or "pixel" in name else MASK
    if not dtype.startswith(("int32", "int64")) or len(value.shape or (0, 0)) not in (1, 2):
        return None
    words = {"type": TYPES, "segment": TYPES, "pos": POSITIONS, "decoder": DECODER_IDS}
    return next((kind for word, kind in words.items() if word in name), IDS)


def config_beside(model: Model) -> Mapping[str, Any]:
    """The `config.json` that Hugging Face's exporters leave beside a file, or above its folder."""
    folder = model.files[0].parent if model.files else None
    for place in (folder, *[folder.parent] * (folder.name == model.format)) if folder else ():
        with suppress(OSError, ValueError, RecursionError):
            found = json.loads((place / "config.json").read_bytes())
            return found if isinstance(found, dict) else {}
    return {}


def fitted(model: Model, encoded: Encoded) -> dict[str, NDArray[Any]]:
    """An array for each input. Masks, positions and an empty cache are made where they lack."""
    wanted = model.main.inputs
    kinds = {value: kind_of_input(value) for value in wanted}
    has_decoder = DECODER_IDS in kinds.values()
    start = config_beside(model).get("decoder_start_token_id", encoded.pad) if has_decoder else None
    arrays = encoded.completed(start)
    if (ids := arrays.get(IDS)) is not None and ids.ndim == 2:
        counted = np.tile(np.arange(ids.shape[1]), (len(ids), 1))
        arrays = {MASK: np.ones_like(ids), TYPES: np.zeros_like(ids), POSITIONS: counted} | arrays
    spare = [n for n in arrays if n not in (MASK, TYPES, POSITIONS, *kinds.values())]
    spare = [name for name in spare if name not in (value.name for value in wanted)]
    feeds = {}
    for value, kind in kinds.items():
        name = value.name if value.name in arrays else kind if kind in arrays else None
        if name is None and (cache := _empty_cache(value, arrays)) is not None:
            feeds[value.name] = cache
        elif name := name or (spare.pop(0) if spare else None):
            feeds[value.name] = _shaped(value, arrays[name], name, encoded.pad)
        else:
            raise ModelError(
                f"The processor gives {', '.join(encoded.arrays)}, and {model.name} also needs "
                f"{value.name!r}. Pass as processor= a function that returns a dict of all inputs."
            )
    return feeds


def _empty_cache(value: Value, arrays: Mapping[str, NDArray[Any]]) -> NDArray[Any] | None:
    if value.name == "use_cache_branch":
        return np.zeros(1, bool)
    if "past" not in value.name or IDS not in arrays or not value.shape:
        return None
    sizes = [size if isinstance(size, int) else 0 for size in value.shape]
    return np.zeros((sizes[0] or len(arrays[IDS]), *sizes[1:]), numpy_type(value))


def _shaped(value: Value, array: NDArray[Any], name: str, pad: int) -> NDArray[Any]:
    shape = value.shape or ()
    if len(shape) == array.ndim - 1 and len(array) == 1:
        array = array[0]
    if name in (IDS, MASK, TYPES, POSITIONS, DECODER_IDS) and shape and isinstance(shape[-1], int):
        if (lacking := shape[-1] - array.shape[-1]) < 0:
            raise ModelError(
                f"The text has {array.shape[-1]} tokens, and the model takes {shape[-1]}. "
                "Shorten it."
            )
        widths = [(0, 0)] * (array.ndim - 1) + [(0, lacking)]
        array = np.pad(array, widths, constant_values=pad * (name in (IDS, DECODER_IDS)))
    if len(shape) == array.ndim == 4 and array.shape[1] in _COLORS:
        is_last = shape[3] == array.shape[1] != shape[1] and array.shape[3] not in _COLORS
        array = np.moveaxis(array, 1, -1) if is_last else array
    if value.quantization and array.dtype.kind == "f" and (dtype := numpy_type(value)):
        scale, zero, _ = value.quantization
        limits = np.iinfo(dtype)
        array = np.clip(np.round(array / scale + zero), limits.min, limits.max).astype(dtype)
    is_narrower = array.dtype.kind == "f" and "float" in (value.dtype or "")
    return array.astype(numpy_type(value)) if is_narrower else array
