"""Makes the calls of a live model one at a time, so that every result can be seen."""

from __future__ import annotations

import inspect
import re
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.tracing import CallPath
from ...ir import Graph, Model, ModelError, Node, Value
from ...readers.keras.graphs import KerasSource
from ...readers.keras.internals import mask_of, restored, with_mask
from ...readers.keras.network import LayerCall, LayerTensor, leaves, mapped
from ...readers.keras.objects import package_of
from ...readers.keras.state import state_kept
from ..contract import Record, RunFailure
from ..timing import Clocked
from .raw import evaluated, is_operator, run_operator

_STYLE = re.compile(r"\x1b\[\d+m")


def live_source(model: Model, participle: str) -> KerasSource:
    """Raises `ModelError` for a file, and for a model without weights."""
    native = model.native
    assert isinstance(native, KerasSource)
    if native.source.content:
        raise ModelError(
            f"{model.name} is a file, and only a live Keras model can be {participle}. "
            "Load it with keras.saving.load_model, and draw that."
        )
    if not all(getattr(call.layer.live, "built", True) for call in native.calls.values()):
        raise ModelError(
            f"{model.name} is not built, so it has no weights. "
            "Call model.build(input_shape), then view.update(model)."
        )
    return native


def run_live(model: Model, feeds: dict[Value, NDArray[Any]], record: Record) -> Clocked:
    native = live_source(model, "run")
    replay = Replay(native, record)
    with restored(native.live), state_kept(native.live):
        replay.graph(model.main, (), [replay.tensor(feeds[value]) for value in model.main.inputs])
    return replay.clocked


class Replay:
    def __init__(self, native: KerasSource, record: Record) -> None:
        self.native = native
        self.clocked = Clocked()
        self._record = record
        self._ops = getattr(package_of(native.live), "ops", None)  # Keras 2 has none.
        self.values = {flow: value for value, flow in native.flows.items()}
        self._replaced = 0
        self.nodes: dict[Graph, list[Node]] = {}
        for node in native.calls:  # Each comes after those that it reads.
            self.nodes.setdefault(node.graph, []).append(node)

    def tensor(self, array: NDArray[Any]) -> Any:
        if self._ops and array.dtype.kind not in "OSU":
            return self._ops.convert_to_tensor(array)
        return sys.modules["tensorflow"].constant(array)

    def array(self, tensor: Any) -> NDArray[Any]:
        return np.asarray(self._ops.convert_to_numpy(tensor) if self._ops else tensor)

    def results(self, node: Node, path: CallPath, tensors: dict[LayerTensor, Any]) -> list[Any]:
        return results_of(self.native.calls[node], tensors, is_training=False)

    def graph(self, graph: Graph, path: CallPath, inputs: list[Any]) -> dict[LayerTensor, Any]:
        """Returns all the graph's tensors."""
        flows = map(self.native.flows.__getitem__, graph.inputs)
        tensors = dict(zip(flows, inputs, strict=False))
        for flow, tensor in tensors.items() if path else ():
            tensors[flow] = self._observe(path, flow, tensor)
        for node in self.nodes.get(graph, ()):
            call = self.native.calls[node]
            replaced = self._replaced
            within = self._look_inside(node, path, tensors) if call.body else None
            start = time.perf_counter()
            try:
                results = self.results(node, path, tensors)
                if self._replaced > replaced and isinstance(within, list):
                    results = within
                for result in results:  # JAX returns before it has computed.
                    getattr(result, "block_until_ready", int)()
            except Exception as error:  # A layer's code may raise anything.
                message = _STYLE.sub("", str(error)).strip() or type(error).__name__
                inner = within if isinstance(within, RunFailure) else None
                raise inner or RunFailure(message, node, path) from error
            self.clocked.forward[node] += time.perf_counter() - start
            for flow, tensor in zip(call.outputs, results, strict=False):
                tensors[flow] = self._observe(path, flow, tensor)
        return tensors

    def _look_inside(
        self, node: Node, path: CallPath, tensors: dict[LayerTensor, Any]
    ) -> RunFailure | list[Any]:
        """Replays a layer's body to observe it, and returns its results or the failure in it.

        Unless something in the body was replaced, the layer's results still come from calling it,
        since it may cast inputs or set a mask.
        """
        call = self.native.calls[node]
        try:
            with state_kept(call.layer.live):
                inputs = [tensors[flow] for flow in call.flows()]
                inside = self.graph(body := node.bodies["body"], (*path, (node, "body")), inputs)
        except RunFailure as failure:
            return failure
        return [inside[flow] for flow in map(self.native.flows.get, body.outputs) if flow in inside]

    def _observe(self, path: CallPath, flow: LayerTensor, tensor: Any) -> Any:
        """Returns the tensor to go on with."""
        if getattr(getattr(tensor, "dtype", None), "name", None) in ("resource", "variant"):
            return tensor
        if type(tensor).__name__ in ("RaggedTensor", "SparseTensor"):
            return tensor
        if (other := self._record(path, self.values[flow], self.array(tensor))) is None:
            return tensor
        self._replaced += 1
        keras = package_of(self.native.live)
        return with_mask(keras, self.tensor(other), mask_of(keras, tensor))


def results_of(call: LayerCall, tensors: dict[LayerTensor, Any], *, is_training: bool) -> list[Any]:
    layer = call.layer.live
    args, kwargs = mapped(
        call.live_arguments or [call.args, call.kwargs],
        lambda item: tensors[item] if isinstance(item, LayerTensor) else evaluated(item),
    )
    if is_operator(layer):
        return run_operator(layer, args)
    if not call.layer.is_torch_function:
        names = list(inspect.signature(layer.call).parameters)
        # A layer without that argument still passes it on to the layers inside it.
        passes_on = is_training and "training" not in names and not call.layer.is_operation
        if passes_on or "training" in names[len(args) :]:
            kwargs["training"] = is_training
    return [result for result in leaves(layer(*args, **kwargs)) if result is not None]
