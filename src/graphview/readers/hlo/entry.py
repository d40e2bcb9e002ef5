"""The public `xla` function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...ir import Model
from ..registry import load


def xla(
    function: Callable[..., Any], /, *args: Any, optimized: bool = True, **kwargs: Any
) -> Model:
    """What XLA makes of a TensorFlow or JAX function that is called with these arguments.

    `optimized=False` gives the program before XLA's passes, and so without fusions.
    """
    from .live import compile_call

    return load(compile_call(function, args, kwargs, optimized), format="hlo")
