"""Reads a run's outputs as the probabilities of classes, or of the next token."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..ir import CallTypes, Model, ModelError, Node, Value, settings_of
from ..ir.calls import results
from .contract import Key, key
from .dequantizing import real_values
from .observations import Observed
from .wording import Text, Wording

_SCORES = re.compile("logit|prob|score|pred|class", re.IGNORECASE)
_FEATURES = re.compile("hidden|embed|pool|feature|past|present|loss", re.IGNORECASE)
_PASSED_OVER = ("layout", "quantize", "pool", "reduce")
_LONGEST_WAY = 16
_SUM_TOLERANCE = 1e-2
"""Half precision adds up probabilities this badly."""


@dataclass(frozen=True, eq=False)
class Prediction:
    value: Value
    kind: Literal["class", "next", "mask"]
    probabilities: NDArray[Any]
    label: Callable[[int], str]
    is_evident: bool
    """Whether labels, a name or a softmax show that these are classes, and not features."""

    def likeliest(self, count: int) -> list[int]:
        scores, count = self.probabilities, min(count, len(self.probabilities))
        some = np.sort(np.argpartition(-scores, count - 1)[:count])
        return [int(at) for at in some[np.argsort(-scores[some], kind="stable")]]


def predict(
    model: Model, observed: Mapping[Key, Observed], texts: Sequence[Text], wording: Wording
) -> Prediction:
    """Of the first example. Raises `ModelError` with the reason if no output is a prediction."""
    outputs = [v for v in model.main.outputs if key((), v) in observed and v is not model.loss]
    outputs.sort(key=lambda value: not _SCORES.search(value.name))
    reasons = []
    for value in outputs:
        try:
            return _read(observed[key((), value)], observed, texts, wording)
        except ModelError as reason:
            reasons.append(str(reason))  # The error itself would hold the run in a cycle.
    raise ModelError(reasons[0] if reasons else "The run gave no output, so it predicts nothing.")


def _read(
    seen: Observed, observed: Mapping[Key, Observed], texts: Sequence[Text], wording: Wording
) -> Prediction:
    value, name = seen.value, repr(seen.value.name)
    array, last = real_values(seen, observed), _last_step(seen.value)
    if array is None or array.dtype.kind in "OSUcb" or not array.size or not array.ndim:
        raise ModelError(f"The output {name} holds no scores. Read it from run.outputs.")
    is_features = _FEATURES.search(value.name) or (last and last.spec.category == "norm")
    if is_features and not _SCORES.search(value.name):
        raise ModelError(f"The output {name} holds features. Use a model with a head.")
    first = array[0] if array.ndim > 1 else array
    text = texts[-1] if texts else None
    if text and array.ndim == 3 and _is_over_tokens(first.shape, text, last, wording):
        kind, at = _position(text, wording)
        scores = _probabilities(first[min(at, len(first) - 1)], last, is_each_alone=False)
        return Prediction(value, kind, scores, wording.token, is_evident=True)
    if first.squeeze().ndim > 1 or array.dtype.kind in "iu":
        raise ModelError(
            f"The output {name} is {array.dtype}{list(array.shape)}, which is not one score for "
            "each class or token. Read it from run.outputs."
        )
    if text and first.shape == (text.size,) and value.name.startswith("start"):
        # An answer begins at one of the text's own tokens.
        scores = _probabilities(first[text.span], last, is_each_alone=False)
        words = [f"starts at {token.strip()}" for token in wording.tokens(text.ids)]
        return Prediction(value, "class", scores, words.__getitem__, is_evident=True)
    return _of_classes(value, first.reshape(-1), last, wording)


def _of_classes(
    value: Value, scores: NDArray[Any], last: Node | None, wording: Wording
) -> Prediction:
    count, problem = len(scores), wording.config.get("problem_type")
    is_binary = count == 1 and wording.class_names(2) is not None
    names = wording.class_names(2 if is_binary else count)
    if names is None and wording.classes is not None:
        raise ModelError(
            f"classes= has {len(wording.classes):,} names, and the output {value.name!r} has "
            f"{count:,} scores. Give one name for each."
        )
    if problem == "regression" or (count == 1 and not is_binary and _ending(last) != "sigmoid"):
        raise ModelError(f"The output {value.name!r} is a quantity. Read it from run.outputs.")
    is_each_alone = count == 1 or problem == "multi_label_classification"
    found = _probabilities(scores, last, is_each_alone=is_each_alone)
    if count == 1:
        found = np.array([1 - found[0], found[0]])
        names = names if is_binary else ["0", "1"]
    is_evident = bool(names or _SCORES.search(value.name)) or "softmax" in (_ending(last) or "")
    label = names.__getitem__ if names else str
    return Prediction(value, "class", found, label, is_evident)


def _is_over_tokens(shape: Sequence[int], text: Text, last: Node | None, wording: Wording) -> bool:
    """Whether it scores the whole vocabulary, which a tagger's or an encoder's result does not."""
    if shape[0] not in (1, text.size) or last is None:
        return False
    if rows := _vocabulary_sizes(text.value):
        return shape[1] in rows
    return shape[1] > max(text.ids) and wording.has_tokenizer and last.spec.category == "linear"


def _vocabulary_sizes(ids: Value) -> set[object]:
    """The rows of the tables in which the tokens are looked up."""
    sizes: set[object] = set()
    pending = [ids]
    for value in pending:
        for node in value.consumers:
            tables = [
                v.shape for v in node.inputs if v and len(v.shape or ()) == 2 and v is not value
            ]
            if node.spec.category == "embedding" or node.spec.meaning == "gather":
                sizes.update(shape[0] for shape in tables if shape and isinstance(shape[0], int))
            elif node.spec.category == "layout" and len(pending) < _LONGEST_WAY:
                pending += node.outputs if node.spec.meaning != "shape" else ()
    return sizes


def _position(text: Text, wording: Wording) -> tuple[Literal["next", "mask"], int]:
    mask = None if text.is_decoders else wording.special("mask")
    if mask in text.ids:
        return "mask", text.span.start + text.ids.index(mask)
    if mask is not None and text.ids[-1] == wording.special("sep"):
        raise ModelError(
            f"This model fills in blanks. Put {wording.token(mask).strip()} in the text."
        )
    return "next", text.span.stop - 1


def _last_step(value: Value) -> Node | None:
    """The last operator that computes, as opposed to moving or averaging."""
    for _ in range(_LONGEST_WAY):
        if (node := value.producer) is None:
            return None
        source = results(node, "body").get(value) if "body" in node.bodies else None
        if source is None and node.spec.category in _PASSED_OVER:
            source = node.input_at(0)
        if source is None:
            return node
        value = source
    return None


def _ending(last: Node | None) -> str | None:
    fused = getattr(settings_of(last, CallTypes()), "activation", None) if last else None
    return fused or (last.spec.meaning if last else None)


def _probabilities(row: NDArray[Any], last: Node | None, *, is_each_alone: bool) -> NDArray[Any]:
    scores = row.astype(np.float64)
    if np.isnan(scores).any() or np.isposinf(scores).any():
        raise ModelError("The scores are not finite. See run.first_non_finite.")
    adds_up = len(scores) > 1 and scores.min() >= 0 and abs(scores.sum() - 1) < _SUM_TOLERANCE
    is_within = scores.min() >= 0 and scores.max() <= 1
    if adds_up or (is_within and _ending(last) in ("softmax", "sigmoid")):
        return scores
    if is_each_alone:
        return np.asarray((1 + np.tanh(scores / 2)) / 2)
    weights = np.exp(scores - scores.max())
    return np.asarray(weights / weights.sum())
