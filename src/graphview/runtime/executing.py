"""Runs a model on its own runtime, and gathers what was seen in a `Run`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

from ..analysis.mistakes import Explanation, explain
from ..analysis.tracing import CallPath
from ..ir import Argument, Model, Node, Value
from ..readers.abilities import provider
from .contract import Feeds, Key, ModuleRunner, Record, RunFailure, Runner
from .held import Summary
from .inputs import checked_inputs
from .observations import BUDGET, Fault, Observed, Recorder, RunTypes, input_shapes, title
from .replacing import Replacement, Replacer
from .run import Run, WhatIf
from .samples import made_up_inputs
from .training.contract import BackwardPass, Loss, Trainer
from .training.gradients import Gradients
from .wording import Wording

Progress = Callable[[str], None] | None
_IN_PLACE = "It needs a tensor that was later changed in place. Write y = y + x for y += x."
_FORWARD_ONLY = "Gradients were not checked. Pass loss= to run backward too."


def run_model(
    model: Model,
    inputs: Any = None,
    *,
    dims: Mapping[str, int] | None = None,
    budget: int = BUDGET,
    loss: Loss | None = None,
    replacements: Sequence[Replacement] = (),
    wording: Wording | None = None,
    on_progress: Progress = None,
) -> Run:
    """Runs a model on the given inputs, or on made-up ones, and returns what was seen.

    A failure of the runtime is part of the result. Inputs that do not fit raise `ModelError`.
    With `loss`, the run's model is another, which has the loss's operators too.
    """
    model = model.without_loss or model
    runner: Runner = provider(model, "run")
    if not isinstance(budget, Real) or not budget >= 0:
        raise ValueError(f"budget= is a number of bytes, such as 2 * 1024**3, not {budget!r}.")
    notes = []
    if inputs is None:
        feeds, note = made_up_inputs(model, dims)
        notes = [note] if feeds else []
    elif dims:
        raise ValueError("dims= sizes inputs that are made up. Pass either inputs or dims=.")
    if on_progress:
        on_progress("Starting the runtime")
    if loss is not None:
        if replacements:
            raise ValueError("replace= is for the forward pass. Pass either replace= or loss=.")
        if not callable(loss):
            raise TypeError(
                "loss= is a function of the model's outputs, as in "
                f"loss=lambda out: cross_entropy(out, y), not {type(loss).__name__}."
            )
        trainer: Trainer = provider(model, "train", "run backward")
        given = {value.name: array for value, array in feeds.items()} if inputs is None else inputs
        drawn, feeds = trainer.with_loss(model, given, loss)
        run = run_backward(trainer.execute_backward, drawn, feeds, budget, notes, on_progress)
        run.wording = wording or Wording()
        return run
    if inputs is not None:
        check = runner.feeds_of if isinstance(runner, ModuleRunner) else checked_inputs
        feeds = check(model, inputs)
    recorder, failure = Recorder(model.main, budget, on_progress), None
    replacer = Replacer(replacements, recorder)
    others = {value: replacer.record((), value, array) for value, array in feeds.items()}
    fed = {value: feeds[value] if other is None else other for value, other in others.items()}
    try:
        runner.execute(model, fed, replacer.record if replacements else recorder.record)
    except RunFailure as stopped:
        failure = _fault(model, stopped, recorder.observed)
        if notes:
            notes.append("The model may need real inputs, or other dims=.")
    replacer.check(has_failed=failure is not None)
    notes += _past_the_budget(budget, recorder)
    if model.trainable_parameters and not failure:
        notes.append(_FORWARD_ONLY)
    run = Run(model, recorder.observed, failure, notes)
    run.wording, run.is_made_up = wording or Wording(), inputs is None
    if replacements:
        texts = list(dict.fromkeys(each.text for each in replacements))
        run.what_if = WhatIf(texts, replacer.originals, _outputs_alone(runner, model, feeds))
    return run


def _outputs_alone(runner: Runner, model: Model, feeds: Feeds) -> dict[Key, Observed]:
    """Runs the model as it is, for the prediction to compare with."""
    recorder, outputs = Recorder(model.main, 0, None), set(model.main.outputs)

    def record(path: CallPath, value: Value, tensor: Any) -> None:
        if value in outputs:
            recorder.record(path, value, tensor)

    with suppress(RunFailure):
        runner.execute(model, feeds, record)
    return recorder.observed


def run_backward(
    execute: Callable[[Model, Feeds, Record, Record], BackwardPass],
    model: Model,
    feeds: Feeds,
    budget: int,
    notes: list[str],
    on_progress: Progress = None,
) -> Run:
    """Runs a model from `Trainer.with_loss`. Values and gradients each get half the budget."""
    values = _recorder(model, feeds, budget / 2, on_progress)
    of_values = Recorder(model.main, budget / 2, None)
    failure = gradients = None
    try:
        backward = execute(model, feeds, values.record, of_values.record)
    except RunFailure as stopped:
        failure = _fault(model, stopped, values.observed)
    else:
        gradients = Gradients(model, backward, values.observed, of_values.observed)
    notes = notes + _past_the_budget(budget, values, of_values)
    return Run(model, values.observed, failure, notes, gradients)


def _recorder(model: Model, feeds: Feeds, budget: float, on_progress: Progress) -> Recorder:
    recorder = Recorder(model.main, budget, on_progress)
    for value, array in feeds.items():
        recorder.record((), value, array)
    return recorder


def _past_the_budget(budget: int, *recorders: Recorder) -> list[str]:
    observed = (seen for recorder in recorders for seen in recorder.observed.values())
    if not (dropped := sum(isinstance(seen.held, Summary) for seen in observed)):
        return []
    return [
        f"Past the budget of {budget / 2**20:,.4g} MiB, "
        f"{dropped:,} of the tensors kept only their statistics."
    ]


def _fault(model: Model, failure: RunFailure, observed: Mapping[Key, Observed]) -> Fault:
    node = failure.node or (model.failure.node if model.failure else None)
    path, subject = failure.path, "The backward pass" if failure.is_backward else "The run"
    if node is None:
        return Fault("failure", None, path, f"{subject} failed: {failure.message}")
    shapes = input_shapes(observed, path, node)
    pairs = zip(node.inputs, shapes, strict=True)
    listed = ", ".join("?" if shape is None else str(list(shape)) for v, shape in pairs if v)
    where = f"{'inside' if node.bodies else 'at'} {title(node)}"
    message = f"{subject} failed {where}{listed and f', given {listed}'}: {failure.message}"
    found = None
    if failure.is_backward:
        found = Explanation(
            f"The backward step of {title(node)} failed.", _IN_PLACE * ("inplace" in message)
        )
    elif not node.bodies:
        found = _explanation(model, failure, node, observed)
    return Fault("failure", node, path, message, bool(node.bodies), shapes, explanation=found)


def _explanation(
    model: Model, failure: RunFailure, node: Node, observed: Mapping[Key, Observed]
) -> Explanation | None:
    inferred = model.types.fast()
    for step in failure.path:
        inferred = inferred.enter(*step)
    types = RunTypes(inferred, observed, failure.path)

    def argument(value: Value | None) -> Argument:
        array = types.computed(value) if value else None
        if array is None or array.dtype.kind not in "iu" or not array.size:
            return Argument()
        return Argument(extremes=(int(array.min()), int(array.max())))

    return explain(node, types, failure.message, [argument(value) for value in node.inputs])
