"""Checks the inputs that a caller gives against those that a model declares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir import Model, ModelError, Value
from ..readers.common.dtypes import numpy_dtype
from .contract import Feeds


def checked_inputs(model: Model, inputs: Any, *, has_free_sizes: bool = False) -> Feeds:
    """Returns an array for each of the model's inputs, or raises `ModelError` if one does not fit.

    They are copies, so that neither the runtime nor the caller can change what the other holds.
    With `has_free_sizes`, any shape of the right rank fits.
    """
    sizes: dict[str, tuple[int, Value]] = {}
    feeds = {}
    for value, given in _paired(model, inputs).items():
        feeds[value] = _converted(value, given)
        if not (has_free_sizes and feeds[value].ndim == len(value.shape or ())):
            _check_shape(value, feeds[value].shape, sizes)
    return feeds


def numpy_type(value: Value) -> np.dtype[Any] | None:
    if value.declared.container:
        raise ModelError(
            f"The input {value.name!r} is a {value.declared.container}, and only tensors can be "
            "fed. Export the model with tensors as its inputs."
        )
    if value.dtype is None:
        return None
    try:
        return numpy_dtype("object" if value.dtype in ("string", "str") else value.dtype)
    except TypeError as error:
        raise ModelError(
            f"The input {value.name!r} is of type {value.dtype}, which NumPy cannot hold. "
            "Export the model with another input type."
        ) from error


def _expected(value: Value) -> str:
    sizes = ", ".join("?" if dim is None else str(dim) for dim in value.shape or ())
    return (value.dtype or "any type") + ("" if value.shape is None else f"[{sizes}]")


def _paired(model: Model, inputs: Any) -> dict[Value, Any]:
    wanted = model.main.inputs
    listed = ", ".join(f"{value.name!r} ({_expected(value)})" for value in wanted)
    takes = f"{model.name} takes {listed or 'no inputs'}."
    if isinstance(inputs, Mapping):
        names = [value.name for value in wanted]
        if unknown := [name for name in inputs if name not in names]:
            raise ModelError(f"There is no input {unknown[0]!r}. {takes}")
        if missing := [name for name in names if name not in inputs]:
            raise ModelError(f"The input {missing[0]!r} is missing. {takes}")
        return {value: inputs[value.name] for value in wanted}
    if not isinstance(inputs, list | tuple) or (len(wanted) == 1 and _is_data(inputs, wanted[0])):
        inputs = [inputs]
    if len(inputs) != len(wanted):
        raise ModelError(f"Expected {len(wanted)} inputs, and got {len(inputs)}. {takes}")
    return dict(zip(wanted, inputs, strict=True))


def _is_data(items: list[Any] | tuple[Any, ...], value: Value) -> bool:
    """Whether a list is the only input's elements, rather than a list of the inputs."""
    depth, inner = 0, items
    while isinstance(inner, list | tuple) and inner:
        depth, inner = depth + 1, inner[0]
    rank = len(getattr(inner, "shape", ()))
    if depth == 1 and rank:
        return len(items) > 1 and value.shape is not None and len(value.shape) == rank + 1
    return len(items) != 1 or value.shape is None or len(value.shape) != depth + rank - 1


def _converted(value: Value, given: Any) -> NDArray[Any]:
    wanted = numpy_type(value)
    must = f"The input {value.name!r} must be {_expected(value)}"
    try:
        array = to_array(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"{must}, but is no array: {error}") from error
    is_text = array.dtype.kind in "OSU"
    if is_text and not all(isinstance(item, str | bytes) for item in array.flat):
        raise ModelError(f"{must}, not {type(given).__name__}. Pass an array.")
    if wanted is None or wanted == array.dtype or (is_text and wanted.kind == "O"):
        return np.array(array, wanted, order="C")
    if not is_text and wanted.kind != "O" and (array.dtype.kind != "c" or wanted.kind == "c"):
        with np.errstate(all="ignore"):
            converted = array.astype(wanted, order="C")
            if np.array_equal(converted, array, equal_nan=True):
                return converted
        # Double precision is what Python and NumPy give when nobody chose.
        is_rounded = array.dtype in (np.float64, np.complex128) and wanted.kind not in "iub"
        if is_rounded and np.array_equal(np.isfinite(converted), np.isfinite(array)):
            return converted
    raise ModelError(
        f"{must}, not {'text' if is_text else array.dtype}: converting it would change its values."
    )


def to_array(given: Any) -> NDArray[Any]:
    return np.asarray(_off_device(given) if hasattr(given, "detach") else given)


def _off_device(tensor: Any) -> Any:
    """Moves a PyTorch tensor to the CPU. A bfloat16 one becomes float32, which NumPy can take."""
    plain = tensor.detach().cpu()
    plain = plain.to_dense() if hasattr(plain, "to_dense") else plain
    return plain.float() if str(getattr(plain, "dtype", "")) == "torch.bfloat16" else plain


def _check_shape(value: Value, shape: tuple[int, ...], sizes: dict[str, tuple[int, Value]]) -> None:
    if value.shape is None:
        return
    pairs = list(zip(value.shape, shape, strict=False))
    problem = f"The input {value.name!r} must be {_expected(value)}, but has shape {list(shape)}"
    if len(shape) != len(value.shape) or any(isinstance(d, int) and d != n for d, n in pairs):
        raise ModelError(f"{problem}.")
    for dim, size in pairs:
        if isinstance(dim, str) and dim.isidentifier():
            bound, owner = sizes.setdefault(dim, (size, value))
            if bound != size:
                raise ModelError(f"{problem}, and {dim} is {bound} in {owner.name!r}.")
