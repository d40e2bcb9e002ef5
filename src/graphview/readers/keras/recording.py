"""Traces a layer's `call` in a TensorFlow graph, where raw operators connect its sublayers."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from ..tensorflow.internals import function_graph, operators_intercepted
from .examples import is_spec
from .internals import calls_intercepted
from .journal import Entry, Journal
from .network import Layer, LayerNetwork, automatic_name, leaves, mapped
from .objects import Catalogue, call_directly, package_of
from .walking import LiveCall, StepMaker

_TRANSPOSING = ("transpose_a", "transpose_b", "adj_x", "adj_y")
_PASSES_ON = ("Identity", "ReadVariableOp")
# A constant is shown as an argument only if it is as short as a shape or a list of paddings.
_MAX_SHOWN_ELEMENTS = 16


def record(
    layer: Any,
    arguments: Any,
    names: list[str],
    journal: Journal,
    catalogue: Catalogue,
    make_step: StepMaker,
) -> LayerNetwork:
    """Returns the sublayer calls and raw operators that lead to a layer's outputs.

    `arguments` is `[args, kwargs]`, with a spec for each tensor.
    """
    tf = sys.modules["tensorflow"]
    calls: dict[int, tuple[Any, Any, dict[str, Any], list[Any]]] = {}

    def note_call(member: Any, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if journal.is_nested or member is layer:
            return call(*args, **kwargs)
        given = mapped([args, kwargs], lambda item: item)  # The caller may change its lists.

        def perform(*args: Any, **kwargs: Any) -> Any:
            # A layer such as Dropout may return its input, but a call needs outputs of its own.
            result = call(*args, **kwargs)
            return tf.nest.map_structure(lambda x: tf.identity(x) if tf.is_tensor(x) else x, result)

        result = journal.follow(member, perform, args, kwargs)
        outputs = [x for x in leaves(result) if tf.is_tensor(x)]
        calls.update({id(x): (member, given[0], given[1], outputs) for x in outputs})
        return result

    def note_operator(kind: str, inputs: Any, attrs: Any, create: Callable[[], Any]) -> Any:
        made = []

        def perform(*_: Any) -> Any:
            made.append(create())
            return made[0].outputs

        journal.follow((kind, attrs or {}), perform, inputs, {})
        return made[0]

    graph = function_graph(layer.name)

    def placeholder(item: Any) -> Any:
        return tf.compat.v1.placeholder(item.dtype, item.shape) if is_spec(item) else item

    with graph.as_default(), calls_intercepted(package_of(layer).layers.Layer, note_call):
        args, kwargs = mapped(arguments, placeholder)
        inputs = [x for x in leaves([args, *kwargs.values()]) if tf.is_symbolic_tensor(x)]
        with operators_intercepted(graph, note_operator):
            outputs = journal.results(lambda: call_directly(layer, args, kwargs, tf.cast))

    # `held` maps a tensor to the variable that it reads. `varying` has those to draw as values.
    variables = {id(v.handle): v for v in layer.weights if hasattr(v, "handle")}
    held = {id(inner): variables.get(id(outer)) for outer, inner in graph.captures}
    varying = {id(x) for x in inputs} | calls.keys()
    for op in graph.get_operations():
        computed = op.type not in _PASSES_ON and any(held.get(id(x)) is not None for x in op.inputs)
        if computed or op.type.startswith("Random") or any(id(x) in varying for x in op.inputs):
            varying.update(map(id, op.outputs))
        elif op.type in _PASSES_ON:
            held[id(op.outputs[0])] = held.get(id(op.inputs[0]))
    repeats: Counter[str] = Counter()

    def step_of(tensor: Any) -> LiveCall:
        if id(tensor) in calls:
            return make_step(*calls[id(tensor)])
        op = tensor.op
        return LiveCall(raw(op.type, op.node_def.attr, op), list(op.inputs), {}, list(op.outputs))

    def raw(kind: str, attrs: Any, op: Any = None) -> Layer:
        config = {name: True for name in _TRANSPOSING if name in attrs and attrs[name].b}
        return Layer(automatic_name(kind, repeats), kind, config, is_operation=True, live=op)

    def failed_step(entry: Entry) -> LiveCall:
        if isinstance(entry.maker, tuple):
            return LiveCall(raw(*entry.maker), list(entry.args), {}, [])
        return make_step(entry.maker, entry.args, entry.kwargs, [])

    def constant(item: Any) -> Any:
        variable = variables.get(id(getattr(item, "handle", None)), held.get(id(item)))
        if variable is not None:
            return catalogue.weight(variable)
        if not tf.is_tensor(item):
            return item
        value = tf.get_static_value(item)
        is_short = value is not None and value.size <= _MAX_SHOWN_ELEMENTS
        return value.tolist() if is_short else ["constant"]

    named = list(zip(names, inputs, strict=True))
    return journal.network(
        named, outputs, step_of, lambda x: id(x) in varying, constant, failed_step
    )
