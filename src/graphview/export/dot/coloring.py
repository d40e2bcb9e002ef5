"""The colour and the text that the active colouring gives each box in DOT."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass

from ...scene.reports import RED
from ...scene.text import count_text
from ...scene.wire.decorations import Overlay
from ..state import ViewState
from .palette import RAMP_HIGH, RAMP_LOW, TONES, from_css, mix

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


def paints_of(state: ViewState) -> dict[str, Paint] | None:
    """Returns paints by box id, or None when boxes are coloured by category."""
    name = state.traits["_color"]
    for overlay in state.decorations["overlays"]:
        if overlay["name"] == name and "classes" in overlay:
            return _by_class(overlay)
        if overlay["name"] == name:
            flagged = dict(overlay.get("flags", ()))
            paints = _by_scale(dict(overlay["values"]), overlay.get("unit", ""), flagged)
            alarms = {box: Paint(from_css(RED), text) for box, text in overlay.get("alarms", ())}
            return paints | alarms
    if name != "parameters":
        return None
    boxes = (box for level in state.levels.values() for box in level["boxes"])
    return _by_scale({box["id"]: box["parameters"] for box in boxes if box.get("parameters")})


def _by_class(overlay: Overlay) -> dict[str, Paint]:
    classes = [
        Paint(from_css(entry.get("color", TONES[_CLASS_TONES[index % 10]])), entry["label"])
        for index, entry in enumerate(overlay["classes"])
    ]
    return {box: classes[int(index)] for box, index in overlay["values"]}


def _by_scale(
    amounts: Mapping[str, float], unit: str = "", lower_bounds: Container[str] = ()
) -> dict[str, Paint]:
    if not amounts:
        return {}
    low, high = min(amounts.values()), max(amounts.values())
    least = min((amount for amount in amounts.values() if amount > 0), default=math.inf)
    is_logarithmic = low >= 0 and high / least > 100

    def warp(amount: float) -> float:
        return math.log(amount + least) if is_logarithmic else amount / 2

    def paint(box: str, amount: float) -> Paint:
        span = warp(high) - warp(low)
        share = (warp(amount) - warp(low)) / span if span else 0.5
        text = ("≥ " if box in lower_bounds else "") + _amount_text(amount, unit)
        return Paint(mix(RAMP_HIGH, share, RAMP_LOW), text, solid=True)

    return {box: paint(box, amount) for box, amount in amounts.items()}


def _amount_text(amount: float, unit: str) -> str:
    if abs(amount) >= (1e9 if unit else 1e15) or 0 < abs(amount) < 1e-3:
        return f"{amount:.2e} {unit}".strip()
    if unit:
        return f"{float(f'{amount:.3g}'):,.12g} {unit}"
    return ("-" if amount < 0 else "") + count_text(abs(amount))
