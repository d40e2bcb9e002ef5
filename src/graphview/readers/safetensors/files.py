"""Lists the tensors of a safetensors file or of a set of shards. Only headers are read."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import ModelError, Tensor
from ..common.dtypes import numpy_dtype
from ..common.limits import check_operator_count
from ..common.side_files import belongs_to_model
from ..common.source import Content, Source, StampedFile
from .format import is_index

_LENGTH_BYTES = 8
_LARGEST_HEADER = 100_000_000
"""The format's own limit."""
_TYPES = {
    "BOOL": ("bool", 8),
    **{f"I{bits}": (f"int{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (f"uint{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"F{bits}": (f"float{bits}", bits) for bits in (16, 32, 64)},
    "BF16": ("bfloat16", 16),
    "C64": ("complex64", 64),
    "F8_E4M3": ("float8_e4m3fn", 8),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 8),
    "F8_E5M2": ("float8_e5m2", 8),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 8),
    "F8_E8M0": ("float8_e8m0fnu", 8),
    "F6_E2M3": ("float6_e2m3fn", 6),
    "F6_E3M2": ("float6_e3m2fn", 6),
    "F4": ("float4_e2m1fn", 4),
}
"""NumPy's name and the bits of one element."""


@dataclass
class Checkpoint:
    tensors: dict[str, Tensor | None] = field(default_factory=dict)
    """None for one that an index lists, and whose shard cannot be read."""
    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_checkpoint(source: Source) -> Checkpoint:
    """From a file of tensors, or from an index and the shards beside it."""
    if is_index(source.head) or source.label.lower().endswith(".json"):
        return _read_shards(source)
    return Checkpoint(dict(_read_header(source)))


def _damaged(source: Source, cause: str) -> ModelError:
    return ModelError(
        f"{source.label} is not a complete safetensors file: {cause}. "
        "It may be truncated or damaged; download or save it again."
    )


def _object(source: Source, data: bytes, what: str) -> dict[str, Any]:
    try:
        found = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _damaged(source, f"{what} is not valid JSON") from error
    if not isinstance(found, dict):
        raise _damaged(source, f"{what} is no JSON object")
    return found


def _read_header(source: Source) -> dict[str, Tensor]:
    content = source.content
    assert content is not None
    length = int.from_bytes(content.read(0, _LENGTH_BYTES), "little")
    start = _LENGTH_BYTES + length
    if start > content.size or length > _LARGEST_HEADER:
        raise _damaged(source, f"its first bytes give its header an impossible size of {length:,}")
    header = _object(source, content.read(_LENGTH_BYTES, length), "its header")
    header.pop("__metadata__", None)
    check_operator_count(len(header))
    return {name: _tensor(source, content, start, name, entry) for name, entry in header.items()}


def _tensor(source: Source, content: Content, start: int, name: str, entry: object) -> Tensor:
    match entry:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [int(begin), int(end)]} if (
            all(type(size) is int and size >= 0 for size in shape) and 0 <= begin <= end
        ):
            dtype, bits = _TYPES.get(code, (None, 0))
        case _:
            raise _damaged(source, f"{name!r} lacks a valid type, shape or place")
    if bits and math.prod(shape) * bits != 8 * (end - begin):
        raise _damaged(source, f"the shape of {name!r} does not fit its {end - begin:,} bytes")
    if start + end > content.size:
        raise _damaged(source, f"{name!r} lies beyond the end of the file")
    return Tensor(dtype, tuple(shape), partial(_read, content, code, shape, start + begin))


def _read(content: Content, code: str, shape: list[int], offset: int) -> NDArray[Any]:
    dtype, bits = _TYPES.get(code, ("", 0))
    try:
        if bits >= 8:
            array = np.empty(shape, numpy_dtype(dtype))
    except (TypeError, ValueError):
        bits = 0
    if bits < 8:
        raise ModelError(f"NumPy cannot hold this {code} tensor. Load it with its own library.")
    with content.open() as stream:
        stream.seek(offset)
        stream.readinto(array.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
    return array


def _read_shards(index: Source) -> Checkpoint:
    if index.path is None or index.content is None:
        raise ModelError("The data is an index of shards. Pass its path, so that they are found.")
    homes = _object(index, index.content.read(0, _LARGEST_HEADER), "its index").get("weight_map")
    if not isinstance(homes, dict) or not all(isinstance(home, str) for home in homes.values()):
        raise _damaged(index, "its weight_map does not name a file for each tensor")
    check_operator_count(len(homes))
    checkpoint, shards = Checkpoint(), {}
    for name in dict.fromkeys(homes.values()):
        if not name.lower().endswith(".safetensors"):
            raise ModelError(
                f"{index.label} lists {name}, which is no safetensors file. "
                "Save the model as safetensors, or pass its folder if that has a config.json."
            )
        try:
            shards[name] = _read_shard(index.path, name)
            checkpoint.files.append(index.path.parent / name)
        except (ModelError, OSError, ValueError) as error:
            cause = f"{name} cannot be read. Download it beside {index.label}."
            said = str(error) if isinstance(error, ModelError) else cause
            checkpoint.warnings.append(f"{said} Until then, its tensors are unknown.")
    for name, home in homes.items():
        checkpoint.tensors[name] = shards.get(home, {}).get(name)
        if home in shards and name not in shards[home]:
            checkpoint.warnings.append(f"{home} lacks tensors that {index.label} places in it.")
    return checkpoint


def _read_shard(index: Path, name: str) -> dict[str, Tensor]:
    if not belongs_to_model(index.parent, name, index):
        raise ModelError(f"{name} lies outside the folder of {index.name}. Move it there.")
    path = index.parent / name
    return _read_header(Source(path, StampedFile.of(path)))
