"""Puts other results in the place of those that a run computes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.tracing import CallPath
from ..ir import CallTypes, ModelError, Value
from .contract import Key, key
from .held import Held
from .inputs import to_array
from .observations import Recorder, RunTypes

Change = Callable[[NDArray[Any], RunTypes], Any]
"""Takes a copy of a result, which it may write to, and what the run has computed so far."""


@dataclass(frozen=True, eq=False)
class Replacement:
    value: Value
    path: CallPath | None
    """None for every call."""
    change: Change
    text: str
    """What it does, as in `fc1 is replaced`."""


def change_to(given: Any) -> Change:
    """For a number, an array, or a function of the array."""
    return (lambda array, _: given(array)) if callable(given) else (lambda *_: given)


class Replacer:
    """Stands between a runtime and its recorder."""

    def __init__(self, replacements: Sequence[Replacement], recorder: Recorder) -> None:
        self.originals: dict[Key, NDArray[Any]] = {}
        self.error: Exception | None = None
        """What a change raised. It is no failure of the model, so it is raised after the run."""
        self._recorder = recorder
        self._unused = dict.fromkeys(replacements)
        self._by_id: dict[str, list[Replacement]] = {}
        for each in replacements:
            self._by_id.setdefault(each.value.id, []).append(each)

    def record(
        self, path: CallPath, value: Value, tensor: NDArray[Any] | Held
    ) -> NDArray[Any] | None:
        at, changed = key(path, value), None
        for each in self._by_id.get(value.id, ()) if at not in self.originals else ():
            if self.error or (each.path is not None and key(each.path, value) != at):
                continue
            original = tensor.array if isinstance(tensor, Held) else tensor
            self.originals.setdefault(at, np.array(original))
            self._unused.pop(each, None)
            try:
                array = np.array(original if changed is None else changed, order="C")
                types = RunTypes(CallTypes(), self._recorder.observed, path)
                changed = _like(array, each.change(array, types), value)
            except Exception as error:
                self.error = error
        self._recorder.record(path, value, tensor if changed is None else changed)
        return changed

    def check(self, *, has_failed: bool) -> None:
        """Raises if a change failed, or if one that should have been made was not."""
        if self.error:
            raise self.error
        for each in () if has_failed else self._unused:
            raise ModelError(
                f"{each.value.name!r} cannot be replaced, because the runtime does not show it. "
                "Name the block around it."
            )


def _like(array: NDArray[Any], given: Any, value: Value) -> NDArray[Any]:
    what = f"The replacement for {value.name!r}"
    if given is None:
        raise ModelError(f"{what} is None. A function in replace= must return the new array.")
    other = to_array(given)
    if other.dtype.kind in "OSU":
        raise ModelError(f"{what} is no number, array or function, but {type(given).__name__}.")
    try:
        return np.array(np.broadcast_to(other, array.shape), array.dtype, order="C")
    except ValueError:
        raise ModelError(
            f"{what} has shape {list(other.shape)}, and the result has {list(array.shape)}. "
            "Give it that shape, or one that broadcasts to it."
        ) from None
