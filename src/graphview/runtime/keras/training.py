"""Runs a live Keras model backward from a loss.

The parameters' gradients come from one ordinary call of the whole model. A replay, layer by layer,
gives the values, their gradients and the place of a NaN.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ...analysis.tracing import CallPath
from ...ir import Graph, Model, ModelError, Node
from ...readers.keras.examples import is_spec, specs_of, ways_to_call
from ...readers.keras.graphs import KerasSource
from ...readers.keras.internals import calls_intercepted, restored, sublayers
from ...readers.keras.network import LayerCall, LayerTensor, Weight, leaves, packed
from ...readers.keras.objects import package_of, type_of
from ...readers.keras.state import state_kept
from ...readers.keras.tracing import has_graph
from ...readers.keras.training import training_model
from ..contract import Feeds, Record, RunFailure
from ..held import HeldArray
from ..inputs import checked_inputs
from ..training.contract import BackwardPass, Loss, NonFiniteGradient, Parameter, Site
from .differentiating import Pullback, differentiated
from .replay import Replay, live_source, results_of

_WEIGHTS = object()
"""Stands for all the weights of a graph, among the tensors that a gradient flows to."""


def parameters_of(model: Model) -> list[Parameter]:
    """A norm's moving statistics are state, and no parameters."""
    native = live_source(model, "trained")
    live = native.live
    values = {id(weight.live): value for weight, value in native.weights.items()}
    trainable = {id(variable) for variable in live.trainable_weights}
    found = []
    for variable in {id(each): each for each in live.weights}.values():
        name, value = getattr(variable, "path", variable.name), values.get(id(variable))
        is_of_norm = value and any(node.spec.category == "norm" for node in value.consumers)
        if not is_of_norm or any(word in name for word in ("gamma", "beta", "scale")):
            kind = type_of(variable)
            found.append(Parameter(name, value, kind, id(variable) in trainable, variable))
    return found


def with_loss(model: Model, inputs: Any, loss: Loss) -> tuple[Model, Feeds]:
    native = live_source(model, "run backward")
    feeds = checked_inputs(model, inputs)
    replay = Replay(native, lambda *_: None)
    try:
        with _unchanged(native):
            outputs = _whole_call(native, list(map(replay.tensor, feeds.values())))
    except Exception:  # The replay will fail too, and say where.
        outputs = [np.zeros(())] * len(model.main.outputs)
    trained = training_model(model, loss, outputs)
    return trained, dict(zip(trained.main.inputs, feeds.values(), strict=True))


@contextmanager
def _unchanged(native: KerasSource) -> Iterator[None]:
    with restored(native.live), state_kept(native.live):
        yield


def _whole_call(native: KerasSource, tensors: list[Any]) -> Any:
    live = native.live
    if has_graph(live) or native.source.inputs is None:
        return live(packed(live.input, tensors) if len(tensors) > 1 else tensors[0], training=True)
    *earlier, last = ways_to_call(live, specs_of(native.source.inputs, "float32"))
    for args, _ in earlier:
        try:
            return live(*packed(args, tensors, is_spec), training=True)
        except Exception:  # The inputs were drawn the other way.
            continue
    return live(*packed(last[0], tensors, is_spec), training=True)


def execute_backward(
    model: Model, feeds: Feeds, record: Record, record_gradient: Record
) -> BackwardPass:
    native = live_source(model, "run backward")
    parameters = parameters_of(model)
    trainable = [each for each in parameters if each.is_trainable]
    replay = TrainingReplay(native, record, record_gradient)
    tensors = list(map(replay.tensor, feeds.values()))
    error = None
    try:
        loss, found = replay.whole(model, tensors, [each.live for each in trainable])
    except ModelError:
        raise
    except Exception as raised:  # The replay says where.
        error = raised
    first = replay.both_ways(model, tensors)
    if error:
        raise RunFailure(str(error)) from error
    gradients = {
        each.name: HeldArray(replay.array(gradient))
        for each, gradient in zip(trainable, found, strict=True)
        if gradient is not None
    }
    is_spoilt = not all(gradient.is_finite for gradient in gradients.values())
    return BackwardPass(
        loss,
        [model.main.outputs[-1]],
        parameters,
        gradients,
        {each.name: HeldArray(replay.array(each.live)).norm for each in trainable},
        first and NonFiniteGradient(first.site, first.is_nan, is_spoilt),
        replay.barriers,
    )


class _Origin(NamedTuple):
    number: int
    site: Site
    is_nan: bool


class TrainingReplay(Replay):
    """Keeps each call's pullback on the way forward, and applies them on the way back."""

    def __init__(self, native: KerasSource, record: Record, record_gradient: Record) -> None:
        super().__init__(native, record)
        self._record_gradient = record_gradient
        self._keras = package_of(native.live)
        self.barriers: dict[Node, str] = {}
        self._in_inference: set[int] = set()
        self._pullbacks: dict[Site, Pullback] = {}
        self._origins: list[_Origin] = []

    def whole(
        self, model: Model, tensors: list[Any], variables: list[Any]
    ) -> tuple[float, list[Any]]:
        """Returns the loss and its gradients. Notes the layers that are kept out of training."""
        loss_layer = self.native.calls[model.main.nodes[-1]].layer.live

        def note(layer: Any, call: Any, args: Any, kwargs: Any) -> Any:
            if kwargs.get("training") is False:
                self._in_inference.update(map(id, (layer, *sublayers(layer))))
            return call(*args, **kwargs)

        def loss_of(given: list[Any]) -> list[Any]:
            with calls_intercepted(self._keras.layers.Layer, note):
                outputs = _whole_call(self.native, given)
            loss = loss_layer([item for item in leaves(outputs) if hasattr(item, "shape")])
            if not hasattr(loss, "shape") or any(size != 1 for size in loss.shape):
                raise ModelError(
                    "loss= must return a tensor with one number. Reduce it with keras.ops.mean."
                )
            return [loss]

        with _unchanged(self.native):
            (loss,), pullback = differentiated(self._keras, loss_of, tensors, variables)
            found = pullback([self.tensor(np.ones_like(self.array(loss)))])
        return float(self.array(loss).item()), found[len(tensors) :]

    def both_ways(self, model: Model, tensors: list[Any]) -> _Origin | None:
        """Returns the first origin of a NaN that reaches a weight, or else the first."""
        with _unchanged(self.native):
            end = self.native.flows[model.main.outputs[-1]]
            loss = self.graph(model.main, (), tensors)[end]
            harmful = self._back(model.main, (), {end: self.tensor(np.ones_like(self.array(loss)))})
        return harmful or next(iter(self._origins), None)

    def results(self, node: Node, path: CallPath, tensors: dict[LayerTensor, Any]) -> list[Any]:
        call = self.native.calls[node]
        flows = list(dict.fromkeys(call.flows()))
        is_training = id(call.layer.live) not in self._in_inference

        def function(given: list[Any]) -> list[Any]:
            return results_of(call, dict(zip(flows, given, strict=True)), is_training=is_training)

        found, self._pullbacks[Site(path, node)] = differentiated(
            self._keras, function, [tensors[flow] for flow in flows], _trainable(call)
        )
        return found

    def _back(
        self, graph: Graph, path: CallPath, gradients: dict[LayerTensor, Any]
    ) -> _Origin | None:
        """Returns the first origin whose NaN reaches a weight, or leaves the body."""
        causes: dict[object, _Origin] = {}
        for node in reversed(self.nodes.get(graph, ())):
            call, site = self.native.calls[node], Site(path, node)
            arriving = [gradients.get(flow) for flow in call.outputs]
            self._see(path, call.outputs, gradients)
            if site not in self._pullbacks or all(each is None for each in arriving):
                continue
            start = time.perf_counter()
            made = self._pullbacks.pop(site)(arriving)
            arrays = [None if each is None else HeldArray(self.array(each)) for each in made]
            self.clocked.backward[node] += time.perf_counter() - start
            is_reached = any(g is not None and self.array(g).any() for g in arriving)
            is_opaque = call.layer.op == "Lambda" or (call.layer.is_custom and not call.body)
            # JAX gives zeros where the others give nothing.
            if is_opaque and is_reached and not any(held and held.norm != 0 for held in arrays):
                self.barriers[node] = f"the layer {node.name}"
            inner = None
            if call.body:
                seeds = dict(zip(call.body.outputs, arriving, strict=False))
                inner = self._back(node.bodies["body"], (*path, (node, "body")), seeds)
            flows: list[Any] = list(dict.fromkeys(call.flows()))
            flows += [_WEIGHTS] * (len(made) - len(flows))
            cause = min((causes[f] for f in call.outputs if f in causes), default=inner)
            for flow, gradient, held in zip(flows, made, arrays, strict=True):
                if held and flow is not _WEIGHTS:
                    known = gradients.get(flow)
                    gradients[flow] = gradient if known is None else known + gradient
                if held and not held.is_finite:
                    if cause is None:
                        cause = _Origin(len(self._origins), site, bool(held.statistics.nans))
                        self._origins.append(cause)
                    causes[flow] = min(cause, causes.get(flow, cause))
        inputs = [self.native.flows[value] for value in graph.inputs]
        self._see(path, inputs, gradients)
        ends = [_WEIGHTS, *inputs] if path else [_WEIGHTS]
        return min((causes[end] for end in ends if end in causes), default=None)

    def _see(self, path: CallPath, flows: list[LayerTensor], gradients: dict[Any, Any]) -> None:
        for flow in flows:
            if gradients.get(flow) is not None:
                self._record_gradient(path, self.values[flow], self.array(gradients[flow]))


def _trainable(call: LayerCall) -> list[Any]:
    given = [each.live for _, each in call.operands() if isinstance(each, Weight)]
    own = () if call.layer.is_operation else call.layer.live.trainable_weights
    return list({id(x): x for x in (*own, *given) if x.trainable}.values())


def saved_bytes(model: Model) -> None:
    """Keras's backends do not say what they keep."""
