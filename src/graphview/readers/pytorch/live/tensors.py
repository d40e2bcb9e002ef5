"""PyTorch's tensors as types and arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.weak import WeakIdKeyDictionary

from ....ir import UNKNOWN, Dim, ModelError, Quantization, Tensor, Type
from ...common.dtypes import is_narrow, numpy_dtype
from ...common.sampling import live_sample
from .internals import is_fake

_PLAIN_CLASSES = (torch.Tensor, torch.nn.Parameter)
_LENT = WeakIdKeyDictionary()
_SCALARS = {
    "bool": (bool, torch.SymBool),
    "int64": (int, torch.SymInt),
    "float64": (float, torch.SymFloat),
}


@cache
def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def type_of(example: object) -> Type:
    if isinstance(example, Type):
        return example
    if (
        type(example) in _PLAIN_CLASSES
        and isinstance(example, torch.Tensor)
        and not example.is_nested
    ):
        return Type(dtype_name(example.dtype), tuple(example.shape))
    if torch.nn.parameter.is_lazy(example):
        return UNKNOWN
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


def lend_data(tensor: torch.Tensor, data: Tensor | None) -> None:
    """Gives a tensor on the meta device data to be inspected, which lies elsewhere."""
    _LENT[tensor] = data


def lazy_data(tensor: torch.Tensor) -> Tensor | None:
    if tensor.is_meta and (lent := _LENT.get(tensor)):
        return cast(Tensor, lent)
    if tensor.is_meta or is_fake(tensor) or torch.nn.parameter.is_lazy(tensor):
        return None
    declared = type_of(tensor)
    read, borrow = partial(to_array, tensor), partial(_borrow, tensor)
    live = live_sample(tensor, declared.shape, lambda at: to_array(tensor.detach()[at]))
    return Tensor(declared.dtype, declared.shape, read, tensor.is_cpu, borrow, live)


def quantization_of(tensor: torch.Tensor) -> Quantization | None:
    if not tensor.is_quantized:
        return None
    if tensor.qscheme() in (torch.per_tensor_affine, torch.per_tensor_symmetric):
        return Quantization(tensor.q_scale(), tensor.q_zero_point())
    scales, zeros = tensor.q_per_channel_scales(), tensor.q_per_channel_zero_points()
    return Quantization(to_array(scales), to_array(zeros), tensor.q_per_channel_axis())


def _borrow(tensor: torch.Tensor) -> NDArray[Any]:
    try:
        shared: NDArray[Any] = tensor.detach().numpy()
    except (RuntimeError, TypeError):  # It is sparse, or NumPy lacks its element type.
        return to_array(tensor)
    return shared


def to_array(tensor: torch.Tensor) -> NDArray[Any]:
    """A copy, which later writes to the tensor do not reach."""
    try:
        plain = tensor.detach().cpu()
        plain = plain.to_padded_tensor(0) if plain.is_nested else plain.to_dense()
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


def tensors_in(*arguments: Any) -> list[torch.Tensor]:
    """The tensors among an operator's arguments or results, which nest only in lists."""
    found = []
    for item in arguments:
        if isinstance(item, torch.Tensor):
            found.append(item)
        elif isinstance(item, list | tuple):
            found += tensors_in(*item)
    return found


def mapped(function: Callable[[Any], Any], argument: Any) -> Any:
    """An operator's argument or result, with the function applied to each of its tensors."""
    if isinstance(argument, torch.Tensor):
        return function(argument)
    if isinstance(argument, list | tuple):
        items = [mapped(function, item) for item in argument]
        return items if isinstance(argument, list) else tuple(items)
    return argument


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether it is a dense array in one block of memory, with no behaviour of its own."""
    return (
        type(tensor) in _PLAIN_CLASSES
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_quantized)
    )
