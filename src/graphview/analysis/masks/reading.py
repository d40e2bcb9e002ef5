"""What a mask hides, and whether indices count positions."""

from __future__ import annotations

import threading
from collections.abc import Hashable

import numpy as np

from ...ir import DECLARED, CallTypes, Graph, Value, settings_of
from ...ir.settings import Attention, Softmax
from .evaluation import FAILURES, Evaluation
from .patterns import BlindQuery, Mask, classify
from .tensors import MAX_ELEMENTS, Lazy, Origin, Unsure

# An attention mask holds 1 where nothing is padded, and a key padding mask 0. One of the two is
# also a real token's id, whichever the padding's is.
_UNPADDED = (1, 0)
_MEMORY = "_masks"


def read_mask(value: Value, types: CallTypes, scores: Value | None = None) -> Mask | None:
    """What a mask hides when nothing is padded, or None if the graph does not show that.

    `value` is the mask of a fused attention. With `scores`, the product of queries and keys, it is
    the input of the softmax instead.
    """
    memory = _memory(value.graph, types.without_run)
    with memory.lock, np.errstate(all="ignore"):
        for evaluation in memory.evaluations:
            try:
                return memory.read(evaluation, value, scores)
            except BlindQuery:
                continue
            except FAILURES:
                break
    return None


def counts_positions(value: Value, types: CallTypes) -> bool:
    """Whether these indices are provably consecutive positions when nothing is padded."""
    memory = _memory(value.graph, types.without_run)
    with memory.lock, np.errstate(all="ignore"):
        try:
            return any(_is_consecutive(each.get(value)) for each in memory.evaluations)
        except FAILURES:
            return False


class _Memory:
    """What the layers of one call share."""

    def __init__(self, graph: Graph, types: CallTypes) -> None:
        self.lock = threading.Lock()
        self.evaluations = [Evaluation(graph, types, number) for number in _UNPADDED]
        self._types = types
        self._masks: dict[Hashable, Mask] = {}

    def read(self, evaluation: Evaluation, value: Value, scores: Value | None) -> Mask:
        is_inverted = False
        if any(node.control_inputs for node in value.consumers):
            raise Unsure  # Something may have written into the mask.
        if scores is None:
            is_inverted = self._is_inverted(value)
        else:
            self._check_softmax(value)
            evaluation.take_as_scores(scores)
        tensor = evaluation.get(value)
        key = (tensor.formula, tensor.shape[-2:], scores is None, is_inverted)
        if key not in self._masks:
            self._masks[key] = classify(
                tensor, is_additive=scores is not None, is_inverted=is_inverted
            )
        return self._masks[key]

    def _is_inverted(self, mask: Value) -> bool:
        # All its readers take it the same way, and a model has one for each layer.
        reader = next((n for n in mask.consumers if n.spec.meaning == "attention"), None)
        settings = reader and settings_of(reader, self._types)
        return isinstance(settings, Attention) and settings.is_mask_inverted

    def _check_softmax(self, value: Value) -> None:
        """The keys must be the last axis, and there must be several queries."""
        shape = self._types.of(value).shape or ()
        if shape[-2:-1] == (1,):
            raise Unsure
        for node in value.consumers:
            settings = settings_of(node, self._types) if node.spec.meaning == "softmax" else None
            if shape and isinstance(settings, Softmax) and settings.axes != (len(shape) - 1,):
                raise Unsure


def _memory(graph: Graph, types: CallTypes) -> _Memory:
    """It is kept on `types` itself, so that it goes when the model does."""
    if types is DECLARED:  # All models share these.
        return _Memory(graph, types)
    by_graph: dict[Graph, _Memory] = vars(types).setdefault(_MEMORY, {})
    return by_graph.get(graph) or by_graph.setdefault(graph, _Memory(graph, types))


def _is_consecutive(indices: Lazy) -> bool:
    """Whether they go up by one along a single axis, and are the same along the others."""
    has_input = Origin.INPUT in indices.origin
    if indices.is_arbitrary or (has_input and Origin.RUNNING_TOTAL not in indices.origin):
        return False
    for axis, length in enumerate(indices.shape):
        if 1 < length <= MAX_ELEMENTS and (not has_input or axis == len(indices.shape) - 1):
            others = 1 if has_input else 2
            sizes = tuple(
                length if at == axis else min(n, others) for at, n in enumerate(indices.shape)
            )
            rows = np.moveaxis(indices.block(sizes), axis, -1)
            if rows.dtype != bool and (rows == rows.flat[0] + np.arange(length)).all():
                return True
    return False
