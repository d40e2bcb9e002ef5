"""Says what a comparison cannot know of models that follow a framework's live weights."""

from __future__ import annotations

from ...ir import Model, Tensor
from ...ir.types import LiveSample

_ADVICE = "To keep weights as they are, load a copy of the model, or save it to a file."


def samples_differ(old: Tensor | None, new: Tensor | None) -> bool:
    """Whether one variable had other values when each model was loaded."""
    ours, theirs = (tensor.live if tensor else None for tensor in (new, old))
    if ours is None or theirs is None:
        return False
    return ours.variable is theirs.variable and ours.digest != theirs.digest


def live_caveat(before: Model, after: Model) -> str:
    """Empty if the weights that were compared are those that were loaded."""
    old, new = _samples(before), [] if after is before else _samples(after)
    for label, samples in (("earlier", old), ("later", new)):
        if count := sum(sample.digest_now() != sample.digest for sample in samples):
            return (
                f"The {label} model follows live weights, and {count:,} of them changed after it "
                f"was loaded, so the values that it had are gone. {_ADVICE}"
            )
    held = {id(sample.variable) for sample in old if not sample.is_whole}
    if any(id(sample.variable) in held for sample in new):
        return (
            "Both models follow the same live weights, and a change to few of their elements "
            f"would go unnoticed. {_ADVICE}"
        )
    return ""


def _samples(model: Model) -> list[LiveSample]:
    tensors = {value.data for graph in model.graphs for value in graph.values.values()}
    return [tensor.live for tensor in tensors if tensor and tensor.live]
