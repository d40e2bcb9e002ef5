"""Really calls a model. Only that tells a mistake in it from code that cannot be traced."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...ir import Argument
from .examples import tensor_for
from .internals import calls_intercepted, infers_shapes, is_symbolic, restored
from .network import leaves, mapped
from .objects import package_of, type_of
from .state import state_kept

# Keras wraps a message in the name of the layer and a list of its arguments, once for each layer.
_WRAPPING = re.compile(
    r"Exception encountered when calling [^\n]*\n\n|\n\n(Call a|A)rguments received by .*"
    r"|\{\{function_node \w+[^}]*\}\} | \[Op:\w+\] name: ?\w*",
    re.DOTALL,
)


@dataclass(eq=False)
class Visit:
    """One call of a layer."""

    layer: Any
    index: int
    """How often the layer around it had called it before."""
    args: Any = ()
    error: Exception | None = None
    last: Visit | None = None
    """The latest call that it made."""
    counts: Counter[int] = field(default_factory=Counter)


@dataclass(frozen=True)
class Crash:
    error: Exception
    way: list[Visit]
    """The calls that were under way, outermost first, without the model's own."""
    entered: set[int]
    """The ids of the layers that were called."""

    @property
    def message(self) -> str:
        """The exception's words, without what Keras adds."""
        error = self.error
        text = getattr(error, "message", None) or (error.args[0] if len(error.args) == 1 else error)
        return _WRAPPING.sub("", str(text))

    def arguments(self) -> list[Argument]:
        """Of the innermost layer."""
        return [_argument(self.way[-1].layer, x) for x in leaves(self.way[-1].args)]


def succeeds(model: Any, args: Any, kwargs: dict[str, Any]) -> bool:
    """Whether the call works. It is not watched, so that a model that works runs as it is."""
    return _error_of(model, args, kwargs) is None


def crash_of(model: Any, args: Any, kwargs: dict[str, Any]) -> Crash | None:
    """Where the call fails. The layers before that place are left built."""
    stack = [Visit(None, 0)]
    entered: set[int] = set()

    def follow(layer: Any, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        caller = stack[-1]
        visit = caller.last = Visit(layer, caller.counts[id(layer)], args)
        # Keras builds a layer by a call on placeholders, before the real one.
        if not (infers_shapes() or any(map(is_symbolic, leaves(args)))):
            caller.counts[id(layer)] += 1
            entered.add(id(layer))
        stack.append(visit)
        try:
            return call(*args, **kwargs)
        except Exception as error:
            visit.error = error
            raise
        finally:
            stack.pop()

    with calls_intercepted(package_of(model).layers.Layer, follow):
        error = _error_of(model, args, kwargs)
    if error is None:
        return None
    way: list[Visit] = []
    visit = stack[0].last
    while visit and _led_to(visit.error, error):
        way.append(visit)
        visit = visit.last
    return Crash(error, [visit for visit in way if visit.layer is not model], entered)


def _error_of(model: Any, args: Any, kwargs: dict[str, Any]) -> Exception | None:
    keras = package_of(model)
    try:
        args = mapped(args, lambda item: tensor_for(keras, item))
    except Exception:  # An example that makes no plain tensor says nothing about the model.
        return None
    with restored(model), state_kept(model):
        try:
            model(*args, **kwargs)
        except Exception as error:
            return error
    return None


def _led_to(cause: BaseException | None, error: BaseException | None) -> bool:
    """Keras raises a new exception at each layer, while it handles the one from within."""
    seen: set[int] = set()
    while error is not None and error is not cause and id(error) not in seen:
        seen.add(id(error))
        error = error.__context__
    return error is not None and error is cause


def _argument(layer: Any, tensor: Any) -> Argument:
    if "int" in (type_of(tensor).dtype or ""):
        ops = getattr(package_of(layer), "ops", None)
        with suppress(Exception):  # It may be a placeholder, or empty.
            array = np.asarray(ops.convert_to_numpy(tensor) if ops else tensor)
            return Argument(extremes=(int(array.min()), int(array.max())))
    return Argument()
