"""Traces a layer's `call` on the PyTorch backend, where torch functions connect its sublayers."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .examples import is_spec, tensor_for
from .internals import calls_intercepted
from .journal import Entry, Journal
from .network import Layer, LayerNetwork, automatic_name, leaves, mapped
from .objects import Catalogue, call_directly, package_of
from .walking import LiveCall, StepMaker

_READS_ELEMENTS = ("__bool__", "__int__", "__float__", "__index__", "item", "tolist", "numpy")
_IN_PLACE = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__idiv__")


class Flow:
    """A tensor between two writes to it."""

    def __init__(self, tensor: Any, entry: Entry | None = None) -> None:
        self.tensor, self.dtype, self.shape, self.entry = tensor, tensor.dtype, tensor.shape, entry


@dataclass(frozen=True)
class TorchFunction:
    """Calling it changes none of its arguments, and gives its results."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        name = self.function.__name__
        return str(self.function.__self__.__name__) if name == "__get__" else name  # type: ignore[attr-defined]

    @property
    def is_in_place(self) -> bool:
        return self.name in _IN_PLACE or (self.name[-1] == "_" and self.name[-2] != "_")

    @property
    def op(self) -> str:
        return self.name.strip("_").removeprefix("i" if self.name in _IN_PLACE else "")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.is_in_place:
            return self.function(*args, **kwargs)
        self.function(target := args[0].clone(), *args[1:], **kwargs)
        return target


class TorchRecorder:
    """Makes a real call, on the examples or on zeros."""

    def __init__(self, layer: Any, journal: Journal, catalogue: Catalogue) -> None:
        self.reads_elements = False
        """Whether Python code looked at a tensor's elements, and so may take other paths."""
        self._layer, self._journal, self._catalogue = layer, journal, catalogue
        self._torch = sys.modules["torch"]
        self._flows: dict[int, Flow] = {}
        self._repeats: Counter[str] = Counter()

    def record(
        self,
        arguments: Any,
        names: list[str],
        make_step: StepMaker,
        constant: Callable[[Any], Any],
    ) -> LayerNetwork:
        keras, torch, recorder = package_of(self._layer), self._torch, self

        class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
            def __torch_function__(
                self, func: Any, _: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                return recorder.note_function(func, args, kwargs or {})

        def given(item: Any) -> Any:
            if is_spec(item):
                item = tensor_for(keras, item)
                self._flows[id(item)] = Flow(item)
            return item

        args, kwargs = mapped(arguments, given)
        held = map(self._flow, leaves([args, *kwargs.values()]))
        inputs = list(zip(names, (x for x in held if isinstance(x, Flow)), strict=True))
        with calls_intercepted(keras.layers.Layer, self._note), Mode():
            results = self._journal.results(
                lambda: call_directly(self._layer, args, kwargs, keras.ops.cast)
            )

        def step(entry: Entry) -> LiveCall:
            if not isinstance(entry.maker, TorchFunction):
                return make_step(entry.maker, entry.args, entry.kwargs, entry.outputs)
            return LiveCall(self._layer_of(entry), entry.args, entry.kwargs, entry.outputs)

        return self._journal.network(
            inputs,
            [self._flow(x) for x in results],
            lambda flow: step(flow.entry),
            lambda x: isinstance(x, Flow),
            lambda x: constant(self._variable(x)),
            step,
        )

    def note_function(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        operands = () if self._journal.is_nested else leaves([args, kwargs])
        if not any(id(x) in self._flows or hasattr(self._variable(x), "assign") for x in operands):
            return function(*args, **kwargs)
        maker = TorchFunction(function)
        self.reads_elements |= maker.name in _READS_ELEMENTS
        return self._note(maker, function, args, kwargs)

    def _note(self, maker: Any, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if self._journal.is_nested or maker is self._layer:
            return call(*args, **kwargs)
        result = None
        entry = Entry(maker, *mapped([args, kwargs], self._flow))

        def perform(*_: Any, **__: Any) -> list[Flow]:
            nonlocal result
            result = call(*args, **kwargs)
            if not isinstance(maker, TorchFunction):
                # A layer such as Dropout may return its input, but a call needs its own outputs.
                if any(id(x) in self._flows for x in leaves(result)):
                    result = mapped(result, lambda x: x.clone() if id(x) in self._flows else x)
            elif maker.is_in_place:
                return [Flow(args[0], entry)]
            fresh = (x for x in leaves(result) if id(x) not in self._flows)
            return [Flow(x, entry) for x in fresh if self._torch.is_tensor(x)]

        entry.outputs = self._journal.follow(maker, perform, entry.args, entry.kwargs)
        self._flows.update((id(flow.tensor), flow) for flow in entry.outputs)
        return result

    def _flow(self, item: Any) -> Any:
        return self._flows.get(id(item), item)

    def _variable(self, item: Any) -> Any:
        """The layer's variable whose tensor this is, or else the item itself."""
        if not isinstance(item, self._torch.nn.Parameter):
            return item
        return next((v for v in self._layer.weights if v.value is item), item)

    def _layer_of(self, entry: Entry) -> Layer:
        function, config = entry.maker, {}
        if function.op in ("cat", "concat", "concatenate", "stack"):
            with suppress(IndexError):
                config["axis"] = entry.kwargs.get("dim", 0)
                config["axis"] = entry.args[1]
        return Layer(
            automatic_name(function.op, self._repeats),
            function.op,
            config,
            is_custom=True,
            is_operation=True,
            is_torch_function=True,
            live=function,
        )
