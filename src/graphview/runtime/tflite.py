"""Runs a TFLite file on LiteRT's interpreter, keeping every tensor of its entry subgraph."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from ..ir import Model, ModelError, Node, Value
from ..readers.common.extras import require
from ..readers.common.source import Source
from ..readers.tflite.internals import subgraph_index
from .contract import Record, RunFailure

_FAILED_NODE = re.compile(r"Node number (\d+) \(.*?\) failed to (\w+)")


def execute(model: Model, feeds: dict[Value, NDArray[Any]], record: Record) -> None:
    interpreter, main = _interpreter(model), model.main
    has_signature = main.name in interpreter.get_signature_list()
    signature = interpreter.get_signature_runner(main.name) if has_signature else None
    subgraph = subgraph_index(signature) if signature else 0

    def record_results(nodes: Iterable[Node]) -> None:
        for value in (value for node in nodes for value in node.outputs):
            if value.dtype not in ("resource", "variant"):
                with suppress(ValueError):  # A result that was never allocated.
                    record((), value, interpreter.get_tensor(_index(value), subgraph))

    try:
        if signature:
            signature(**{value.attrs["signature input"]: x for value, x in feeds.items()})
        else:
            for value, array in feeds.items():
                interpreter.resize_tensor_input(_index(value), array.shape)
            interpreter.allocate_tensors()
            for value, array in feeds.items():
                interpreter.set_tensor(_index(value), array)
            interpreter.invoke()
    except (RuntimeError, ValueError) as error:
        # A failure within a body is reported first, and then its owner's.
        position, stage = (_FAILED_NODE.findall(str(error)) or [("", "")])[-1]
        nodes = {node.metadata.get("operator index"): node for node in main.nodes}
        if stage == "invoke":
            record_results(nodes[str(earlier)] for earlier in range(int(position)))
        raise RunFailure(str(error).strip(), nodes.get(position), ()) from error
    record_results(main.nodes)


def _index(value: Value) -> int:
    return int(value.attrs["tensor index"])


def _interpreter(model: Model) -> Any:
    source = model.native
    assert isinstance(source, Source) and source.content
    try:
        runtime = require("ai_edge_litert.interpreter", "run")
        make, resolvers = runtime.Interpreter, runtime.OpResolverType
    except ModelError:
        if not (tf := sys.modules.get("tensorflow")):
            raise
        make, resolvers = tf.lite.Interpreter, tf.lite.experimental.OpResolverType
    content = source.content.read()
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of keeping every tensor.
            return make(
                model_content=content,
                experimental_preserve_all_tensors=True,
                # A delegate would compute many operators at once, and hide their results.
                experimental_op_resolver_type=resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
    except (RuntimeError, ValueError) as error:
        raise ModelError(
            f"LiteRT cannot load {model.name}. Upgrade ai-edge-litert, or convert the model "
            f"again. LiteRT says: {str(error).strip()}"
        ) from error
