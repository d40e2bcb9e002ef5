"""NumPy's function for each meaning that works element by element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ir import Meaning


def _remainder(left: Any, right: Any) -> Any:
    if np.any(left < 0) or np.any(right <= 0):
        raise ValueError("formats differ on the sign of this remainder")
    return left % right


FUNCTIONS: dict[Meaning | None, Callable[..., Any]] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power},
    **{"mod": _remainder, "floor_div": np.floor_divide},
    **{"minimum": np.minimum, "maximum": np.maximum, "clip": np.clip, "select": np.where},
    **{"equal": np.equal, "not_equal": np.not_equal, "less": np.less, "greater": np.greater},
    **{"less_equal": np.less_equal, "greater_equal": np.greater_equal},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert},
    **{"neg": np.negative, "abs": np.abs, "sign": np.sign, "floor": np.floor, "ceil": np.ceil},
    **{"sqrt": np.sqrt, "reciprocal": lambda x: 1 / x, "rsqrt": lambda x: x**-0.5},
    **{"exp": np.exp, "log": np.log, "tanh": np.tanh, "sigmoid": lambda x: 1 / (1 + np.exp(-x))},
    **{"relu": lambda x: np.maximum(x, 0), "cast": lambda x: x},
}
