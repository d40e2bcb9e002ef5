"""Puts each thing that can be wrong with training into one sentence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ...analysis.mistakes import subject_of
from ...ir import Node
from ...readers.common.failures import place_of_node
from ..observations import title
from .contract import NonFiniteGradient, Parameter, Site
from .dead_units import DeadUnits
from .depth import Trend
from .starving import Starved

_MOST_NAMED = 2


@dataclass(frozen=True)
class Diagnosis:
    kind: Literal["fine", "warning", "non-finite"]
    sentence: str
    site: Site | None = None
    parameters: Sequence[Parameter] = ()
    """Those that it is about. Without a site, the first one's box is the place to go."""
    advice: str = ""
    tag: str = ""
    """What the box of the site is marked with."""

    @property
    def place(self) -> str:
        """The file and line of the site, or ""."""
        return place_of_node(self.site.node) if self.site else ""


def number_text(number: float) -> str:
    """`0.21`, `2.3`, `4e-5`."""
    if number == 0 or 0.01 <= abs(number) < 1000:
        return f"{float(f'{number:.2g}'):g}"
    return f"{number:.0e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def layers_text(parameters: Iterable[Parameter]) -> tuple[str, bool]:
    """`fc1`, `fc1 and fc2` or `fc1 and 4 other layers`, and whether that is several."""
    names = [f"layer {n}" if n.isdigit() else n for n in dict.fromkeys(p.layer for p in parameters)]
    if len(names) > _MOST_NAMED:
        return f"{names[0]} and {len(names) - 1} other layers", True
    return " and ".join(names), len(names) > 1


def _where(node: Node) -> str:
    return f" in {place}" if (place := place_of_node(node)) else ""


def of_non_finite(found: NonFiniteGradient) -> Diagnosis:
    node = found.site.node
    what, subject = (
        "NaN" if found.is_nan else "An infinity",
        found.author or title(node).replace(f" {node.op!r}", "", 1),
    )
    place = f" ({line})" if (line := place_of_node(node)) else ""
    sentence = f"{what} first arises in the backward step of {subject}{place}"
    if not found.reaches_parameters:
        return Diagnosis("fine", f"{sentence}, but it reaches no parameter.", found.site)
    advice = "The gradient that arrives there is finite, so the cause is in its inputs."
    if node.spec.meaning in ("sqrt", "rsqrt", "pow", "log", "div", "reciprocal"):
        advice += (
            " Its slope is infinite at 0. A where() after it does not help, because 0 × ∞ is NaN:"
            " clamp its input, or add a small number to it."
        )
    tag = "first NaN" if found.is_nan else "first ∞"
    return Diagnosis("non-finite", f"{sentence}.", found.site, advice=advice, tag=tag)


def of_starved(starved: Sequence[Starved], parameters: Sequence[Parameter]) -> Iterator[Diagnosis]:
    if starved and sum(each.reason == "frozen" for each in starved) == len(parameters):
        yield Diagnosis("warning", "Every parameter is frozen, so nothing can train.")
    cut = [each for each in starved if each.reason == "cut"]
    for cutter in dict.fromkeys(each.cutter for each in reversed(cut)):
        yield _of_cut([each for each in cut if each.cutter == cutter])
    unused = [each for each in starved if each.reason == "unused"]
    missing = {each.parameter for each in starved}
    working = {each.layer for each in parameters if each not in missing}

    def kind_of(each: Starved) -> tuple[bool, str, bool]:
        is_spare = each.parameter.layer in working or _holds_one(each.parameter.layer, working)
        return bool(each.how) or is_spare, each.how, each.parameter.value is None

    for (is_minor, output, is_unread), own in groupby(sorted(unused, key=kind_of), kind_of):
        yield _of_unused([each.parameter for each in own], output, is_unread, is_minor)


def _holds_one(layer: str, others: Iterable[str]) -> bool:
    return any(other.startswith((f"{layer}.", f"{layer}/")) for other in others)


def _of_cut(own: Sequence[Starved]) -> Diagnosis:
    parameters, cutter = [each.parameter for each in own], own[0].cutter
    layers, are_many = layers_text(parameters)
    sentence = f"{layers} should train, but no gradient reaches {'them' if are_many else 'it'}"
    if cutter is None:
        return Diagnosis("warning", f"{sentence}.", None, parameters)
    how, where = own[0].how, _where(cutter.node)
    cause = f"the path is cut by {how if where else how.rstrip(',')}{where}"
    advice = "The forward pass goes through here, but the backward pass cannot come back."
    return Diagnosis(
        "warning", f"{sentence}: {cause}.", cutter, parameters, advice, "cuts the path"
    )


def _of_unused(own: Sequence[Parameter], output: str, is_unread: bool, is_minor: bool) -> Diagnosis:
    """A spare token, or a head whose output the user's loss leaves out, is often meant to be so."""
    subject, are_many = layers_text(own)
    if is_minor and not output:
        others = len(own) - 1
        subject = own[0].name + (f" and {others} more" if others else "")
        are_many = others > 0
    them = "them" if are_many else "it"
    why = f"{'their' if are_many else 'its'} result never reaches the loss"
    if output:
        why = f"the loss does not use the output {output!r}"
    elif is_unread:
        why = f"the forward pass leaves {them} unused"
    if is_minor:
        return Diagnosis("fine", f"No gradient reaches {subject}, because {why}.", None, own)
    sentence = f"{subject} should train, but no gradient reaches {them}: {why}."
    return Diagnosis("warning", sentence, None, own)


def of_unregistered(own: Sequence[Parameter]) -> Diagnosis:
    layers, are_many = layers_text(own)
    sentence = (
        f"An optimiser cannot see {layers}, because the model does not list "
        f"{'their' if are_many else 'its'} weights among its parameters."
    )
    advice = (
        "Make layers in __init__, and keep them in an nn.ModuleList or nn.ModuleDict rather than a"
        " plain list or dict. A lone tensor must be an nn.Parameter."
    )
    return Diagnosis("warning", sentence, None, own, advice)


def of_trend(trend: Trend) -> Diagnosis:
    (early, _), (late, _) = (layers_text([x.parameter]) for x in (trend.early, trend.late))
    first, last = map(number_text, trend.norms)
    whose = "their norm" if trend.norms[0] == trend.early.norm else "the norm that arrives"
    verb, move = ("vanish", "falls") if trend.vanishes else ("explode", "grows")
    sentence = (
        f"Gradients {verb} with depth: {whose} {move} from {last} at {late} to {first} at {early}."
    )
    advice = (
        "Each layer multiplies the gradient by a factor. Shortcuts, normalisation, an activation"
        " that does not saturate and a suitable initialisation keep that factor near 1."
    )
    return Diagnosis("warning", sentence, None, [trend.early.parameter], advice)


def of_dead_units(found: DeadUnits) -> Diagnosis:
    count = f"All {found.units}" if found.dead == found.units else f"{found.dead} of {found.units}"
    sentence = (
        f"{count} units of {subject_of(found.layer)} are dead: "
        "their ReLU gives 0 for the whole batch, so they get no gradient."
    )
    advice = "A learning rate that is too high or a very negative bias does this."
    return Diagnosis("warning", sentence, found.site, advice=advice, tag="dead units")


def of_broadcast(site: Site, shapes: Sequence[Sequence[int]]) -> Diagnosis:
    one, other, result = ("×".join(map(str, shape)) for shape in shapes)
    sentence = (
        f"The loss compares {one} with {other}{_where(site.node)}, which broadcasts to {result}: "
        "every prediction meets every target."
    )
    advice = "Give the prediction and the target the same shape."
    return Diagnosis("warning", sentence, site, advice=advice, tag="broadcasts")
