"""Element types, shapes and constant data."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Dim = int | str | None
Shape = tuple[Dim, ...] | None


class Type(NamedTuple):
    """What a value holds. Whatever is not known is None."""

    dtype: str | None = None
    shape: Shape = None
    container: str | None = None
    """The whole type as text when it is no plain tensor, such as `sequence<float32[3]>`."""


UNKNOWN = Type()


class Quantization(NamedTuple):
    """How a tensor of integers stands for real numbers: (integer − zero_point) × scale."""

    scale: Any
    """A number, or an array with an entry for each index along `axis`, like `zero_point`."""
    zero_point: Any = 0
    axis: int = 0


def element_count(shape: Shape) -> int | None:
    """The number of elements, or None unless every dimension is a number."""
    sizes = [dim for dim in shape or () if isinstance(dim, int)]
    return math.prod(sizes) if shape is not None and len(sizes) == len(shape) else None


class LiveSample(NamedTuple):
    """Some elements of a framework's variable, to notice that it has changed since loading."""

    variable: object
    digest: int
    digest_now: Callable[[], int | None]
    is_whole: bool


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Tensor:
    """Constant data, read on request. A tensor-valued attribute is one of these."""

    dtype: str | None
    shape: Shape
    read: Callable[[], NDArray[Any]]
    in_memory: bool = False
    """Whether reading touches no file, so that a small tensor may be shown in a box."""
    borrow: Callable[[], NDArray[Any]] | None = None
    """Like `read`, but the array may share the memory of a live tensor. It must not be changed."""
    live: LiveSample | None = None
    """Set if reading follows a variable that training changes."""

    def numpy(self) -> NDArray[Any]:
        """The data. Raises `ModelError` if its file is missing or has changed."""
        return self.read()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.read()
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __repr__(self) -> str:
        return f"Tensor({self.dtype}, {self.shape})"
