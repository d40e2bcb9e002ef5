"""The active colouring: each box's paint, and the legend that explains it."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace

from ..scene.wire import Overlay
from .palette import RAMP_HIGH, RAMP_LOW, TONES, from_css, mix
from .state import ViewState
from .text import count_text

_CLASS_TONES = (
    *("linear", "activation", "norm", "math", "attention"),
    *("pool", "embedding", "quantize", "conv", "reduce"),
)


@dataclass(frozen=True)
class Paint:
    color: str
    text: str = ""
    """The value in words, so that colour is not the only cue."""
    solid: bool = False


@dataclass(frozen=True)
class Coloring:
    title: str
    paints: Mapping[str, Paint]
    classes: list[Paint] = field(default_factory=list)
    bounds: tuple[str, str] | None = None
    """The ends of a scale."""


def ramp_at(share: float) -> str:
    return mix(RAMP_HIGH, share, RAMP_LOW)


def coloring_of(state: ViewState) -> Coloring | None:
    """None when boxes are coloured by category."""
    name = state.traits["_color"]
    for overlay in state.decorations["overlays"]:
        if overlay["name"] == name and "classes" in overlay:
            return _by_class(overlay)
        if overlay["name"] == name:
            scale = _by_scale(overlay["title"], dict(overlay["values"]), overlay.get("unit", ""))
            return _with_lower_bounds(scale, dict(overlay.get("flags", ())))
    if name != "parameters":
        return None
    boxes = (box for level in state.levels.values() for box in level["boxes"])
    counts = {box["id"]: box["parameters"] for box in boxes if box.get("parameters")}
    return _by_scale("Parameters", counts, "")


def _with_lower_bounds(scale: Coloring, flagged: Container[str]) -> Coloring:
    """A sum that leaves operators uncounted must not pass for the whole."""
    paints = {
        box: replace(paint, text=f"≥ {paint.text}") if box in flagged else paint
        for box, paint in scale.paints.items()
    }
    return replace(scale, paints=paints)


def _by_class(overlay: Overlay) -> Coloring:
    classes = [
        Paint(from_css(entry.get("color", TONES[_CLASS_TONES[index % 10]])), entry["label"])
        for index, entry in enumerate(overlay["classes"])
    ]
    paints = {box: classes[int(index)] for box, index in overlay["values"]}
    return Coloring(overlay["title"], paints, classes)


def _by_scale(title: str, amounts: Mapping[str, float], unit: str) -> Coloring:
    if not amounts:
        return Coloring(f"{title} (none)", {})
    low, high = min(amounts.values()), max(amounts.values())
    least = min((amount for amount in amounts.values() if amount > 0), default=math.inf)
    is_logarithmic = low >= 0 and high / least > 100

    def warp(amount: float) -> float:
        return math.log(amount + least) if is_logarithmic else amount / 2

    def paint(amount: float) -> Paint:
        span = warp(high) - warp(low)
        share = (warp(amount) - warp(low)) / span if span else 0.5
        return Paint(ramp_at(share), _amount_text(amount, unit), solid=True)

    paints = {box: paint(amount) for box, amount in amounts.items()}
    if low == high:
        return Coloring(title, paints, [paint(low)])
    title += " (log scale)" if is_logarithmic else ""
    return Coloring(title, paints, bounds=(paint(low).text, paint(high).text))


def _amount_text(amount: float, unit: str) -> str:
    if abs(amount) >= (1e9 if unit else 1e15) or 0 < abs(amount) < 1e-3:
        return f"{amount:.2e} {unit}".strip()
    return f"{float(f'{amount:.3g}'):,.12g} {unit}" if unit else count_text(amount)
