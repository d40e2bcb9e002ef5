"""Every use of TensorFlow's private API. Check this file when TensorFlow is upgraded.

It imports TensorFlow only when asked to restore a SavedModel.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

PRIVATE_CLASSES = (
    "tensorflow.python.types.core.PolymorphicFunction",
    "tensorflow.python.types.core.ConcreteFunction",
    "tensorflow.python.trackable.autotrackable.AutoTrackable",
    "tensorflow.core.framework.graph_pb2.GraphDef",
    "tensorflow.core.protobuf.meta_graph_pb2.MetaGraphDef",
)
"""Where the live objects other than modules and graphs are defined."""


def traces_of(function: Any) -> list[Any]:
    """The concrete functions of a `tf.function`. Only a restored one lists them in public."""
    traces = getattr(function, "concrete_functions", None)
    return list(traces or getattr(function, "_list_all_concrete_functions", list)())


def is_jit_compiled(function: Any) -> bool:
    return bool(getattr(function, "_jit_compile", False))


def registered_definition(op: str) -> Any:
    """An operator's `OpDef`, or None if it is unknown or TensorFlow has not been imported."""
    registry = sys.modules.get("tensorflow.python.framework.op_def_registry")
    return registry.get(op) if registry else None


def function_graph(name: str) -> Any:
    """An empty graph to trace into, which can capture eager variables."""
    return sys.modules["tensorflow"].__internal__.FuncGraph(name)


@contextmanager
def operators_intercepted(graph: Any, interceptor: Callable[..., Any]) -> Iterator[None]:
    """Gives `interceptor` each new operator's type, inputs, attributes, and what creates it."""
    original = graph._create_op_internal

    def create(op_type: str, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        attrs = args[3] if len(args) > 3 else kwargs.get("attrs")
        return interceptor(
            op_type, inputs, attrs, lambda: original(op_type, inputs, *args, **kwargs)
        )

    graph._create_op_internal = create
    try:
        yield
    finally:
        del graph._create_op_internal


def copy_functions(source: Any, target: Any) -> None:
    """Gives one graph another's functions, which are the bodies of its loops and branches."""
    for function in source._functions.values():
        target._add_function_recursive(function)


def restore_with_graph(session: Any, folder: str, tags: list[str], graph_def: Any) -> None:
    """Loads a SavedModel with `graph_def` in place of its own, which the public loader cannot."""
    loader = import_module("tensorflow.python.saved_model.loader_impl").SavedModelLoader(folder)
    loader.get_meta_graph_def_from_tags(tags).graph_def.CopyFrom(graph_def)
    loader.load(session, tags)
