"""What a processor has made of a text or an image, before it is fitted to a model's inputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names that transformers gives these, which exported models keep.
IDS, MASK, TYPES, POSITIONS = "input_ids", "attention_mask", "token_type_ids", "position_ids"
DECODER_IDS, PIXELS = "decoder_input_ids", "pixel_values"


@dataclass(frozen=True, eq=False)
class Encoded:
    arrays: dict[str, NDArray[Any]]
    """Each has a batch axis."""
    continuation: tuple[int, ...] = ()
    """Tokens that follow the text, or that a decoder has written so far."""
    pad: int = 0

    def completed(self, decoder_start: int | None = None) -> dict[str, NDArray[Any]]:
        """The arrays with the continuation, which goes to the decoder if there is a start."""
        arrays, batch = dict(self.arrays), len(next(iter(self.arrays.values())))
        if decoder_start is not None:
            arrays[DECODER_IDS] = np.tile([decoder_start, *self.continuation], (batch, 1))
        elif more := list(self.continuation):
            added = {IDS: more, MASK: [1] * len(more), TYPES: [0] * len(more)}
            for name in added.keys() & arrays.keys():
                arrays[name] = np.hstack([arrays[name], np.tile(added[name], (batch, 1))])
        return arrays

    @property
    def plain(self) -> Any:
        """As the example of a model whose inputs have no such names."""
        needed = [array for name, array in self.arrays.items() if name not in (MASK, TYPES)]
        return needed[0] if len(needed) == 1 else tuple(needed)


def is_default(name: str, array: NDArray[Any]) -> bool:
    """Whether a model does the same without this array."""
    return (name == MASK and bool(array.all())) or (name == TYPES and not array.any())
