"""What one execution of a model has shown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

from numpy.typing import NDArray

from ..ir import Model, ModelError, Node, Value
from .attention import AttentionSite, probabilities
from .blame import first_non_finite
from .contract import Key, key
from .drift import Drift, measure_drift
from .observations import Fault, Observed
from .paths import results_at
from .predictions import Prediction, predict
from .training.gradients import Gradients
from .wording import Text, Wording, texts_in

ALL_FINITE = "All are finite."


@dataclass(frozen=True)
class WhatIf:
    """What `replace=` did to a run."""

    texts: list[str]
    originals: Mapping[Key, NDArray[Any]]
    """What the replaced results were computed as."""
    before: Mapping[Key, Observed]
    """The outputs without any replacement."""


class Run:
    """One execution of a model. `run[name]` is the array of a value, or a layer's result."""

    key = staticmethod(key)
    wording = Wording()
    what_if: WhatIf | None = None
    is_made_up = False
    find_attention: Callable[[Any], AttentionSite]
    """The view that shows the run supplies it, since only a view knows blocks."""

    def __init__(
        self,
        model: Model,
        observed: dict[Key, Observed],
        failure: Fault | None,
        notes: list[str],
        gradients: Gradients | None = None,
    ) -> None:
        self.model = model
        self.observed = observed
        self.notes = notes
        self._non_finite = first_non_finite(model.main, observed, is_complete=not failure)
        self.gradients = gradients
        # What the loss never sees matters less than what the backward pass makes of it.
        is_beside = gradients and not (self._non_finite and self._non_finite.reaches_outputs)
        self.fault = failure or (None if is_beside else self._non_finite)

    @property
    def inputs(self) -> dict[str, NDArray[Any]]:
        """What was fed, by name. Another run accepts it."""
        return {value.name: self[value] for value in self.model.main.inputs}

    @property
    def outputs(self) -> dict[str, NDArray[Any]]:
        """By name, the model's outputs that were computed."""
        own = (value for value in self.model.main.outputs if value is not self.model.loss)
        return {value.name: self[value] for value in own if value in self}

    @cached_property
    def texts(self) -> list[Text]:
        return texts_in(self.model, {v: self[v] for v in self.model.main.inputs}, self.wording)

    @property
    def tokens(self) -> list[str] | None:
        """The first sequence as the text of each token, without padding."""
        return self.tokens_of(self.texts[0]) if self.texts else None

    def tokens_of(self, text: Text) -> list[str] | None:
        """Without a tokenizer, `classes=` names the tokens of a model that predicts tokens."""
        found = None if self.wording.has_tokenizer else self.prediction
        is_vocabulary = self.wording.classes and found and found.kind != "class"
        return (
            self.wording.tokens(text.ids) if self.wording.has_tokenizer or is_vocabulary else None
        )

    @cached_property
    def prediction(self) -> Prediction | None:
        return self.prediction_in(self.observed)

    def prediction_in(self, observed: Mapping[Key, Observed]) -> Prediction | None:
        try:
            return predict(self.model, observed, self.texts, self.wording)
        except ModelError:
            return None

    def top(self, k: int = 5) -> list[tuple[str, float]]:
        """The likeliest classes or next tokens of the first example, with their probabilities."""
        if not isinstance(k, Integral) or k < 1:
            raise ValueError(f"k is how many to list, 1 or more. Got {k!r}.")
        found = self.prediction or predict(self.model, self.observed, self.texts, self.wording)
        return [(found.label(at), float(found.probabilities[at])) for at in found.likeliest(k)]

    def attention(self, target: Any) -> NDArray[Any]:
        """The probabilities of the one attention in a target, as [batch, heads, queries, keys]."""
        return self.attention_at(self.find_attention(target))

    def attention_at(self, site: AttentionSite, *, is_first_only: bool = False) -> NDArray[Any]:
        originals = self.what_if.originals if self.what_if else {}
        return probabilities(site, self.observed, originals, is_first_only=is_first_only)

    @property
    def loss(self) -> float | None:
        """What `loss=` gave, if the backward pass ran."""
        return self.gradients.backward.loss if self.gradients else None

    def gradient(self, name: str | Value | tuple[str | Value, int]) -> NDArray[Any]:
        """The gradient of the loss at a parameter, a value or a layer's result."""
        if self.gradients is None:
            why = "The run failed" if self.error else "This run had no loss"
            raise ModelError(f"{why}, so it has no gradients. Call view.run(inputs, loss=...).")
        named = name.name if isinstance(name, Value) else name
        parameter = self.gradients.parameter(named) if isinstance(named, str) else None
        if parameter is None:
            seen = self._observation(name)
            found = self.gradients.of_values.get(key(seen.path, seen.value))
            if found is None:
                raise KeyError(f"No gradient reached {seen.value.name!r}.")
            return _elements(found, seen.value.name)
        if (gradient := self.gradients.backward.gradients.get(parameter.name)) is None:
            raise KeyError(
                f"{named!r} has no gradient: it is {self.without_gradient[parameter.name]}."
            )
        assert gradient.array is not None
        return gradient.array

    @property
    def first_non_finite_gradient(self) -> Node | None:
        """The operator whose backward step first makes a NaN or an infinity."""
        found = self.gradients and self.gradients.backward.non_finite
        return found.site.node if found else None

    @property
    def without_gradient(self) -> dict[str, str]:
        """By name, why a parameter gets no gradient: it is `frozen`, `unused` or `cut` off."""
        starved = self.gradients.starved if self.gradients else ()
        return {each.parameter.name: each.reason for each in starved}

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
        """What is wrong with the values or the gradients. A failure alone leaves it empty."""
        if self.gradients and not self.fault:
            return self.gradients.verdict.sentence
        if self._non_finite:
            return self._non_finite.message
        spoilt = [seen for seen in self.observed.values() if not seen.held.is_finite]
        ends = {*self.model.main.inputs} & {*self.model.main.outputs}
        if passed := [seen.value.name for seen in spoilt if seen.value in ends]:
            return f"The input {passed[0]!r} is not finite, and is itself an output."
        if spoilt:
            return "Some tensors are not finite, but only as masks or to no effect."
        if self.error:
            return ""
        return "The forward pass is finite." if self.model.trainable_parameters else ALL_FINITE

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

    def _value(self, name: str | Value) -> Value:
        if isinstance(name, Value):
            return name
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
        name = target[0] if isinstance(target, tuple) else target
        if name not in self and (value := self._value(name)).is_constant:
            return value.numpy()
        return _elements(self._observation(target), name if isinstance(name, str) else name.name)

    def _observation(self, target: str | Value | tuple[str | Value, int]) -> Observed:
        name, call = target if isinstance(target, tuple) else (target, None)
        calls = self._calls(name)
        if not calls:
            value = self._value(name)
            why = "the run failed" if self.error else "it is no tensor that the runtime shows"
            raise KeyError(f"{value.name!r} was not observed: {why}.")
        label = name if isinstance(name, str) else name.name
        if len(calls) > 1 if call is None else not -len(calls) <= call < len(calls):
            raise KeyError(
                f"{label!r} was computed in {len(calls)} calls. "
                f"Choose one, from run[{label!r}, 0] to run[{label!r}, {len(calls) - 1}]."
            )
        return calls[call or 0]

    def __repr__(self) -> str:
        lines = [f"Run of {self.model.name}: {len(self.observed):,} tensors.", *self.notes]
        if self.error:
            lines.append(self.error)
        if self.fault and self.fault.explanation:
            lines.append(" ".join(self.fault.explanation))
        if self.loss is not None:
            lines.append(f"The loss is {self.loss:.4g}.")
        remarks = self.gradients.remarks if self.gradients else []
        return "\n".join(filter(None, [*lines, self.verdict, *remarks]))


def _elements(seen: Observed, name: str) -> NDArray[Any]:
    if seen.array is None:
        raise KeyError(
            f"{name!r} is past the memory budget, so only its statistics were kept. "
            "Run again with a larger budget=, or with smaller inputs."
        )
    return seen.array
