"""Colours boxes by what their parameters do in training."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ..runtime.training.diagnoses import Diagnosis
from ..runtime.training.gradients import Gradients
from ..runtime.training.history import NONE
from .overlays import OverlayRule
from .parameter_places import ParameterPlaces
from .places import Place
from .scene import Scene

GRADIENT, TRAINABLE = "gradient", "trainable"
CHANGE, UPDATE, ACTIVATION = "change", "update", "activation"
NOT_FINITE = "not finite"
_MOST_TRIED = 4
"""A parameter that no operator reads has no box, unless its whole layer is idle."""


def _is_frozen(held: ParameterPlaces, place: Place) -> str:
    own = [held.parameters[at] for at in held.held_by(place)]
    return "frozen" if own and not any(each.is_trainable for each in own) else ""


def trainable_rule(held: ParameterPlaces) -> OverlayRule:
    def share(place: Place) -> float | None:
        own = [held.parameters[at] for at in held.held_by(place)]
        trained = sum(math.prod(each.shape) for each in own if each.is_trainable)
        return 100 * trained / sum(math.prod(each.shape) for each in own) if trained else None

    return OverlayRule(
        TRAINABLE,
        "Parameters that train",
        share,
        "%",
        ranking="What trains",
        floor=0.5,
        flag_of=lambda place: _is_frozen(held, place),
    )


def norm_of(norms: Sequence[float], indices: Sequence[int]) -> float | None:
    """The norm of several tensors together. store/watch.ts does the same for a watched step."""
    known = [float(norms[at]) for at in indices if norms[at] != NONE]
    return math.hypot(*known) if known else None


def gradient_rule(
    held: ParameterPlaces,
    norms: Sequence[float],
    alarms: Mapping[Place, str],
    flags: Mapping[Place, str],
) -> OverlayRule:
    """`norms` has one for each parameter. `alarms` and `flags` add tags to some boxes."""

    def alarm_of(place: Place) -> str:
        own = held.held_by(place)
        if place in alarms:
            return alarms[place]
        if (norm := norm_of(norms, own)) is not None:
            return "" if math.isfinite(norm) else NOT_FINITE
        return "no gradient" if any(held.parameters[at].is_trainable for at in own) else ""

    return OverlayRule(
        GRADIENT,
        "Gradient norm",
        lambda place: _finite(norm_of(norms, held.held_by(place))),
        ranking="Gradient norm by layer",
        flag_of=lambda place: flags.get(place) or _is_frozen(held, place),
        alarm_of=alarm_of,
        is_by_layer=True,
    )


def movement_rule(
    name: str, title: str, held: ParameterPlaces, moved: Sequence[float], *sizes: Sequence[float]
) -> OverlayRule:
    """How far weights moved, as a share of the first of their `sizes` that is not zero."""

    def percent(place: Place) -> float | None:
        own = [
            at for at in held.held_by(place) if held.parameters[at].is_trainable or moved[at] > 0
        ]
        size = next(filter(None, (norm_of(each, own) for each in sizes)), None)
        distance = norm_of(moved, own)
        return None if distance is None else _finite(100 * distance / size if size else 0)

    return OverlayRule(
        name,
        title,
        percent,
        "%",
        ranking=f"{title} by layer",
        flag_of=lambda place: "" if percent(place) else _is_frozen(held, place),
        is_by_layer=True,
    )


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def place_of(scene: Scene, held: ParameterPlaces, found: Diagnosis) -> Place | None:
    if found.site:
        return scene.place_at(*found.site)
    return next(filter(None, map(held.place_of, found.parameters[:_MOST_TRIED])), None)


def alarms_of(scene: Scene, found: Sequence[Diagnosis]) -> dict[Place, str]:
    """A layer's closed box stands for the operator at fault in it."""
    alarms = {}
    for each in reversed(found):
        if each.tag and each.site and (at := scene.place_at(*each.site)):
            alarms[at] = each.tag
            if at.parent and at.parent.part.block and at.parent.part.block.meaning:
                alarms[at.parent] = each.tag
    return alarms


def rule_of_run(scene: Scene, held: ParameterPlaces, gradients: Gradients) -> OverlayRule:
    backward = gradients.backward
    cut = {each.parameter for each in gradients.starved}
    found = (None if p in cut else backward.gradients.get(p.name) for p in backward.parameters)
    norms = [gradient.norm if gradient else NONE for gradient in found]
    ends = (leaf for leaf in scene.main.outline.root.leaves if leaf.value in backward.ends)
    flags = {
        scene.main.place(leaf): f"{backward.loss:.3g}" for leaf in ends if backward.loss is not None
    }
    return gradient_rule(held, norms, alarms_of(scene, gradients.diagnoses), flags)
