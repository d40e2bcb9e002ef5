"""Traces a layer's `call` in a TensorFlow graph, where raw operators connect its sublayers."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from ..tensorflow.internals import function_graph
from .internals import calls_intercepted
from .network import Layer, LayerNetwork, automatic_name, leaves, mapped
from .objects import Catalogue, call_directly, package_of
from .walking import LiveCall, walk

StepMaker = Callable[[Any, Any, dict[str, Any], list[Any]], LiveCall]
_PASSES_ON = ("Identity", "ReadVariableOp")
# A constant is shown as an argument only if it is as short as a shape or a list of paddings.
_MAX_SHOWN_ELEMENTS = 16


def record(
    layer: Any,
    arguments: Any,
    names: list[str],
    is_spec: Callable[[Any], bool],
    catalogue: Catalogue,
    make_step: StepMaker,
) -> LayerNetwork:
    """Returns the sublayer calls and raw operators that lead to a layer's outputs.

    `arguments` is `[args, kwargs]`, with a placeholder wherever `is_spec` holds.
    """
    tf = sys.modules["tensorflow"]
    calls: dict[int, tuple[Any, Any, dict[str, Any], list[Any]]] = {}
    depth = 0

    def note_call(member: Any, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        nonlocal depth
        if depth or member is layer:
            return call(*args, **kwargs)
        given = mapped([args, kwargs], lambda item: item)  # The caller may change its lists.
        depth += 1
        try:
            result = call(*args, **kwargs)
        finally:
            depth -= 1
        # A layer such as Dropout may return its input, but each call needs outputs of its own.
        result = tf.nest.map_structure(lambda x: tf.identity(x) if tf.is_tensor(x) else x, result)
        outputs = [x for x in leaves(result) if tf.is_tensor(x)]
        calls.update({id(x): (member, given[0], given[1], outputs) for x in outputs})
        return result

    graph = function_graph(layer.name)

    def placeholder(item: Any) -> Any:
        return tf.compat.v1.placeholder(item.dtype, item.shape) if is_spec(item) else item

    with graph.as_default(), calls_intercepted(package_of(layer).layers.Layer, note_call):
        args, kwargs = mapped(arguments, placeholder)
        inputs = [x for x in leaves([args, *kwargs.values()]) if tf.is_symbolic_tensor(x)]
        outputs = list(leaves(call_directly(layer, args, kwargs, tf.cast)))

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
        name = automatic_name(op.type, repeats)
        raw = Layer(name, op.type, is_operation=True, live=op)
        return LiveCall(raw, list(op.inputs), {}, list(op.outputs))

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
    return walk(layer.name, named, outputs, step_of, lambda x: id(x) in varying, constant)
