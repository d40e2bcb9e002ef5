"""The gradients of one run, and what they show."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from ...ir import Model, Value
from ..contract import Key, key
from ..observations import Observed, input_shapes
from . import diagnoses
from .contract import BackwardPass, Parameter
from .dead_units import find_dead_units
from .depth import LayerGradient, trend_with_depth
from .diagnoses import Diagnosis
from .flow import Flow
from .loss_inputs import wrong_scores
from .starving import find_starved

_URGENCY = ("non-finite", "warning", "fine")


class Gradients:
    def __init__(
        self,
        model: Model,
        backward: BackwardPass,
        values: Mapping[Key, Observed],
        of_values: Mapping[Key, Observed],
    ) -> None:
        self.backward = backward
        self.of_values = of_values
        self._model, self._values, self._flow = model, values, Flow(model)
        self.starved = find_starved(model, self._flow, backward)
        self.diagnoses = sorted(self._diagnose(), key=lambda found: _URGENCY.index(found.kind))
        """The most pressing comes first."""

    @property
    def verdict(self) -> Diagnosis:
        first = self.diagnoses[0] if self.diagnoses else None
        if first and first.kind != "fine":
            return first
        if first:
            return Diagnosis("fine", f"The parameters' gradients are finite. {first.sentence}")
        return Diagnosis("fine", "Gradients are finite, and reach every parameter that trains.")

    @property
    def is_spoilt(self) -> bool:
        """Whether a parameter's gradient is not finite."""
        return not all(map(self._is_finite, self.backward.parameters))

    @property
    def remarks(self) -> list[str]:
        """What else was found."""
        return [each.sentence for each in self.diagnoses[1:]]

    def parameter(self, name: str) -> Parameter | None:
        """By the framework's name for it, or else by its value's."""
        known = self.backward.parameters
        by_value = (each for each in known if each.value and each.value.name == name)
        return next((each for each in known if each.name == name), None) or next(by_value, None)

    def _diagnose(self) -> Iterator[Diagnosis]:
        backward = self.backward
        spoilt = [p for p in backward.parameters if not self._is_finite(p)]
        if backward.non_finite:
            yield diagnoses.of_non_finite(backward.non_finite)
        if spoilt and not (backward.non_finite and backward.non_finite.reaches_parameters):
            sentence = f"The gradient of {spoilt[-1].name} is not finite."
            yield Diagnosis("non-finite", sentence, None, spoilt[::-1])
        if unseen := [each for each in backward.parameters if not each.is_registered]:
            yield diagnoses.of_unregistered(unseen)
        yield from diagnoses.of_starved(self.starved, backward.parameters)
        yield from self._broadcasts()
        yield from filter(None, (wrong_scores(site, self._values) for site in self._flow.sites))
        if spoilt:
            return
        dead = next(find_dead_units(self._model, self._flow, self._values), None)
        trend = trend_with_depth(self._flow, list(self._layers()))
        if backward.caveat and (dead or trend):
            yield Diagnosis("fine", backward.caveat)
        elif dead or trend:
            yield from [diagnoses.of_dead_units(dead)] if dead else ()
            yield from [diagnoses.of_trend(trend)] if trend else ()

    def _is_finite(self, parameter: Parameter) -> bool:
        gradient = self.backward.gradients.get(parameter.name)
        return gradient is None or gradient.is_finite

    def _layers(self) -> Iterator[LayerGradient]:
        for parameter in self.backward.parameters:
            if gradient := self.backward.gradients.get(parameter.name):
                weight = self.backward.weight_norms[parameter.name]
                yield LayerGradient(
                    parameter, gradient.norm, weight, self._arriving(parameter.value)
                )

    def _arriving(self, weight: Value | None) -> float | None:
        for path, node in self._flow.readers(weight):
            if node.outputs and (seen := self.of_values.get(key(path, node.outputs[0]))):
                return seen.held.norm
        return None

    def _broadcasts(self) -> Iterator[Diagnosis]:
        """A column against a vector of its length is nearly always a forgotten `squeeze`."""
        plain, flow = self._model.without_loss, self._flow
        returned = {value.name for value in plain.main.outputs} if plain else set()
        outputs = [value for value in self._model.main.outputs if value.name in returned]
        of_model = flow.upstream(flow.makers(outputs))
        in_loss = flow.upstream(flow.makers(self.backward.ends), lambda s: s not in of_model)
        for site in (site for site in flow.sites if site in in_loss and site.node.outputs):
            given = [shape for shape in input_shapes(self._values, *site) if shape]
            result = self._values.get(key(site.path, site.node.outputs[0]))
            sizes = {math.prod(shape) for shape in given}
            if result and len(given) == 2 and len(given[0]) != len(given[1]) and len(sizes) == 1:
                is_outer = result.shape == (max(sizes),) * 2 and max(sizes) > 1
                if is_outer and site.node.spec.category != "linear":
                    yield diagnoses.of_broadcast(site, [*given, result.shape])
                    return
