"""The types of a model's values: a fast pass for the first picture, and a final one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from .graph import Node, Value
from .types import Type

if TYPE_CHECKING:
    from numpy.typing import NDArray

_is_wanted: ContextVar[Callable[[], bool]] = ContextVar("is_wanted", default=lambda: True)


class _Unwanted(BaseException):
    """Not an `Exception`, which inference takes for a fault in the model and survives."""


def stop_if_unwanted() -> None:
    """A slow pass calls this between its steps."""
    if not _is_wanted.get()():
        raise _Unwanted


class CallTypes:
    """The types within one call of a graph. Readers that infer types subclass this."""

    def of(self, value: Value) -> Type:
        """The type at this call of a value of the graph, or of one that it captures."""
        return value.declared

    def attrs(self, node: Node) -> Mapping[str, Any]:
        """A node's attributes, with references to the caller's attributes resolved."""
        return node.attrs

    def computed(self, value: Value) -> NDArray[Any] | None:
        """The elements of a value, where a run kept them or an analysis worked them out."""
        return None

    def enter(self, node: Node, role: str) -> CallTypes:
        """The types within `node.bodies[role]`. Calls can multiply, so compute on demand."""
        return self

    @property
    def without_run(self) -> CallTypes:
        """The types that agree with the graph's constants. A run may have had other sizes."""
        return self

    def definition(self, value: Value) -> Type:
        """Asked of the main graph's types: what holds for any value at all of its calls."""
        return self.of(value)


class TypeTable:
    """Runs each pass at most once, from any thread."""

    def __init__(
        self,
        fast: Callable[[], CallTypes] = CallTypes,
        final: Callable[[], CallTypes] | None = None,
    ) -> None:
        self._fast = _Once(fast)
        self._final = _Once(final) if final else self._fast

    def fast(self) -> CallTypes:
        return self._fast()

    def final(self) -> CallTypes:
        return self._final()

    def try_final(self, is_wanted: Callable[[], bool]) -> bool:
        """Runs the final pass while it is wanted. False if it was dropped, leaving no trace."""
        token = _is_wanted.set(is_wanted)
        try:
            self._final()
        except _Unwanted:
            return False
        finally:
            _is_wanted.reset(token)
        return True

    @property
    def has_slow_pass(self) -> bool:
        return self._final is not self._fast

    @property
    def has_final(self) -> bool:
        """Whether the final pass has run, so that `final` returns at once."""
        return self._final.is_done

    def definition(self, value: Value) -> Type:
        return self.final().definition(value)


class _Once:
    def __init__(self, compute: Callable[[], CallTypes]) -> None:
        self._compute = compute
        self._result: CallTypes | None = None
        self._lock = threading.Lock()

    @property
    def is_done(self) -> bool:
        return self._result is not None

    def __call__(self) -> CallTypes:
        with self._lock:
            if self._result is None:
                self._result = self._compute()
            return self._result
