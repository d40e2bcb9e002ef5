"""Gets a graph from a live TensorFlow object, tracing it if need be."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...ir import UNKNOWN, ModelError, Tensor, Type
from ..common.extras import require
from ..common.sampling import variable_data
from ..common.source import Source
from .entry import Capture, Entry, choose_signature
from .files import entry_of_proto
from .internals import traces_of
from .tensors import dtype_name
from .weights import constant_role, variable_role

_EXAMPLE = "such as inputs=tf.TensorSpec([None, 4]), or a tuple for several arguments"


def open_object(source: Source) -> Entry:
    live: Any = source.live
    if hasattr(type(live), "DESCRIPTOR"):
        return entry_of_proto(source, live, "graph")
    tf = require("tensorflow", "tensorflow")
    kinds = tf.types.experimental
    name = getattr(live, "__name__", None) or getattr(live, "name", None)
    chosen = None
    if isinstance(live, tf.Graph | kinds.PolymorphicFunction | kinds.ConcreteFunction):
        choose_signature(source, ())
    else:
        name = name or (type(live).__name__ if isinstance(live, tf.Module) else "SavedModel")
        chosen, live = _entry_point(tf, source)
    if not isinstance(live, tf.Graph | kinds.ConcreteFunction):
        live = _trace(source, live)
    graph = live if isinstance(live, tf.Graph) else live.graph
    entry = Entry(
        name if isinstance(name, str) else getattr(graph, "name", "graph"),
        f"TensorFlow {tf.__version__}" + (f", signature {chosen}" if chosen else ""),
        graph.as_graph_def(add_shapes=True),
        native=live,
    )
    # Only the graph of a function has these.
    returned = getattr(graph, "structured_outputs", None)
    keys = returned.items() if isinstance(returned, Mapping) else ()
    labels = {tensor.name: str(key) for key, tensor in keys if isinstance(tensor, tf.Tensor)}
    entry.outputs = [(t.name, labels.get(t.name)) for t in getattr(graph, "outputs", ())]
    captured = graph.external_captures if live is graph and entry.outputs else ()
    captured = getattr(live, "captured_inputs", captured)
    variables = {id(variable.handle): variable for variable in getattr(graph, "variables", ())}
    for inner, outer in zip(getattr(graph, "inputs", [])[::-1], captured[::-1], strict=False):
        variable = variables.get(id(outer))
        entry.captures[inner.op.name] = _capture(inner, outer, variable, bool(variables))
    return entry


def _capture(inner: Any, outer: Any, variable: Any, has_variables: bool) -> Capture:
    held = outer if variable is None else variable
    if held.dtype.name in ("resource", "variant") or not hasattr(held, "numpy"):
        return Capture(inner.name, UNKNOWN, "constant")
    shape = None if held.shape.rank is None else tuple(held.shape.as_list())
    kind = Type(dtype_name(held.dtype.as_datatype_enum), shape)
    if variable is None:
        data = Tensor(kind.dtype, shape, lambda: np.asarray(held.numpy()), in_memory=True)
        return Capture(inner.name, kind, "constant" if has_variables else constant_role(kind), data)
    return Capture(variable.name, kind, variable_role(kind), variable_data(variable, kind))


def _entry_point(tf: Any, source: Source) -> tuple[str | None, Any]:
    """Returns the name and the function to show of a module. The name is None if it is obvious.

    A signature is preferred, then `__call__`, then any other `tf.function`.
    """
    module: Any = source.live
    signatures = getattr(module, "signatures", None)
    choices = dict(sorted(signatures.items())) if isinstance(signatures, Mapping) else {}
    function_class = tf.types.experimental.PolymorphicFunction
    if callable(module):
        call = module.__call__
        choices["__call__"] = call if isinstance(call, function_class) else tf.function(call)
    # Reading a member the usual way would run its properties.
    for name, member in inspect.getmembers_static(module):
        if isinstance(member, function_class):
            choices.setdefault(name, getattr(module, name))
    if source.inputs is not None and source.signature is None and callable(module):
        return None, choices["__call__"]
    chosen = choose_signature(source, choices)
    if chosen is None:
        raise ModelError(
            f"{source.label} has no __call__, tf.function or signature to show. "
            "Pass one of its methods as tf.function(module.method), with inputs=."
        )
    return (chosen if len(choices) > 1 else None), choices[chosen]


def _trace(source: Source, function: Any) -> Any:
    inputs = source.inputs
    if inputs is None and function.input_signature is None:
        traces = traces_of(function)
        if len(traces) == 1:
            return traces[0]
    arguments, keywords = _arguments(function, inputs)
    try:
        return function.get_concrete_function(*arguments, **keywords)
    except Exception as error:  # Tracing runs the user's code, which may raise anything.
        if inputs is None and function.input_signature is None:
            raise ModelError(
                f"{source.label} has no input signature. Pass example inputs, {_EXAMPLE}."
            ) from error
        raise ModelError(
            f"{source.label} cannot be traced. Pass inputs= of the shapes and types that it "
            f"expects, {_EXAMPLE}. TensorFlow says: {str(error).strip()}"
        ) from error


def _arguments(function: Any, inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Returns `args` and `kwargs`. A dict or list is spread, unless it fits only as a whole."""
    if inputs is None:
        return (), {}
    parameters = function.function_type.parameters if function.function_type else {}
    named = [name for name in parameters if name != "self"]
    kinds = {parameter.kind for parameter in parameters.values()}
    if isinstance(inputs, Mapping):
        if set(inputs) <= set(named) or (
            len(named) == 1 and inspect.Parameter.VAR_KEYWORD in kinds
        ):
            return (), dict(inputs)
    elif isinstance(inputs, tuple | list) and (
        len(inputs) <= len(named) or inspect.Parameter.VAR_POSITIONAL in kinds
    ):
        return tuple(inputs), {}
    return (inputs,), {}
