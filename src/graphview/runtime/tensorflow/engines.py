"""The two ways to run a flat graph: as a function, or in a session of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ir import Model, ModelError, Value
from ...readers.common.source import Source
from ...readers.tensorflow.files import entry_of_proto, parse, serving_graph
from ...readers.tensorflow.internals import restore_with_graph
from ...readers.tensorflow.names import node_name, with_ancestors
from ...readers.tensorflow.types import PLACEHOLDERS
from ..contract import Feeds
from .flat import FlatGraph

Arrays = dict[str, NDArray[Any]]
_HANDLES = ("resource", "variant")


class Engine(NamedTuple):
    flat: FlatGraph
    outputs: list[str]
    run: Callable[[list[str], Arrays], Arrays]
    """Runs the named nodes with some tensors replaced, and gives their results by tensor name."""


@contextmanager
def engine_for(tf: Any, model: Model, feeds: Feeds) -> Iterator[Engine]:
    native: Any = model.native
    saved = None
    proto: Any
    if isinstance(native, Source):
        kind, proto = parse(native, whole=True) if native.content else ("", native.live)
        if kind == "SavedModel":
            saved, proto = native, serving_graph(proto)
            if function := entry_of_proto(native, proto, model.name).function:
                yield _function_engine(tf, model, _restored(tf, native, proto, function), feeds)
                return
        # The reader's classes may be TensorBoard's copies.
        serialized = getattr(proto, "graph_def", proto).SerializeToString()
        graph_def = tf.compat.v1.GraphDef.FromString(serialized)
    elif hasattr(graph := getattr(native, "graph", native), "external_captures"):
        yield _function_engine(tf, model, native, feeds)
        return
    else:
        graph_def = graph.as_graph_def()
    flat = FlatGraph(graph_def, model.main)
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        with _loading(tf, model.name):
            if saved:
                tags = list(proto.meta_info_def.tags)
                restore_with_graph(session, _folder(saved), tags, flat.graph_def)
            else:
                tf.import_graph_def(flat.graph_def, name="")
        given = {_tensor_name(value): array for value, array in feeds.items()}

        def run(names: list[str], replaced: Arrays) -> Arrays:
            ops = [session.graph.get_operation_by_name(name) for name in names]
            arrays = session.run([_fetches(names, ops), _targets(ops)], given | replaced)[0]
            return {name: np.asarray(array) for name, array in arrays.items()}

        yield Engine(flat, [_tensor_name(value) for value in model.main.outputs], run)


def _function_engine(tf: Any, model: Model, function: Any, feeds: Feeds) -> Engine:
    graph = getattr(function, "graph", function)
    flat = FlatGraph(graph.as_graph_def(), model.main)
    captured = getattr(function, "captured_inputs", graph.external_captures)
    variables = {id(variable.handle): variable for variable in graph.variables}
    arguments = [tf.constant(feeds[value]) for value in model.main.inputs]

    def run(names: list[str], replaced: Arrays) -> Arrays:
        # The function may assign to its variables, so it gets copies.
        copies = {key: tf.Variable(variable.read_value()) for key, variable in variables.items()}
        given = [*arguments, *(copies[id(x)].handle if id(x) in copies else x for x in captured)]
        needed = with_ancestors(flat.protos, names)
        part = tf.compat.v1.GraphDef(
            node=map(flat.protos.get, needed),
            library=flat.graph_def.library,
            versions=flat.graph_def.versions,
        )
        pairs = [(x, y) for x, y in zip(graph.inputs, given, strict=True) if x.op.name in needed]

        def imported(*tensors: Any) -> Any:
            inputs = {x.name: tensor for (x, _), tensor in zip(pairs, tensors, strict=True)}
            inputs |= {n: tf.constant(x) for n, x in replaced.items() if node_name(n) in needed}
            ops = tf.import_graph_def(part, inputs, names, name="run")
            fetches = _fetches(names, ops) | _readable(inputs)
            with tf.control_dependencies(_targets(ops)):
                return fetches, tf.identity(0)

        specs = [tf.TensorSpec(x.shape, x.dtype) for x, _ in pairs]
        results, _ = tf.compat.v1.wrap_function(imported, specs)(*(y for _, y in pairs))
        return {name: np.asarray(tensor) for name, tensor in results.items()}

    return Engine(flat, [tensor.name for tensor in graph.outputs], run)


def _fetches(names: list[str], ops: list[Any]) -> dict[str, Any]:
    pairs = zip(names, ops, strict=True)
    return _readable({f"{name}:{x.value_index}": x for name, op in pairs for x in op.outputs})


def _targets(ops: list[Any]) -> list[Any]:
    """The operators to run. Placeholders are left out: running one fails even when it is fed."""
    return [op for op in ops if op.type not in PLACEHOLDERS]


def _readable(tensors: dict[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in tensors.items() if x.dtype.name not in _HANDLES}


def _tensor_name(value: Value) -> str:
    """TensorFlow's name for a value, `node:0`. The value's own name may be a signature's label."""
    assert value.producer
    return f"{value.producer.name}:{value.producer.outputs.index(value)}"


def _folder(source: Source) -> str:
    if source.path is None:
        raise ModelError("A SavedModel's variables are in its folder. Open that, not its bytes.")
    return str(source.path.parent)


def _restored(tf: Any, source: Source, meta: Any, function: str) -> Any:
    """Loads a function that no signature calls from the saved object, which has its variables."""
    objects = meta.object_graph_def.nodes
    name = next(
        child.local_name
        for child in objects[0].children
        if function in objects[child.node_id].function.concrete_functions[:1]
    )
    with _loading(tf, source.label):
        loaded = tf.saved_model.load(_folder(source), list(meta.meta_info_def.tags))
    concrete = getattr(loaded, name).concrete_functions[0]
    concrete.owner = loaded  # A function holds its variables weakly.
    return concrete


@contextmanager
def _loading(tf: Any, name: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except (tf.errors.OpError, ValueError, OSError, RuntimeError) as error:
        raise ModelError(
            f"TensorFlow cannot load {name}. Check that its variables are beside it and that its "
            f"custom operators are imported. TensorFlow says: {str(error).strip()[:500]}"
        ) from error
