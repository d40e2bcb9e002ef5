"""Follows the calls that a traced `call` makes, so that a failure leaves those before it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..common.failures import users_line
from .network import Layer, LayerNetwork, leaves, mapped
from .rehearsal import Crash, Visit
from .walking import LiveCall, walk

_OF_PLAIN_CODE = (AssertionError, AttributeError, KeyError, NameError, OSError)
"""No operation raises these."""


@dataclass(eq=False)
class Entry:
    """A call of a layer or an operation."""

    maker: Any
    args: Any
    kwargs: dict[str, Any]
    is_on_failing_line: bool = False
    outputs: list[Any] = field(default_factory=list)


class LostTrack(Exception):
    """The trace does not lead to where the real call failed."""


class _Arrived(BaseException):
    """Ends a trace at the call that is known to fail. The model's handlers let it pass."""


class Journal:
    """With `crash`, the trace ends where that did: at `stop`, or else in the layer's own code."""

    def __init__(self, layer: Any, crash: Crash | None = None, stop: Visit | None = None) -> None:
        self.entered: set[int] = set()
        """The ids of the layers that were called."""
        self.is_nested = False
        """Whether one of its entries is running."""
        self.is_exact = True
        """False if only the line of the failure was found, and another trace may find more."""
        self._layer, self._crash, self._stop = layer, crash, stop
        self._line = users_line(crash.error) if crash else None
        self._entries: list[Entry] = []
        self._running: Entry | None = None
        self._error: BaseException | None = None
        self._calls_of_stop = 0

    def follow(self, maker: Any, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Makes a call, and notes it unless it lies within another."""
        if self.is_nested or maker is self._layer:
            return call(*args, **kwargs)
        if _is_layer(maker):
            self.entered.add(id(maker))
        given = mapped([args, kwargs], lambda item: item)  # The caller may change its lists.
        entry = self._running = Entry(maker, given[0], given[1], self._is_on_failing_line())
        if self._stop and maker is self._stop.layer:
            if self._calls_of_stop == self._stop.index:
                raise _Arrived
            self._calls_of_stop += 1
        self.is_nested = True
        try:
            result = call(*args, **kwargs)
        finally:
            self.is_nested = False
        self._running = None
        entry.outputs = list(leaves(result))
        self._entries.append(entry)
        return result

    def results(self, call: Callable[[], Any]) -> list[Any]:
        """What the traced `call` returns. Nothing, if it is expected to fail and does."""
        try:
            return list(leaves(call()))
        except (Exception, _Arrived) as error:
            if self._crash is None:
                raise
            self._error = error
            return []

    def network(
        self,
        inputs: list[tuple[str, Any]],
        outputs: list[Any],
        step_of: Callable[[Any], LiveCall],
        is_tensor: Callable[[Any], bool],
        constant: Callable[[Any], Any],
        failed_step: Callable[[Entry], LiveCall],
    ) -> LayerNetwork:
        """As `walk` finds it. After a crash it has all that ran, the failure, and no outputs."""
        if self._crash is None:
            return walk(self._layer.name, inputs, outputs, step_of, is_tensor, constant)
        done, culprit = self._until_failure(self._crash, is_tensor)
        results = [[x for x in entry.outputs if is_tensor(x)] for entry in done]
        if culprit:
            step = failed_step(culprit)
        else:
            latest = next(filter(None, reversed(results)), [tensor for _, tensor in inputs])
            place = Layer("", type(self._crash.error).__name__, is_custom=True, is_operation=True)
            step = LiveCall(place, latest, {}, [])
        end = object()  # The result that never came.
        last = step._replace(outputs=[end])
        network = walk(
            self._layer.name,
            inputs,
            [*leaves(results), end],
            lambda x: last if x is end else step_of(x),
            lambda x: x is end or is_tensor(x),
            constant,
        )
        network.outputs, network.calls[-1].has_failed = [], True
        return network

    def _until_failure(
        self, crash: Crash, is_tensor: Callable[[Any], bool]
    ) -> tuple[list[Entry], Entry | None]:
        """The calls that ran, and the one that failed unless plain Python code did."""
        entries, running, error = self._entries, self._running, self._error
        if isinstance(error, _Arrived):
            return entries, running
        if self._stop or self._line is None:
            raise LostTrack
        if error is not None and users_line(error) == self._line:
            if running and running.is_on_failing_line and not _is_layer(running.maker):
                return entries, running
            is_refusal = "KerasTensor" in str(error)  # Of a placeholder, by a backend's function.
            self.is_exact = type(error) is type(crash.error) and not is_refusal
            return entries, None
        # Placeholders passed where real tensors did not, so only the line tells the place.
        suspects = [
            entry
            for entry in entries
            if entry.is_on_failing_line and not _is_layer(entry.maker)
            if any(map(is_tensor, leaves([entry.args, entry.kwargs])))
        ]
        if not suspects:
            raise LostTrack
        self.is_exact = False
        is_sure = len(suspects) == 1 and not isinstance(crash.error, _OF_PLAIN_CODE)
        return entries[: entries.index(suspects[0])], suspects[0] if is_sure else None

    def _is_on_failing_line(self) -> bool:
        frame = inspect.currentframe() if self._line else None
        while frame and (frame.f_code, frame.f_lineno) != self._line:
            frame = frame.f_back
        return frame is not None


def _is_layer(maker: Any) -> bool:
    return hasattr(maker, "built")
