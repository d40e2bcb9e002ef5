"""The NaNs and infinities of a tensor, each labelled with its origin, and one step of their way."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..analysis.tracing import CallPath
from ..ir import Node, Value
from .spreading import UNLABELLED, Labels, Step, spread

FIRST_MASK_LABEL = 1 << 30  # The lowest label wins, so a mask yields to any other cause.


@dataclass(eq=False)
class Origin:
    """Where some NaNs, or some infinities, arise."""

    node: Node
    """What made them, or first let them in from an input or a constant."""
    path: CallPath
    value: Value
    is_nan: bool
    is_given: bool = False
    """Whether they were in an input or a constant."""
    is_mask: bool = False
    """A NaN that is made from a mask is the fault of the operator that makes it."""
    is_log_of_mask: bool = False
    """The logarithm of zeros and ones is a mask to a softmax, and a fault to anything else."""
    may_be_output: bool = False
    is_excused: bool = False
    """Whether it goes unreported unless it spoils an output."""
    uses_mask: bool = False
    """Whether it is a NaN that was computed from a mask's infinity."""
    has_unseen_inputs: bool = False
    becomes_nan: Node | None = None
    becomes_integers: Node | None = None
    rival: tuple[Origin, Node] | None = None
    """Another origin, and the operator past which their elements could not be told apart."""
    label: int = 0


class Marks(NamedTuple):
    """The origins of a tensor's NaNs, or of its infinities."""

    origins: tuple[Origin, ...] = ()
    labels: Labels | None = None
    """The label of each element's origin. None if the run did not keep the elements."""


class Flaws(NamedTuple):
    nans: Marks = Marks()
    infinities: Marks = Marks()

    @property
    def origins(self) -> tuple[Origin, ...]:
        return self.nans.origins + self.infinities.origins


@dataclass
class Site:
    """One result of a node at one call, with the flaws of what it is computed from."""

    path: CallPath
    node: Node
    value: Value
    step: Step | None
    """None if the run did not keep the result's elements."""
    reads: list[tuple[int | None, Flaws]] = field(default_factory=list)
    """Each with its index among the inputs, or None for a result of one of the node's bodies."""
    written: list[Flaws] = field(default_factory=list)
    """Of what was written into its inputs, in place, since they were observed."""


def carried(
    site: Site, wanted: NDArray[np.bool_], *, from_nans: bool
) -> tuple[Labels, list[Origin]]:
    """The labels that the inputs' NaNs, or their infinities, give the wanted elements."""
    labels = np.full(wanted.shape, UNLABELLED)
    inputs = [(i, flaws.nans if from_nans else flaws.infinities) for i, flaws in site.reads]
    origins = united(marks for _, marks in inputs)
    is_exact = True
    for index, marks in inputs:
        if marks.origins:
            found = _followed(site, index, marks.labels, is_contagious=from_nans)
            is_exact &= found is not None
            lowest = min(origin.label for origin in marks.origins)
            np.minimum(labels, lowest if found is None else found, out=labels)
    if late := united(flaws.nans if from_nans else flaws.infinities for flaws in site.written):
        labels[labels == UNLABELLED] = min(origin.label for origin in late)
        origins = tuple(dict.fromkeys(origins + late))
        is_exact &= len(late) == 1
    labels[~wanted] = UNLABELLED
    present = [origin for origin in origins if (labels == origin.label).any()]
    if not is_exact:
        suspects = [origin for origin in origins if origin.label < FIRST_MASK_LABEL]
        for origin in present:
            others = ((other, site.node) for other in suspects if other.node is not origin.node)
            origin.rival = origin.rival or next(others, None)
    return labels, present


def _followed(
    site: Site, index: int | None, labels: Labels | None, *, is_contagious: bool
) -> Labels | None:
    """The labels that one input gives the result, if the result bears them out."""
    step, spec = site.step, site.node.spec
    if step is None or labels is None:
        return None
    if index is None:
        return labels if labels.shape == step.array.shape else None
    found = spread(step, index, labels) if index < len(site.node.inputs) else None
    if found is not None and is_contagious and spec.meaning == "max_pool":  # It may drop a NaN.
        return found if (found[np.isnan(step.array)] != UNLABELLED).all() else None
    # These rules assume a layout or a padding. It holds if the NaNs spread as they predict.
    if found is not None and is_contagious and spec.category in ("linear", "conv", "pool"):
        return found if np.isnan(step.array[found != UNLABELLED]).all() else None
    return found


def united(marks: Iterable[Marks]) -> tuple[Origin, ...]:
    return tuple(dict.fromkeys(origin for each in marks for origin in each.origins))
