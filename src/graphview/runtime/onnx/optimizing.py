"""The graph that ONNX Runtime would execute."""

from __future__ import annotations

import shutil
import weakref
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import onnx
from onnx import GraphProto, ModelProto

from ...ir import Model
from ...readers import load
from ...readers.onnx.protos import all_bodies, subgraphs
from ...readers.onnx.reader import onnx_source
from .sessions import open_session, session_options

_LEVELS = ("basic", "extended", "all")
_WEIGHTS = "optimized.onnx_data"
# Larger weights stay in a file. A proto holds 2 GB at most, and each use of one copies it.
_MAX_BYTES_IN_MEMORY = 1 << 29


def optimize_model(model: Model, level: str) -> Model:
    """Has ONNX Runtime save the model as optimised at a level, and reads that.

    A large result keeps its weights in a temporary folder, until nothing refers to them.
    """
    if level not in _LEVELS:
        raise ValueError(f"There is no level {level!r}. Pass one of: {', '.join(_LEVELS)}.")
    folder, user = Path(mkdtemp(prefix="graphview-")), None
    try:
        path = write_optimized(model, level, folder)
        if sum(file.stat().st_size for file in folder.iterdir()) <= _MAX_BYTES_IN_MEMORY:
            result = load(onnx.load(path))
        else:
            result = load(path)
            source = onnx_source(result)
            user = next(iter(source.weight_files.readable), source.file)
    finally:
        if user:
            weakref.finalize(user, shutil.rmtree, folder, ignore_errors=True)
        else:
            shutil.rmtree(folder, ignore_errors=True)
    return replace(result, name=f"{model.name} ({level})")


def write_optimized(model: Model, level: str, folder: Path, *, named: bool = False) -> Path:
    """Writes the optimised model as a valid file, and returns its path.

    With `named`, every node of the main graph has a name.
    """
    path, options = folder / "optimized.onnx", session_options(level)
    options.optimized_model_filepath = str(path)
    # Otherwise the result may point into the source's weight files, or exceed 2 GB.
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", _WEIGHTS
    )
    options.add_session_config_entry("session.disable_prepacking", "1")
    open_session(model, options)
    proto = onnx.load(path, load_external_data=False)
    if proto.ir_version < 4:
        _drop_weight_inputs(proto, {value.name for value in model.main.inputs})
    used = {name for body in all_bodies(proto) for node in body.node for name in node.output}
    _rename_shadows(proto.graph, {}, used)
    for index, node in enumerate(proto.graph.node if named else ()):
        node.name = node.name or f"unnamed {index}"
    path.write_bytes(proto.SerializeToString())
    return path


def _drop_weight_inputs(proto: ModelProto, real_inputs: set[str]) -> None:
    """Before IR version 4 each weight is an input too, and the runtime leaves folded ones there."""
    inputs = [info for info in proto.graph.input if info.name in real_inputs]
    del proto.graph.input[:]
    proto.graph.input.extend(inputs)
    proto.ir_version = 4


def _rename_shadows(graph: GraphProto, outer: Mapping[str, str], used: set[str]) -> None:
    """Renames each value of a subgraph that has the name of a value around it.

    The runtime writes those when it inlines a function at two depths, and then refuses its own
    file. `outer` maps the old names around the graph to their new ones.
    """
    names = dict(outer)
    own = [item.name for item in (*graph.input, *graph.initializer)]
    for name in {*own, *(name for node in graph.node for name in node.output if name)}:
        candidates = (f"{name}_{number}" for number in count(1))
        names[name] = next(n for n in candidates if n not in used) if name in outer else name
        used.add(names[name])
    for item in (*graph.input, *graph.initializer, *graph.value_info, *graph.output):
        item.name = names.get(item.name, item.name)
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for inner in subgraphs(node):
            _rename_shadows(inner, names, used)
