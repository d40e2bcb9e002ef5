"""Finds a loss that is given another kind of score than it takes."""

from __future__ import annotations

from collections.abc import Mapping

from ...ir import COPIES, Node, Value, settings_of
from ...ir.settings import BinaryLoss, ClassLoss
from ..contract import Key, key
from ..observations import Observed
from .contract import Site
from .diagnoses import Diagnosis

_KEEP_THE_NUMBERS = (*COPIES, "reshape", "transpose", "slice", "cast")
_ROUNDING = 1e-3
"""A log-probability may exceed 0 by this in half precision."""


def wrong_scores(site: Site, values: Mapping[Key, Observed]) -> Diagnosis | None:
    """What is wrong with the scores that an operator gets, if it is such a loss."""
    loss = settings_of(site.node)
    if not isinstance(loss, ClassLoss | BinaryLoss):
        return None
    scores = site.node.input_at(loss.scores)
    if isinstance(loss, ClassLoss) and loss.takes_logarithms:
        seen = values.get(key(site.path, scores)) if scores else None
        if not seen or (seen.statistics.maximum or 0) <= _ROUNDING:
            return None
        sentence = "The loss takes log-probabilities, and got positive numbers."
        advice = "End the model with log_softmax, or give its raw scores to a cross-entropy loss."
        return Diagnosis("warning", sentence, site, advice=advice, tag="no logarithms")
    squashing = "softmax" if isinstance(loss, ClassLoss) else "sigmoid"
    if (maker := _maker(scores)) is None or maker.spec.meaning != squashing:
        return None
    sentence = f"The {squashing} is applied twice: here, and again inside the loss."
    advice = "The model then learns slowly, and its loss stays high. Give the loss the raw scores."
    return Diagnosis("warning", sentence, Site(site.path, maker), advice=advice, tag="twice")


def _maker(value: Value | None) -> Node | None:
    node = value.producer if value else None
    while node and node.spec.meaning in _KEEP_THE_NUMBERS and (source := node.input_at(0)):
        node = source.producer
    return node
