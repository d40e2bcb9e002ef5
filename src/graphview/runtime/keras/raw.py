"""Runs the TensorFlow operators that a traced `call` has between its layers."""

from __future__ import annotations

import sys
from typing import Any

from ...readers.tensorflow.internals import copy_functions


def is_operator(item: Any) -> bool:
    tf = sys.modules.get("tensorflow")
    return tf is not None and isinstance(item, tf.Operation)


def run_operator(op: Any, inputs: list[Any]) -> list[Any]:
    tf = sys.modules["tensorflow"]

    def copy() -> Any:
        graph = tf.compat.v1.get_default_graph()
        copy_functions(op.graph, graph)
        attrs = {key: item for key, item in op.node_def.attr.items() if not key.startswith("_")}
        tensors = [graph.capture(tf.convert_to_tensor(item)) for item in inputs]
        types = [output.dtype for output in op.outputs]
        return graph.create_op(op.type, tensors, types, attrs=attrs).outputs

    return list(tf.function(copy, autograph=False)())


def evaluated(item: Any) -> Any:
    """Computes an argument that depends on no input, such as a weight that the trace read."""
    tf = sys.modules.get("tensorflow")
    if tf is None or not tf.is_symbolic_tensor(item):
        return item
    for outer, inner in item.graph.captures:
        if inner is item:
            return outer
    if item.op.type == "Const":
        return tf.constant(tf.get_static_value(item), item.dtype)
    return run_operator(item.op, [evaluated(x) for x in item.op.inputs])[item.value_index]
