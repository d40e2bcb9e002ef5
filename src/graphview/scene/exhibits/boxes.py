"""Chooses what each box shows of a run, and how much room that takes. It paints nothing."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...ir import Value
from ...runtime.attention import head_count
from ...runtime.dequantizing import real_values
from ...runtime.predictions import Prediction
from ..captions import outputs_of
from ..places import Place
from ..scene import Scene
from ..slabs import channel_axis
from ..wire.levels import Bar, Exhibit
from .attentions import has_own_attention, sites_in

if TYPE_CHECKING:
    from ...runtime.run import Run

MAPS_IN_A_STRIP, MAP_SIDE, GAP = 6, 38, 3
_IMAGE_SIDE = 88
_HEADS_WIDTH, _LARGEST_HEAD = 264, 41
_FIRST_TOKENS, _LAST_TOKENS = 12, 20
"""A longer text leaves out its middle."""
_BARS = 5


def exhibited_run(scene: Scene) -> Run | None:
    """A run that went wrong or backward has something else to show."""
    run = scene.findings.run
    is_spoilt = run and run.fault and (run.error or run.fault.reaches_outputs)
    return None if run is None or is_spoilt or run.gradients or scene.findings.drift else run


def exhibit_of(scene: Scene, place: Place) -> Exhibit | None:
    if (run := exhibited_run(scene)) is None:
        return None
    if has_own_attention(place):
        return _heads(place)
    value = getattr(place.part, "value", None)
    if run.is_made_up or value is None or place.call is not scene.main:
        return None
    if place.kind == "input":
        return _tokens(run, value) or _image(scene, place)
    found = run.prediction
    is_output = place.kind == "output" and found and found.value.id == value.id
    if not (found and is_output):
        return None
    has_classifier = any(block.role == "classifier" for block in scene.main.outline.blocks.items)
    return _prediction(run, found) if found.is_evident or has_classifier else None


def shows_maps(scene: Scene, place: Place) -> bool:
    """Whether a stage's feature maps stand beside it."""
    run = exhibited_run(scene)
    if run is None or run.is_made_up or place.kind == "input":
        return False
    seen = scene.findings.observed(place.call.path, outputs_of(place)[-1])
    return seen is not None and seen.held.nbytes > 0


def planes_of(scene: Scene, place: Place) -> NDArray[Any] | None:
    """The first example of a box's result as [channel, row, column], if that is an image."""
    if (run := scene.findings.run) is None or place.kind == "idle":
        return None
    for each in outputs_of(place)[::-1]:
        axis = channel_axis(each, place.call.types(False))
        seen = scene.findings.observed(place.call.path, each) if axis else None
        if seen and axis and seen.held.nbytes:
            array = real_values(seen, run.observed)
            is_real = array is not None and array.dtype.kind != "c"
            return np.moveaxis(array[0], axis - 1, 0) if array is not None and is_real else None
    return None


def readable(token: str) -> str:
    """A token without the spaces around it, and with something to see if it has nothing else."""
    return token.replace("\n", "\\n").replace("\t", "\\t").strip() or "·"


def _heads(place: Place) -> Exhibit | None:
    site = next(sites_in([place]), None)
    if site is None or not (count := head_count(site, place.call.types(False))):
        return None
    rows = max(1, round(math.sqrt(count / 3)))
    columns = math.ceil(count / rows)
    side = min(_LARGEST_HEAD, _HEADS_WIDTH // columns - GAP)
    return {"kind": "heads", "count": count, "columns": columns, "side": side}


def _tokens(run: Run, value: Value) -> Exhibit | None:
    text = next((text for text in run.texts if text.value.id == value.id), None)
    if text is None or (tokens := run.tokens_of(text)) is None:
        return None
    listed = [(at, readable(token)) for at, token in enumerate(tokens)]
    if (left_out := len(listed) - _FIRST_TOKENS - _LAST_TOKENS) > 1:
        listed[_FIRST_TOKENS:-_LAST_TOKENS] = [(-1, f"… {left_out:,} more …")]
    return {"kind": "tokens", "tokens": listed}


def _image(scene: Scene, place: Place) -> Exhibit | None:
    planes = planes_of(scene, place)
    if planes is None or len(planes) not in (1, 3):
        return None
    height, width = (
        max(1, round(_IMAGE_SIDE * n / max(planes.shape[1:]))) for n in planes.shape[1:]
    )
    return {"kind": "image", "width": width, "height": height}


def _prediction(run: Run, found: Prediction) -> Exhibit:
    before = run.prediction_in(run.what_if.before) if run.what_if else None
    chosen = found.likeliest(_BARS)
    if before and (former := before.likeliest(1)[0]) not in chosen:
        chosen.append(former)
    is_class = found.kind == "class"
    bars: list[Bar] = []
    for at in chosen:
        label = found.label(at)
        label = f"class {at}" if is_class and found.label is str else label
        share = float(found.probabilities[at])
        bars.append({"label": label if is_class else readable(label), "share": share})
        if before:
            bars[-1]["before"] = float(before.probabilities[at])
        if found.kind == "next" and run.wording.prompt:
            bars[-1]["token"] = at
    heading = "Prediction" if is_class else "In the blank"
    if found.kind == "next":
        text = run.texts[-1]
        words = [token for token in run.tokens_of(text) or () if token.strip()]
        is_first = text.is_decoders and len(text.ids) == 1
        heading = f"After “{readable(words[-1])}”" if words else "Next token"
        heading = "First token" if is_first else heading
    return {"kind": "prediction", "heading": heading, "bars": bars}
