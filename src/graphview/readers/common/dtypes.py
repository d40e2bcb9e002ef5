"""NumPy's element types by name, including the narrow ones that ml_dtypes adds."""

from __future__ import annotations

from typing import Any

import numpy as np


def numpy_dtype(name: str) -> np.dtype[Any]:
    """Returns the type of that name, such as `float32` or `bfloat16`, or raises `TypeError`.

    ml_dtypes is imported only for a name that NumPy lacks, since most models have none.
    """
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    return np.dtype(getattr(ml_dtypes, name, name))


def is_narrow(dtype: np.dtype[Any]) -> bool:
    """Whether a type is one of ml_dtypes', which frameworks cannot exchange with NumPy."""
    return dtype.type.__module__.startswith("ml_dtypes")
