"""Runs a live module backward from a loss. It is the `Trainer` of PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from ...ir import Model, ModelError, Node, Value
from ...readers.pytorch.live.calling import ModuleArguments, ways_to_call
from ...readers.pytorch.live.containers import tensors_within
from ...readers.pytorch.live.modules import ModuleTree
from ...readers.pytorch.live.program import Call, TracedProgram, is_item, short_name
from ...readers.pytorch.live.recording import Recorder
from ...readers.pytorch.live.tensors import to_array, type_of
from ...readers.pytorch.live.training import training_model, unregistered_weights
from ..contract import Feeds, Record, RunFailure
from ..training.contract import BackwardPass, Loss, NonFiniteGradient, Parameter, Site
from .backward import BackwardGraph, NonFiniteSearch, results_of
from .held import held
from .running import Observer, call_again, check_weights, feeds_of, program_of, tensors_like

_EXITS = {"resolve_conj": "a trip through NumPy or a list", "item": "item()"}
_FRESH_STATISTICS = (
    "The model is in eval mode, and its batch norms have no statistics yet, so the sizes of "
    "these gradients say little. Call model.train() first."
)


def call_of(model: Model) -> Call:
    if (call := program_of(model).call) is None:
        raise ModelError(
            f"{model.name} is an exported graph, and training needs the module itself. "
            "Draw that with GraphView(module, inputs=...)."
        )
    return call


def parameters_of(model: Model) -> list[Parameter]:
    program, tree = program_of(model), ModuleTree(call_of(model).tree.root)
    values = {id(tensor): program.values.get(node) for node, tensor in program.state.items()}

    def described(name: str, tensor: torch.Tensor, is_registered: bool) -> Parameter:
        value = values.get(id(tensor))
        value = value if value and value.consumers else None
        return Parameter(name, value, type_of(tensor), tensor.requires_grad, tensor, is_registered)

    hidden = [described(name, tensor, False) for name, tensor in unregistered_weights(tree)]
    listed = [described(name, tensor, True) for name, tensor in tree.weights.items()]
    return listed + [each for each in hidden if each.value]


def with_loss(model: Model, inputs: Any, loss: Loss) -> tuple[Model, Feeds]:
    call = call_of(model)
    check_weights(model)
    try:
        tensors = tensors_like(call, list(feeds_of(model, inputs).values()))
        given = call.arguments.arguments(tensors)
        arguments = ModuleArguments.of(call.arguments.signature, given)
    except ModelError:
        # The call is drawn anew, so it may have other arguments, such as `labels`.
        if not (isinstance(inputs, dict | tuple) or hasattr(inputs, "keys")):
            raise
        arguments = ways_to_call(call.tree.root, inputs)[0]
        if not any(tensors_within(arguments.leaves)):
            raise
    return drawn_for_training(model, arguments, loss=loss)


def drawn_for_training(
    model: Model, arguments: ModuleArguments, **objective: Any
) -> tuple[Model, Feeds]:
    """`objective` is the `loss` or the `seeds` of a `Call`."""
    drawn = call_of(model)
    tree = ModuleTree(drawn.tree.root)
    if tree.is_lazy:
        raise ModelError(f"{model.name} has lazy layers without weights. Call it once first.")
    modes = {path: module.training for path, module in tree.modules.items()}
    as_exported = drawn.as_exported and program_of(model).is_recorded
    call = Call(tree, arguments, as_exported, has_gradients=True, modes=modes, **objective)
    trained = training_model(model, call)
    arrays = map(to_array, arguments.examples)
    return trained, dict(zip(trained.main.inputs, arrays, strict=True))


def execute_backward(
    model: Model, feeds: Feeds, record: Record, record_gradient: Record
) -> BackwardPass:
    program = program_of(model)
    found: list[BackwardPass] = []
    training = TrainingCall(program)

    def finish(recorder: Recorder) -> None:
        found.append(_backward(model, training, recorder, record_gradient))

    call_again(program, list(feeds.values()), Observer(model, program, record), training, finish)
    return found[0]


class TrainingCall:
    """Builds the backward graph during a call, and notes where gradients stop."""

    def __init__(self, program: TracedProgram) -> None:
        self.graph = BackwardGraph()
        self.drawn: dict[fx.Node, fx.Node] = {}
        """The counterpart of each operator that ran."""
        self.barriers: dict[Node, str] = {}
        self.exits: dict[Node, str] = {}
        self._program = program

    def read(self, maker: fx.Node, tensor: torch.Tensor) -> None:
        if maker.op == "placeholder" and isinstance(maker.meta["origin"], str):
            self.graph.leave_out(tensor)
        elif is_item(maker):
            self.graph.note(maker.args[0], maker.args[1], tensor)
        else:
            self.graph.note(maker, 0, tensor)

    def made(self, ran: fx.Node, drawn: fx.Node, result: Any, seconds: float) -> None:
        self.drawn[ran] = drawn
        if ran.meta.get("is_in_function"):
            return
        for index, tensor in results_of(result):
            self.graph.note(ran, index, tensor)
        if node := self._program.nodes.get(drawn):
            if short_name(ran) in _EXITS:
                self.exits[node] = _EXITS[short_name(ran)]
            elif not torch.is_grad_enabled() and node.spec.meaning != "detach":
                self.barriers[node] = "no_grad()"

    def run(self, recorder: Recorder) -> dict[int, torch.Tensor]:
        """Runs backward, and returns the gradient of each leaf by its id."""
        return self.graph.run(list(recorder.ends.values()), recorder.seeds)


def _backward(
    model: Model, training: TrainingCall, recorder: Recorder, record: Record
) -> BackwardPass:
    program, graph = program_of(model), training.graph
    inputs = dict(zip(recorder.program.inputs, model.main.inputs, strict=True))

    def see(ran: fx.Node, index: int, gradient: torch.Tensor) -> None:
        drawn = inputs.get(ran) or program.values.get(training.drawn.get(ran))
        value = drawn[index] if isinstance(drawn, list) else drawn
        if isinstance(value, Value):
            record((), value, held(gradient))

    parameters = parameters_of(model)
    parameters += _made_in_the_call(graph, parameters, training, program)
    search = NonFiniteSearch(graph)
    try:
        graph.on_gradients(see)
        by_id = _attributing(graph, training, program, lambda: training.run(recorder))
        first = search.first({id(each.live) for each in parameters})
    finally:
        graph.release()
    gradients = {
        each.name: held(by_id[id(each.live)], is_ours=True)
        for each in parameters
        if id(each.live) in by_id
    }
    non_finite = None
    if first and (node := program.nodes.get(training.drawn.get(first[0].operator))):
        non_finite = NonFiniteGradient(Site((), node), first[0].is_nan, first[1], first[0].author)
    outputs = dict(
        zip(program.output_names or (), program.graph.output_node().args[0], strict=True)
    )
    ends = (program.completed.get(outputs[n]) or program.values[outputs[n]] for n in recorder.ends)
    return BackwardPass(
        float(next(iter(recorder.ends.values())).detach()) if call_of(model).loss else None,
        list(ends),
        parameters,
        gradients,
        {each.name: held(each.live).norm for each in parameters if each.name in gradients},
        non_finite,
        training.barriers,
        training.exits,
        _FRESH_STATISTICS if _has_fresh_statistics(call_of(model).tree) else "",
    )


def _attributing(
    graph: BackwardGraph,
    training: TrainingCall,
    program: TracedProgram,
    run: Callable[[], dict[int, torch.Tensor]],
) -> dict[int, torch.Tensor]:
    """Runs the pass. If a step raises, the failure names that step's operator."""
    running: list[fx.Node] = []
    for step, operator in graph.owners.items():
        step.register_prehook(lambda _, operator=operator: running.append(operator))
    try:
        return run()
    except Exception as error:  # A custom backward function may raise anything.
        node = program.nodes.get(training.drawn.get(running[-1])) if running else None
        raise RunFailure(str(error), node, is_backward=True) from error


def _made_in_the_call(
    graph: BackwardGraph, known: list[Parameter], training: TrainingCall, program: TracedProgram
) -> list[Parameter]:
    """The parameters that the forward pass uses but the model does not keep, as a new layer's."""
    listed = {id(each.live) for each in known}
    found = []
    for step, operator in graph.owners.items():
        node = program.nodes.get(training.drawn.get(operator))
        for source, _ in (
            step.next_functions if node and not operator.meta.get("is_in_loss") else ()
        ):
            leaf = graph.leaves.get(source)
            if node and isinstance(leaf, torch.nn.Parameter) and id(leaf) not in listed:
                listed.add(id(leaf))
                kind = type_of(leaf)
                value = next((v for v in node.inputs if v and v.declared == kind), None)
                name = f"{node.name}.{'weight' if leaf.ndim > 1 else 'bias'}"
                found.append(Parameter(name, value, kind, True, leaf, is_registered=False))
    return found


def _has_fresh_statistics(tree: ModuleTree) -> bool:
    return any(
        not module.training and bool((mean == 0).all())
        for module in tree.modules.values()
        if isinstance(mean := getattr(module, "running_mean", None), torch.Tensor)
    )
