"""Vets a file, loads and runs it, and reports on the nodes that were read from it."""

from __future__ import annotations

import shutil
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray

from ...analysis.tracing import CallPath
from ...ir import Graph, Model, ModelError, Node, Value
from ...readers.common.source import Source, StampedFile
from ...readers.keras.internals import safe_mode
from ...readers.keras.live import read_live
from ..contract import Record, RunFailure
from ..held import Held
from .replay import run_live
from .vetting import SAFE_VERSIONS, hazard_in, is_safe_version

_NEXT_STEP = "If you trust it, load it with keras.saving.load_model and pass the live model."


def run_file(
    source: Source, model: Model, feeds: dict[Value, NDArray[Any]], record: Record
) -> None:
    loaded = read_live(Source(live=_load(source)))
    counterparts = _Counterparts(loaded.main, model.main)

    def translated(path: CallPath, value: Value, array: NDArray[Any] | Held) -> Any:
        if value in counterparts.values and len(known := counterparts.path(path)) == len(path):
            return record(known, counterparts.values[value], array)
        return None

    try:
        run_live(loaded, {x: feeds[counterparts.values[x]] for x in loaded.main.inputs}, translated)
    except RunFailure as failure:
        steps = counterparts.path((*failure.path, (failure.node, "")) if failure.node else ())
        raise RunFailure(failure.message, steps[-1][0] if steps else None, steps[:-1]) from failure


def _load(source: Source) -> Any:
    assert source.content
    if not source.head.startswith((b"PK", b"\x89HDF")):
        raise ModelError(
            f"{source.label} holds no weights, so it cannot run. "
            "Open what model.save('model.keras') writes, or pass the live model."
        )
    try:
        keras = import_module("keras")
    except ImportError as error:
        raise ModelError(
            f"Running {source.label} needs Keras and a backend, which cannot be imported "
            f"({error}). Install them: `pip install keras tensorflow`."
        ) from error
    if not is_safe_version(keras.__version__):
        raise ModelError(
            f"Keras {keras.__version__} cannot load {source.label} safely. "
            f"Install Keras {SAFE_VERSIONS}. {_NEXT_STEP}"
        )
    is_archive = source.head.startswith(b"PK")
    with TemporaryDirectory() as folder:
        # Keras goes by the suffix, which the source may lack. The copy is also what is vetted.
        copy = Path(folder, "model.keras" if is_archive else "model.h5")
        with source.content.open() as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        if hazard := hazard_in(StampedFile.of(copy), keras, is_archive=is_archive):
            raise ModelError(f"{source.label} is not loaded, as it holds {hazard}. {_NEXT_STEP}")
        try:
            with safe_mode():
                return keras.saving.load_model(copy, compile=False, safe_mode=True)
        except Exception as error:
            raise ModelError(
                f"{source.label} does not load in Keras's safe mode without custom objects. "
                f"{_NEXT_STEP} Keras says: {str(error).strip()[:300]}"
            ) from error


class _Counterparts:
    """Maps the nodes and values of the model that Keras loaded to those read from the file."""

    def __init__(self, loaded: Graph, read: Graph) -> None:
        self.values: dict[Value, Value] = {}
        self._nodes: dict[Node, Node] = {}
        self._paired: set[Graph] = set()
        self._pair(loaded, read)

    def path(self, path: CallPath) -> CallPath:
        """Translates a call path as far as it can: a file omits the inside of some layers."""
        return tuple((self._nodes[node], role) for node, role in path if node in self._nodes)

    def _pair(self, loaded: Graph, read: Graph) -> None:
        self._paired.add(loaded)
        self.values.update(zip(loaded.inputs, read.inputs, strict=False))
        free: defaultdict[str, list[Node]] = defaultdict(list)
        for node in read.nodes:
            free[node.op].append(node)
        for node in loaded.nodes:
            # Inputs tell apart the calls of a shared layer, and operations that were renamed.
            named = [other for other in free[node.op] if other.name == node.name]
            inputs = [self.values.get(value) for value in _activations(node)]
            alike = [other for other in named or free[node.op] if _activations(other) == inputs]
            if len(found := named if len(named) == 1 else alike) == 0:
                continue
            twin = self._nodes[node] = found[0]
            free[node.op].remove(twin)
            self.values.update(zip(node.outputs, twin.outputs, strict=False))
            for role, body in node.bodies.items():
                if role in twin.bodies and body not in self._paired:
                    self._pair(body, twin.bodies[role])


def _activations(node: Node) -> list[Value]:
    return [value for value in node.inputs if value and not value.is_constant]
