"""Runs a TFLite file on LiteRT's interpreter, keeping every tensor of its entry subgraph."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir import Model, ModelError, Node, Value
from ..readers.common.extras import require
from ..readers.common.source import Source
from ..readers.tflite.internals import subgraph_index
from .contract import Record, RunFailure
from .passes import Given, Results, record_in_passes

_REWRITERS = ("ai_edge_litert.schema_py_generated", "flatbuffers")
_FAILED_NODE = re.compile(r"Node number (\d+) \(.*?\) failed to (\w+)")


def execute(model: Model, feeds: dict[Value, NDArray[Any]], record: Record) -> None:
    record_in_passes(partial(_results, model, feeds), record)


def _results(model: Model, feeds: dict[Value, NDArray[Any]], given: Given) -> Results:
    source, main = model.native, model.main
    assert isinstance(source, Source) and source.content
    content = source.content.read()
    interpreter = _interpreter(model, content)
    has_signature = main.name in interpreter.get_signature_list()
    signature = interpreter.get_signature_runner(main.name) if has_signature else None
    subgraph = subgraph_index(signature) if signature else 0
    if given:
        interpreter = _interpreter(model, _with_constants(content, subgraph, given))
        signature = interpreter.get_signature_runner(main.name) if has_signature else None

    def results_of(nodes: Iterable[Node]) -> Results:
        for value in (value for node in nodes for value in node.outputs):
            if value.dtype not in ("resource", "variant"):
                with suppress(ValueError):  # A result that was never allocated.
                    yield (), value, interpreter.get_tensor(_index(value), subgraph)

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
            yield from results_of(nodes[str(earlier)] for earlier in range(int(position)))
        raise RunFailure(str(error).strip(), nodes.get(position), ()) from error
    yield from results_of(main.nodes)


def _with_constants(content: bytes, subgraph: int, given: Given) -> bytes:
    """A copy of the model in which those results are constants. Their operators write elsewhere."""
    schema, flatbuffers = (require(name, "run") for name in _REWRITERS)
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[subgraph]
    for (_, value), array in given.items():
        at, spare = _index(value), len(graph.tensors)
        graph.tensors.append(copy(graph.tensors[at]))
        for operator in graph.operators:
            operator.outputs = [spare if each == at else each for each in operator.outputs]
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(array.tobytes(), np.uint8)
        graph.tensors[at].buffer, graph.tensors[at].shape = len(model.buffers) - 1, array.shape
        graph.tensors[at].shapeSignature = None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _index(value: Value) -> int:
    return int(value.attrs["tensor index"])


def _interpreter(model: Model, content: bytes) -> Any:
    try:
        runtime = require("ai_edge_litert.interpreter", "run")
        make, resolvers = runtime.Interpreter, runtime.OpResolverType
    except ModelError:
        if not (tf := sys.modules.get("tensorflow")):
            raise
        make, resolvers = tf.lite.Interpreter, tf.lite.experimental.OpResolverType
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
