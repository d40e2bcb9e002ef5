"""Turns the passes that a trainer reports into a history and a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...ir import Model, Value
from . import diagnoses
from .contract import Parameter, Site
from .depth import LayerGradient, trend_with_depth
from .diagnoses import Diagnosis, layers_text
from .flow import Flow
from .history import NONE, Step, Timeline

if TYPE_CHECKING:
    from ..run import Run

SAMPLED_ELEMENTS = 1024
"""Of each weight tensor. The norm of so many is within a few percent of the whole's."""
REPLAY_BUDGET = 256 << 20
_MOSTLY_ZEROS = 0.9
"""An activation with more zeros than this is worth a look for dead units."""
_LONGEST_ACCUMULATION = 256
"""A loop that never updates its weights would otherwise keep every step waiting."""

Sample = Callable[[], NDArray[Any]]
"""Returns the weights' elements at `Watcher.positions`, one tensor after another."""


class Watcher:
    def __init__(
        self, model: Model, parameters: Sequence[Parameter], every: int, changed: Callable[[], None]
    ) -> None:
        self.parameters = parameters
        self.results: list[Value] = []
        """The layers' results that get statistics. The trainer lists them before any pass."""
        self.timeline = Timeline(parameters, self.results, every)
        self.count = 0
        """The passes so far."""
        self.replay: Run | None = None
        """One pass run again operator by operator, to find a fault's place."""
        self.warnings: Callable[[], Iterator[Diagnosis]] = lambda: iter(())
        """What the trainer has noticed about the loop itself."""
        self.latest_gradients = np.full(len(parameters), NONE)
        self.is_finished = False
        sizes = [math.prod(each.shape) for each in parameters]
        generator = np.random.default_rng(0)
        self.positions = [
            np.sort(generator.choice(size, min(size, SAMPLED_ELEMENTS), replace=False))
            for size in sizes
        ]
        counts = np.array([len(each) for each in self.positions])
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._shares = np.array(sizes) / np.maximum(counts, 1)
        self._every, self._changed, self._flow = every, changed, Flow(model)
        self._first = self._latest = np.empty(0)
        self._awaiting: list[Step] = []
        self._has_gradient = np.zeros(len(parameters), bool)
        self._suspicions: set[str] = set()
        self._fault: Diagnosis | None = None
        self._replayed = 0

    @property
    def is_due(self) -> bool:
        """Whether the next pass is one to record."""
        return self.count % self._every == 0

    @property
    def has_fault(self) -> bool:
        return self._fault is not None

    @property
    def moved(self) -> NDArray[Any]:
        """For each parameter, how far it is from where it began, when last sampled."""
        return self._norms(self._latest - self._first)

    def add(
        self,
        loss: float | None,
        gradients: NDArray[Any],
        activations: NDArray[Any] | None,
        sample: Sample,
        *,
        is_skipped: bool = False,
    ) -> bool:
        """Takes a pass, before its update. Returns whether a replay of it may find a fault."""
        is_finite = bool(np.isfinite(gradients).all()) and math.isfinite(loss or 0)
        is_fault = not (is_finite or is_skipped or self._fault)
        is_recorded = self.is_due or is_fault
        self.latest_gradients = gradients
        self._has_gradient |= gradients != NONE
        if is_recorded or self._awaiting:
            self.see_weights(sample())
        self.count += 1
        if not is_recorded:
            return False
        if activations is None:
            activations = np.full((len(self.results), 2), NONE)
        weights, updates = self._norms(self._latest), np.full(len(gradients), NONE, np.float32)
        step = Step(
            self.count - 1, loss, gradients, weights, updates, self.moved, activations, is_skipped
        )
        self._awaiting = [*self._awaiting[-_LONGEST_ACCUMULATION:], step]
        if is_fault:
            self.blame(self._roughly(step))
        self.timeline.add(step)
        return is_fault or (not self._fault and self._is_suspect(step))

    def see_weights(self, sample: NDArray[Any]) -> None:
        """Under gradient accumulation, several passes wait for one update."""
        if not len(self._first):
            self._first = self._latest = sample
            self.timeline.first_weights = np.nan_to_num(self._norms(sample)).tolist()
        if not np.array_equal(sample, self._latest, equal_nan=True):
            updates = self._norms(sample - self._latest)
            self._latest = sample
            for step in self._awaiting:
                step.updates, step.changes = updates, self.moved
            self._awaiting = []

    def finish(self) -> None:
        """The last step that was recorded gets all the change up to the loop's end."""
        self.is_finished = True
        if self.timeline.records:
            self.timeline.latest.changes = self.moved

    def _norms(self, sample: NDArray[Any]) -> NDArray[Any]:
        """Each parameter's whole norm, as far as its sample tells."""
        with np.errstate(all="ignore"):
            squares = np.square(sample, dtype=np.float64)
            sums = np.bincount(self._owners, squares, len(self._shares))
            return np.asarray(np.sqrt(sums * self._shares), np.float32)

    def _is_suspect(self, step: Step) -> bool:
        """Each kind of suspicion costs one replay at most."""
        pairs = zip(self.results, step.activations[:, 1], strict=True)
        zeros = max((share for value, share in pairs if _is_activation(value)), default=0)
        found = {
            "starved": self._starved() or not all(each.is_registered for each in self.parameters),
            "sparse": zeros >= _MOSTLY_ZEROS,
            "silent": zeros == 1 or not step.gradients[step.gradients != NONE].all(),
        }
        fresh = {name for name, is_so in found.items() if is_so} - self._suspicions
        self._suspicions |= fresh
        return bool(fresh) and not step.is_skipped

    def _starved(self) -> list[Parameter]:
        pairs = zip(self.parameters, self._has_gradient, strict=True)
        return [each for each, has_one in pairs if each.is_trainable and not has_one]

    def _roughly(self, step: Step) -> Diagnosis:
        """What is known of a fault without a replay."""
        pairs = zip(self.parameters, step.gradients, strict=True)
        spoilt = [each for each, norm in pairs if not math.isfinite(norm)][::-1]
        if not math.isfinite(step.loss or 0):
            return Diagnosis("non-finite", f"The loss is {step.loss}.", None, spoilt)
        sentence = f"The gradient of {layers_text(spoilt)[0]} is not finite."
        return Diagnosis("non-finite", sentence, None, spoilt)

    def blame(self, fault: Diagnosis) -> None:
        """Names the cause of the first fault, which is the latest pass unless there was one."""
        if self.timeline.first_fault is None:
            self.timeline.first_fault = self.count - 1
        self._fault = _at(self.timeline.first_fault, fault)

    def explain(self, run: Run, step: int) -> None:
        """Takes the replay of a pass, if it shows what the pass itself did."""
        if run.error or not run.gradients:
            return
        found = run.gradients.verdict
        if run.fault and run.fault.node:
            site = Site(run.fault.path, run.fault.node)
            found = Diagnosis("non-finite", run.fault.message, site, tag="first NaN")
        if found.kind == "non-finite" and step == self.timeline.first_fault:
            self.blame(found)
        elif self._fault or found.kind == "non-finite" or not run.gradients.diagnoses:
            return
        self.replay, self._replayed = run, step

    def report(self) -> None:
        """Tells the view that there is news."""
        self._changed()

    def judge(self) -> list[Diagnosis]:
        """What is wrong so far, the most pressing first. That becomes the verdict."""
        found = [self._fault] if self._fault else list(self._findings())
        found.sort(key=lambda each: each.kind == "fine")
        if not found or found[0].kind == "fine":
            found.insert(0, Diagnosis("fine", self._progress()))
        self.timeline.verdict = found[0].sentence
        return found

    def _findings(self) -> Iterator[Diagnosis]:
        records = [step for step in self.timeline.records[-2:] if not step.is_skipped]
        if not records:
            return
        step = records[-1]
        pairs = zip(self.parameters, step.gradients, strict=True)
        lacking = {each.name for each in self._starved()} | {p.name for p, g in pairs if g == 0}
        explained = self.replay.gradients if self.replay else None
        starved = {each.parameter for each in explained.starved} if explained else set()
        for each in explained.diagnoses if explained else ():
            # Another pass of the loop may since have reached those that this one did not.
            about = [p.name for p in each.parameters if p in starved]
            if lacking.issuperset(about):
                yield each if about or each.kind == "fine" else _at(self._replayed, each)
        if not explained and (missing := self._starved()):
            sentence = f"{layers_text(missing)[0]} should train, but got no gradient so far."
            yield Diagnosis("warning", sentence, None, missing)
        yield from self.warnings()
        layers = map(LayerGradient, self.parameters, step.gradients.tolist(), step.weights.tolist())
        if trend := trend_with_depth(self._flow, list(layers)):
            yield diagnoses.of_trend(trend)

    def _progress(self) -> str:
        if not self.count:
            waiting = "No backward pass reached the model." * self.is_finished
            return waiting or "Waiting for the first backward pass."
        if not self.is_finished:
            return "Gradients are finite so far."
        passes = f"{self.count:,} backward pass{'es' * (self.count > 1)}"
        is_still = not self.moved.any()
        return f"Gradients stayed finite in {passes}{', but no weight moved' * is_still}."


def _at(step: int, found: Diagnosis) -> Diagnosis:
    return replace(found, sentence=f"Step {step:,}: {found.sentence}")


def _is_activation(value: Value) -> bool:
    return value.producer is not None and value.producer.spec.category == "activation"
