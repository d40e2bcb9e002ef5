"""Runs a model on its own runtime, and holds what was seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

from numpy.typing import NDArray

from ..analysis.mistakes import Explanation, explain
from ..ir import Argument, Model, Node, Value
from ..readers.abilities import provider
from .blame import first_non_finite
from .contract import Key, ModuleRunner, RunFailure, Runner, key
from .drift import Drift, measure_drift
from .inputs import checked_inputs
from .observations import BUDGET, Fault, Observed, Recorder, RunTypes, input_shapes, title
from .origins import is_spoilt
from .paths import results_at
from .samples import made_up_inputs

__all__ = ["BUDGET", "Drift", "Fault", "Key", "Observed", "Run", "key", "run_model"]


class Run:
    """One execution of a model. `run[name]` is the array of a value, or a layer's result."""

    key = staticmethod(key)

    def __init__(
        self,
        model: Model,
        observed: dict[Key, Observed],
        failure: Fault | None,
        notes: list[str],
    ) -> None:
        self.model = model
        self.observed = observed
        self.notes = notes
        self._non_finite = first_non_finite(model.main, observed, is_complete=not failure)
        self.fault = failure or self._non_finite

    @property
    def inputs(self) -> dict[str, NDArray[Any]]:
        """What was fed, by name. Another run accepts it."""
        return {value.name: self[value] for value in self.model.main.inputs}

    @property
    def outputs(self) -> dict[str, NDArray[Any]]:
        """By name, the model's outputs that were computed."""
        return {value.name: self[value] for value in self.model.main.outputs if value in self}

    @property
    def first_non_finite(self) -> Node | None:
        """Where a NaN or an unintended infinity first arises."""
        return self._non_finite.node if self._non_finite else None

    @property
    def error(self) -> str | None:
        """Why the runtime stopped, if it did."""
        return self.fault.message if self.fault and self.fault.kind == "failure" else None

    @property
    def failed_node(self) -> Node | None:
        """Where the runtime stopped, if that is known."""
        return self.fault.node if self.fault and self.fault.kind == "failure" else None

    @property
    def verdict(self) -> str:
        """A sentence on the NaNs and infinities. It is empty after a failure without any."""
        if self._non_finite:
            return self._non_finite.message
        spoilt = [seen for seen in self.observed.values() if is_spoilt(seen.statistics)]
        ends = {*self.model.main.inputs} & {*self.model.main.outputs}
        if passed := [seen.value.name for seen in spoilt if seen.value in ends]:
            return f"The input {passed[0]!r} is not finite, and is itself an output."
        if spoilt:
            return "Some tensors are not finite, but only as masks or to no effect."
        return "" if self.error else "All are finite."

    def drift(self, other: Run) -> Drift:
        """How far this run's tensors are from their counterparts in another."""
        if not isinstance(other, Run):
            raise TypeError(f"Pass another Run, not {type(other).__name__}.")
        return measure_drift(self.model, self.observed, other.model, other.observed)

    @cached_property
    def _by_name(self) -> Mapping[str, list[Observed]]:
        found = defaultdict(list)
        for seen in self.observed.values():
            found[seen.value.name].append(seen)
        return dict(found)

    def _calls(self, name: str | Value) -> list[Observed]:
        if isinstance(name, Value):
            return [seen for seen in self._by_name.get(name.name, ()) if seen.value.id == name.id]
        calls = self._by_name.get(name, [])
        if not calls and not any(name in graph.values for graph in self.model.graphs):
            return [seen for value in results_at(self.model, name) for seen in self._calls(value)]
        return [seen for seen in calls if not seen.path] or calls

    def _value(self, name: str) -> Value:
        try:
            return self.model.value(name)
        except KeyError:
            if results := results_at(self.model, name):
                return results[0]
            raise KeyError(f"{self.model.name} has no value or layer named {name!r}") from None

    def __contains__(self, name: str | Value) -> bool:
        return bool(self._calls(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __getitem__(self, target: str | Value | tuple[str | Value, int]) -> NDArray[Any]:
        """`run[name, n]` is a value of a function at its nth call."""
        name, call = target if isinstance(target, tuple) else (target, None)
        calls = self._calls(name)
        if not calls:
            value = name if isinstance(name, Value) else self._value(name)
            if value.is_constant:
                return value.numpy()
            why = "the run failed" if self.error else "it is no tensor that the runtime shows"
            raise KeyError(f"{value.name!r} was not observed: {why}.")
        label = name if isinstance(name, str) else name.name
        if len(calls) > 1 if call is None else not -len(calls) <= call < len(calls):
            raise KeyError(
                f"{label!r} was computed in {len(calls)} calls. "
                f"Choose one, from run[{label!r}, 0] to run[{label!r}, {len(calls) - 1}]."
            )
        array = calls[call or 0].array
        if array is None:
            raise KeyError(
                f"{label!r} is past the memory budget, so only its statistics were kept. "
                "Run again with a larger budget=, or with smaller inputs."
            )
        return array

    def __repr__(self) -> str:
        lines = [f"Run of {self.model.name}: {len(self.observed):,} tensors.", *self.notes]
        if self.error:
            lines.append(self.error)
        if self.fault and self.fault.explanation:
            lines.append(" ".join(self.fault.explanation))
        return "\n".join(filter(None, [*lines, self.verdict]))


def run_model(
    model: Model,
    inputs: Any = None,
    *,
    dims: Mapping[str, int] | None = None,
    budget: int = BUDGET,
    on_progress: Callable[[str], None] | None = None,
) -> Run:
    """Runs a model on the given inputs, or on made-up ones, and returns what was seen.

    A failure of the runtime is part of the result. Inputs that do not fit raise `ModelError`.
    """
    runner: Runner = provider(model, "run")
    if not isinstance(budget, Real) or not budget >= 0:
        raise ValueError(f"budget= is a number of bytes, such as 2 * 1024**3, not {budget!r}.")
    if inputs is None:
        feeds, note = made_up_inputs(model, dims)
        notes = [note] if feeds else []
    elif dims:
        raise ValueError("dims= sizes inputs that are made up. Pass either inputs or dims=.")
    else:
        check = runner.feeds_of if isinstance(runner, ModuleRunner) else checked_inputs
        feeds, notes = check(model, inputs), []
    if on_progress:
        on_progress("Starting the runtime")
    recorder = Recorder(model.main, budget, on_progress)
    for value, array in feeds.items():
        recorder.record((), value, array)
    observed, failure = recorder.observed, None
    try:
        runner.execute(model, feeds, recorder.record)
    except RunFailure as stopped:
        failure = _fault(model, stopped, observed)
        if notes:
            notes.append("The model may need real inputs, or other dims=.")
    if dropped := sum(seen.array is None for seen in observed.values()):
        notes.append(
            f"Past the budget of {budget / 2**20:,.4g} MiB, "
            f"{dropped:,} of the tensors kept only their statistics."
        )
    return Run(model, observed, failure, notes)


def _fault(model: Model, failure: RunFailure, observed: Mapping[Key, Observed]) -> Fault:
    node, path = failure.node, failure.path
    if node is None:
        return Fault("failure", None, path, f"The run failed: {failure.message}")
    shapes = input_shapes(observed, path, node)
    pairs = zip(node.inputs, shapes, strict=True)
    listed = ", ".join("?" if shape is None else str(list(shape)) for v, shape in pairs if v)
    where = f"{'inside' if node.bodies else 'at'} {title(node)}"
    message = f"The run failed {where}{listed and f', given {listed}'}: {failure.message}"
    found = None if node.bodies else _explanation(model, failure, node, observed)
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
