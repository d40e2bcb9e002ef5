"""Runs a live PyTorch model. A recorded module is called again, and a graph is evaluated."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import fx

from ...analysis.tracing import CallPath
from ...ir import Model, ModelError, Value
from ...readers.common.encoded import Encoded
from ...readers.pytorch.live.calling import ways_to_call
from ...readers.pytorch.live.containers import tensors_within
from ...readers.pytorch.live.entry import example_for
from ...readers.pytorch.live.evaluating import Branches, Evaluator
from ...readers.pytorch.live.exporting import export
from ...readers.pytorch.live.following import Follower
from ...readers.pytorch.live.modules import ModuleTree
from ...readers.pytorch.live.program import Call, TracedProgram, attribute
from ...readers.pytorch.live.prompting import stated_config
from ...readers.pytorch.live.recording import Recorder
from ...readers.pytorch.live.sparing import Detour
from ...readers.pytorch.live.tensors import from_array
from ...readers.registry import read_source
from ..contract import OTHER_PATH, Feeds, Record, RunFailure
from ..held import Held
from ..inputs import checked_inputs
from ..observations import title
from .held import held


def feeds_of(model: Model, inputs: Any) -> Feeds:
    """A module takes other sizes than the example's, and inputs that are nested as it was."""
    call = program_of(model).call
    if call is None:
        return checked_inputs(model, inputs)
    return checked_inputs(model, _flattened(call, inputs), has_free_sizes=True)


def _flattened(call: Call, inputs: Any) -> Any:
    wanted = call.arguments.dotted_names()
    if not any(tensors_within(inputs)):
        return inputs
    for way in ways_to_call(call.tree.root, inputs):
        given = dict(zip(way.dotted_names(), way.examples, strict=True))
        if given.keys() == set(wanted) and way.settings() == call.arguments.settings():
            return tuple(given[name] for name in wanted)
    return inputs


def results_at(model: Model, path: str) -> list[Value] | None:
    program = program_of(model)
    if path not in program.returned:
        return None
    found = (program.values.get(node) for node in program.returned[path])
    return [value for value in found if isinstance(value, Value)]


def encoded_inputs(model: Model, encoded: Encoded) -> Any:
    call = program_of(model).call
    return example_for(call.tree.root, encoded) if call else None


def redrawn(model: Model, inputs: Any) -> Model:
    call = program_of(model).call
    assert call is not None
    return read_source(call.tree.root, inputs=inputs)


def config_of(model: Model) -> Mapping[str, Any]:
    call = program_of(model).call
    return stated_config(call.tree.root) if call else {}


def execute(model: Model, feeds: Feeds, record: Record) -> None:
    """Sizes that the module cannot take raise `ModelError`, as other unfit inputs do."""
    program = program_of(model)
    check_weights(model)
    resized = [v for v, array in feeds.items() if program.call and array.shape != v.shape]
    observer = Observer(model, program, record)
    arrays = list(feeds.values())
    try:
        if program.is_recorded:
            call_again(program, arrays, observer, is_resized=bool(resized))
        else:
            evaluate(program, arrays, observer, is_resized=bool(resized))
    except RunFailure as failure:
        if not resized or failure.message == OTHER_PATH:
            raise
        value, place = resized[0], f" at {title(failure.node)}" if failure.node else ""
        raise ModelError(
            f"The input {value.name!r} has shape {list(feeds[value].shape)}, with which "
            f"{model.name} fails{place}: {failure.message.partition(chr(10))[0].rstrip('.')}. "
            f"It was drawn with {list(value.shape or ())}."
        ) from failure


def check_weights(model: Model) -> None:
    is_recorded = program_of(model).is_recorded
    for value in model.main.values.values():
        # A recorded call makes its own constants again.
        is_needed = value.role == "weight" if is_recorded else value.is_constant
        if is_needed and value.data is None and value.producer is None:
            raise ModelError(f"{value.name!r} holds no data. Load the model's weights to run it.")


def program_of(model: Model) -> TracedProgram:
    assert isinstance(model.native, TracedProgram)
    return model.native


class Observer:
    """Reports results under the values that are drawn for them.

    It keeps only a result's `data`. A factory such as `zeros` hands its caller another object if
    the result itself is held, and the recorder would not know that one.
    """

    def __init__(self, model: Model, program: TracedProgram, record: Record) -> None:
        self._program, self._record = program, record
        self._outputs = {value.id for value in model.main.outputs}
        self._returned: dict[Value, tuple[torch.Tensor, Held]] = {}
        self._wholes: dict[Value, torch.Tensor] = {}

    def see(self, branches: Branches, node: fx.Node, result: Any) -> Any:
        """Returns what is to take the result's place, or None."""
        program, path = self._program, self.path(branches)
        if node in program.completed:
            self._wholes[program.completed[node]] = result.data
        if node not in program.nodes and not (branches and node.op == "placeholder"):
            return None
        others: dict[int, torch.Tensor] = {}
        for value, item in program.results(node, result):
            if isinstance(item, torch.Tensor):
                seen = held(item)
                if value.id in self._outputs:
                    self._returned[value] = item.data, (seen := seen.kept())
                if (other := self._record(path, value, seen)) is not None:
                    others[id(item)] = _in_place_of(item, other)
            elif isinstance(item, int | float):
                self._record(path, value, np.asarray(item))
        for whole in program.nodes[node].outputs if node in program.nodes else ():
            if whole in self._wholes:
                self._record(path, whole, held(self._wholes.pop(whole)))
        if not others or isinstance(result, torch.Tensor):
            return others.get(id(result))
        return type(result)([others.get(id(item), item) for item in result])

    def see_output(self, node: fx.Node, tensor: torch.Tensor) -> None:
        """For an output whose own operator did not run, as `contiguous` may not."""
        value = self._program.completed.get(node) or self._program.values.get(node)
        is_whole = node in self._program.completed
        if (
            isinstance(value, Value)
            and value.producer
            and (is_whole or value not in self._returned)
        ):
            self._record((), value, held(tensor))

    def finish(self) -> None:
        for value, (tensor, first) in self._returned.items():
            if value.consumers and not (last := held(tensor)).equals(first):
                self._record((), value, last)

    def path(self, branches: Branches) -> CallPath:
        return tuple((self._program.nodes[node], role) for node, role in branches)


def _in_place_of(tensor: torch.Tensor, array: NDArray[Any]) -> torch.Tensor:
    """It keeps the strides, on which later views depend."""
    other = torch.empty_like(tensor).copy_(from_array(array))
    return other.requires_grad_().clone() if tensor.requires_grad else other


def tensors_like(call: Call, arrays: list[NDArray[Any]]) -> list[torch.Tensor]:
    """The arrays as tensors that are like the examples in all but their values and sizes."""
    tensors = []
    for array, example in zip(arrays, call.arguments.examples, strict=True):
        tensor = from_array(array).to(example.device)
        if example.layout != torch.strided:
            tensor = tensor.to_sparse(layout=example.layout)
        elif tensor.shape == example.shape:
            tensor = torch.empty_like(example).copy_(tensor)  # Its strides may choose operators.
        tensors.append(tensor.requires_grad_(example.requires_grad))
    return tensors


class _LeftThePath(Detour):
    pass


class Listener(Protocol):
    """Follows a call more closely than an `Observer`."""

    def read(self, maker: fx.Node, tensor: torch.Tensor) -> None:
        """Hears of each tensor that is read or returned."""

    def made(self, ran: fx.Node, drawn: fx.Node, result: Any, seconds: float) -> None:
        """Hears of each operator, with its counterpart in the drawn program."""


def call_again(
    program: TracedProgram,
    arrays: list[NDArray[Any]],
    observer: Observer,
    listener: Listener | None = None,
    then: Callable[[Recorder], None] | None = None,
    *,
    is_resized: bool = False,
) -> None:
    """Calls the module itself, as a replay would keep the drawn path and sizes."""
    assert program.call
    tree = ModuleTree(program.call.tree.root)
    modes = {path: mode for path, mode in program.call.modes.items() if path in tree.modules}
    call = replace(program.call, tree=tree, modes=modes)
    follower = Follower(program, is_resized=is_resized)

    def watch(ran: fx.Node, result: Any) -> Any:
        if drawn := follower.counterpart(ran):
            if listener:
                listener.made(ran, drawn, result, recorder.seconds)
            return observer.see((), drawn, result)
        if not follower.is_incidental(ran):
            raise _LeftThePath
        return None

    recorder = Recorder(call, watch=watch, on_read=listener.read if listener else None)
    try:
        crash = recorder.record(tensors_like(call, arrays), then).crash
    except Detour:
        raise RunFailure(OTHER_PATH) from None
    if crash:
        drawn = follower.counterpart(crash.node) if crash.in_operator else None
        raise RunFailure(str(crash.error), program.nodes.get(drawn)) from crash.error
    returned = program.graph.output_node().args[0]
    if not follower.is_complete or len(returned) != len(recorder.outputs):
        raise RunFailure(OTHER_PATH)
    for node, tensor in zip(returned, recorder.outputs.values(), strict=True):
        observer.see_output(node, tensor)
    observer.finish()


def evaluate(
    program: TracedProgram, arrays: list[NDArray[Any]], observer: Observer, *, is_resized: bool
) -> None:
    """An export holds its example's sizes, so other sizes are exported anew."""
    running, drawn = program, {}
    if is_resized and program.call:
        try:
            running = export(program.call, tensors_like(program.call, arrays))
        except Exception as error:
            raise RunFailure(str(error)) from error
        drawn = dict(_paired(running.graph, program.graph))

    def as_drawn(branches: Branches, node: fx.Node) -> tuple[Branches, fx.Node]:
        return tuple((drawn.get(n, n), role) for n, role in branches), drawn.get(node, node)

    fed = [
        node
        for node in running.graph.find_nodes(op="placeholder")
        if node not in running.state and program.values.get(drawn.get(node, node))
    ]
    inputs = {n: _argument(array, n.meta.get("val")) for n, array in zip(fed, arrays, strict=True)}
    evaluator = Evaluator(
        running, lambda at, node, result: observer.see(*as_drawn(at, node), result)
    )
    try:
        evaluator.run(inputs)
    except Exception as error:
        if evaluator.running is None:
            raise RunFailure(str(error)) from error
        branches, node = as_drawn(*evaluator.running)
        raise RunFailure(str(error), program.nodes.get(node), observer.path(branches)) from error
    observer.finish()


def _paired(new: fx.Graph, drawn: fx.Graph) -> Iterator[tuple[fx.Node, fx.Node]]:
    if [(n.op, n.target) for n in new.nodes] != [(n.op, n.target) for n in drawn.nodes]:
        raise RunFailure(OTHER_PATH)
    for ours, theirs in zip(new.nodes, drawn.nodes, strict=True):
        yield ours, theirs
        if ours.op == "get_attr" and isinstance(body := attribute(ours), fx.GraphModule):
            yield from _paired(body.graph, attribute(theirs).graph)


def _argument(array: Any, example: object) -> Any:
    if isinstance(example, torch.SymInt):
        return array.item()
    device = example.device if isinstance(example, torch.Tensor) and not example.is_meta else "cpu"
    return from_array(array).to(device)
