"""Sees the calls that one thread makes of one model's layers."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

Interceptor = Callable[[Any, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]
"""Is given the layer, the function that makes its real call, and `args` and `kwargs`."""

# Two threads that intercepted one layer at once could put back each other's class.
_LOCK = threading.RLock()


@contextmanager
def calls_intercepted(layers: Iterable[Any], interceptor: Interceptor) -> Iterator[None]:
    """Sends this thread's calls of these layers through `interceptor`.

    Keras has no hooks, and Python finds `__call__` on the class. So each layer is given a subclass
    of its own class for the while, which leaves Keras's classes and all other layers untouched.
    """
    thread = threading.get_ident()

    def subclass(kind: Any) -> Any:
        def call(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
            real_call = partial(kind.__call__, layer)
            if threading.get_ident() != thread:
                return real_call(*args, **kwargs)
            return interceptor(layer, real_call, args, kwargs)

        members = {"__call__": call, "__module__": kind.__module__, "__slots__": ()}
        return type(kind)(kind.__name__, (kind,), members)

    subclasses: dict[type, type] = {}
    with _LOCK, ExitStack() as undo:
        for layer in layers:
            kind = type(layer)
            if kind not in subclasses:
                subclasses[kind] = subclass(kind)
            # A layer's own `__setattr__` would track the class as a member.
            object.__setattr__(layer, "__class__", subclasses[kind])
            undo.callback(object.__setattr__, layer, "__class__", kind)
        yield
