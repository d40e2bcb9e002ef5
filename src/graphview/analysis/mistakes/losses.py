"""The targets that a loss over classes refuses."""

from __future__ import annotations

from ...ir.settings import ClassLoss
from .attempt import Attempt, Explanation, by


def of_class_loss(a: Attempt, loss: ClassLoss) -> Explanation | None:
    scores, target, dtype = a.sizes(loss.scores), a.sizes(loss.target), a.dtype(loss.target)
    if not scores or target is None or dtype is None:
        return None
    axis = loss.class_axis if len(scores) > 1 else 0
    classes, wanted = scores[axis], scores[:axis] + scores[axis + 1 :]
    if target == scores and "float" in dtype:
        return None  # Probabilities.
    if target != wanted:
        advice = (
            f"It takes the classes along axis {axis}, and one class number for each other place."
        )
        if target == scores[:-1]:
            advice += " Move the classes there, or flatten all other axes into one."
        elif target == (*wanted, 1):
            advice += " Squeeze the target's last axis."
        headline = f"The loss needs a target of {by(wanted)} for scores of {by(scores)}"
        return Explanation(f"{headline}, and got {by(target)}.", advice)
    if dtype not in ("int64", "uint8"):
        return Explanation(
            f"The loss needs class numbers as int64, and got {dtype}.", "Convert the target."
        )
    low, high = a.argument(loss.target).extremes or (0, 0)
    if high >= classes or (low < 0 and a.mentions("out of bounds")):
        return Explanation(
            f"The target names the class {high if high >= classes else low}, "
            f"and the model scores {classes} classes.",
            f"They are numbered from 0 to {classes - 1}.",
        )
    return None
