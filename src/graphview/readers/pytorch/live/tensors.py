"""PyTorch's tensors as types and arrays, and the tensors within a nested result."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ....ir import UNKNOWN, Dim, ModelError, Tensor, Type
from ...common.dtypes import is_narrow, numpy_dtype
from ...common.sampling import live_sample
from .internals import is_fake

_SCALARS = {
    "bool": (bool, torch.SymBool),
    "int64": (int, torch.SymInt),
    "float64": (float, torch.SymFloat),
}


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def type_of(example: object) -> Type:
    if isinstance(example, torch.Tensor):
        shape = None if example.is_nested else tuple(map(_dim, example.shape))
        return Type(dtype_name(example.dtype), shape)
    return next(
        (Type(n, ()) for n, kinds in _SCALARS.items() if isinstance(example, kinds)), UNKNOWN
    )


def _dim(size: object) -> Dim:
    """Converts a size by way of its text, as `int` would pin a symbolic size to its example."""
    text = str(size)
    return int(text) if text.isdigit() else text


def lazy_data(tensor: torch.Tensor) -> Tensor | None:
    if tensor.is_meta or is_fake(tensor):
        return None
    declared = type_of(tensor)
    read, borrow = partial(to_array, tensor), partial(_borrow, tensor)
    live = live_sample(tensor, declared.shape, lambda at: to_array(tensor.detach()[at]))
    return Tensor(declared.dtype, declared.shape, read, tensor.is_cpu, borrow, live)


def _borrow(tensor: torch.Tensor) -> NDArray[Any]:
    try:
        shared: NDArray[Any] = tensor.detach().numpy()
    except (RuntimeError, TypeError):  # It is sparse, or NumPy lacks its element type.
        return to_array(tensor)
    return shared


def to_array(tensor: torch.Tensor) -> NDArray[Any]:
    """A copy, which later writes to the tensor do not reach."""
    try:
        plain = tensor.detach().cpu().to_dense()
        plain = plain.int_repr() if plain.is_quantized else plain
        if is_narrow(dtype := numpy_dtype(dtype_name(plain.dtype))):
            return np.asarray(plain.float().numpy().astype(dtype))
        return np.array(plain.numpy(force=True))
    except (RuntimeError, TypeError) as error:
        raise ModelError(f"NumPy cannot hold this tensor: {error}") from error


def from_array(array: NDArray[Any]) -> torch.Tensor:
    if is_narrow(array.dtype):
        return torch.tensor(array.astype(np.float32)).to(getattr(torch, array.dtype.name))
    return torch.from_numpy(array.copy())


def named_tensors(result: object) -> dict[str, torch.Tensor]:
    """By dotted path, the tensors in containers and in objects such as a key-value cache."""
    found: dict[str, torch.Tensor] = {}
    seen: set[int] = set()

    def visit(item: object, path: str) -> None:
        if isinstance(item, torch.Tensor):
            found[path if path[:1].isalpha() else f"output.{path}".rstrip(".")] = item
        elif id(item) not in seen and not isinstance(item, torch.nn.Module | type | ModuleType):
            seen.add(id(item))
            members = dict(enumerate(item)) if isinstance(item, list | tuple) else item
            if hasattr(item, "_asdict"):
                members = item._asdict()
            if not isinstance(members, Mapping):
                members = getattr(item, "__dict__", {})
            for key, member in members.items():
                visit(member, f"{path}.{key}".lstrip("."))

    visit(result, "")
    return found
