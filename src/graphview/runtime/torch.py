"""Runs a live PyTorch model, in the mode that it was in when it was read."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import fx

from ..analysis.tracing import CallPath
from ..ir import Model, ModelError, Value
from ..readers.pytorch.live.calling import ModuleArguments
from ..readers.pytorch.live.evaluating import Branches, Evaluator
from ..readers.pytorch.live.program import TracedProgram
from ..readers.pytorch.live.recording import PathRecorder
from ..readers.pytorch.live.tensors import from_array, to_array
from .contract import Feeds, Record, RunFailure

_OTHER_PATH = (
    "these inputs take another path than the one that is drawn. "
    "Draw theirs with view.update(model, inputs=...), and run again."
)


def execute(model: Model, feeds: Feeds, record: Record) -> None:
    program = model.native
    assert isinstance(program, TracedProgram)
    for value in model.main.values.values():
        if value.is_constant and value.data is None and value.producer is None:
            raise ModelError(f"{value.name!r} holds no data. Load the model's weights to run it.")

    outputs = {value.id for value in model.main.outputs}
    returned: dict[Value, tuple[torch.Tensor, NDArray[Any]]] = {}

    def watch(branches: Branches, node: fx.Node, result: Any) -> None:
        if node in program.nodes or (branches and node.op == "placeholder"):
            for value, item in program.results(node, result):
                if isinstance(item, torch.Tensor):
                    record(_call_path(program, branches), value, array := to_array(item))
                    if value.id in outputs and value.consumers:
                        returned[value] = item, array
                elif isinstance(item, int | float):
                    record(_call_path(program, branches), value, np.asarray(item))

    by_id = {value.id: array for value, array in feeds.items()}
    inputs = {
        node: _argument(by_id[given.id], node.meta.get("val"))
        for node in program.graph.find_nodes(op="placeholder")
        if (given := program.values.get(node)) and given.id in by_id
    }
    if program.recorded:
        _follow(program, *program.recorded, list(inputs.values()), watch)
    else:
        _evaluate(program, inputs, watch)
    for value, (tensor, first) in returned.items():
        if (last := to_array(tensor)).tobytes() != first.tobytes():
            record((), value, last)


def _evaluate(program: TracedProgram, inputs: dict[fx.Node, Any], watch: Any) -> None:
    evaluator = Evaluator(program, watch)
    try:
        evaluator.run(inputs)
    except Exception as error:
        if evaluator.running is None:
            raise RunFailure(str(error)) from error
        branches, node = evaluator.running
        raise RunFailure(
            str(error), program.nodes.get(node), _call_path(program, branches)
        ) from error


def _call_path(program: TracedProgram, branches: Branches) -> CallPath:
    return tuple((program.nodes[node], role) for node, role in branches)


def _argument(array: Any, example: object) -> Any:
    if isinstance(example, torch.SymInt):
        return array.item()
    device = example.device if isinstance(example, torch.Tensor) and not example.is_meta else "cpu"
    return from_array(array).to(device)


def _follow(
    program: TracedProgram,
    module: torch.nn.Module,
    call: ModuleArguments,
    tensors: list[Any],
    watch: Any,
) -> None:
    """Runs a model that was drawn from one call, and fails if it leaves the drawn path.

    It calls the module itself, as a replay would take the drawn path whatever the inputs.
    """
    steps = (
        node
        for node in program.graph.nodes
        if node.op == "call_function" and node.target is not operator.getitem
    )

    def compare(ran: fx.Node, result: Any) -> None:
        drawn = next(steps, None)
        if drawn is None or _identity(drawn) != _identity(ran):
            raise RunFailure(_OTHER_PATH)
        watch((), drawn, result)

    tensors = [t.to(x.device) for t, x in zip(tensors, call.tensors(), strict=True)]
    recorder = PathRecorder(module, call, compare)
    try:
        recorder.record(tensors)
    except RunFailure:
        raise
    except Exception as error:
        ran, drawn = recorder.running, next(steps, None)
        is_drawn = ran and drawn and _identity(ran) == _identity(drawn)
        raise RunFailure(str(error), program.nodes.get(drawn) if is_drawn else None) from error
    if next(steps, None):
        raise RunFailure(_OTHER_PATH)


def _identity(node: fx.Node) -> object:
    reads = [read.name for read in node.all_input_nodes]
    return node.target, reads, node.meta["nn_module_stack"], node.meta["stack_trace"]
