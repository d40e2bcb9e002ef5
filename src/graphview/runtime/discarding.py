"""Tells whether the integers that a cast made of infinities are all thrown away again.

T5 takes the logarithm of every distance, casts it, and then selects only those of far positions.
"""

from __future__ import annotations

import numpy as np

from ..ir import Node
from .observations import RunTypes
from .spreading import UNLABELLED, Step, spread

_LONGEST_WAY = 16


def are_discarded(cast: Node, types: RunTypes) -> bool:
    source = cast.input_at(0)
    array = types.computed(source) if source and cast.spec.meaning == "cast" else None
    if array is None:
        return False
    pending = [(cast.outputs[0], np.where(np.isfinite(array), UNLABELLED, np.int32(0)))]
    for value, labels in pending:
        if (labels == UNLABELLED).all():
            continue
        if len(pending) > _LONGEST_WAY or value in value.graph.outputs:
            return False
        for node in dict.fromkeys(value.consumers):
            if node.spec.meaning == "shape" or node.spec.category == "constant":
                continue  # It reads only the sizes.
            places = (index for index, each in enumerate(node.inputs) if each is value)
            for index, result in ((index, result) for index in places for result in node.outputs):
                made = types.computed(result)
                found = (
                    None if made is None else spread(Step(node, result, made, types), index, labels)
                )
                if found is None:
                    return False
                pending.append((result, found))
    return True
