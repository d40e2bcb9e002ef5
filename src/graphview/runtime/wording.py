"""The words for a run's numbers: its tokens, and the names of its classes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..ir import Model, Value
from ..readers.common.encoded import DECODER_IDS, IDS, MASK
from .contract import Feeds
from .fitting import kind_of_input
from .processors import Processor, Prompt

_BROKEN = "\ufffd"
_LONGEST_CHARACTER = 4
"""In UTF-8 bytes, and so in tokens."""


@dataclass(frozen=True)
class Wording:
    processor: Processor | None = None
    classes: Sequence[str] | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    """What the model states about itself, in transformers' terms."""
    prompt: Prompt | None = None
    length: int | None = None
    """How many tokens the text had, before it was padded for the model."""

    @property
    def has_tokenizer(self) -> bool:
        return self.processor is not None and self.processor.tokenizer is not None

    def special(self, kind: str) -> int | None:
        return self.processor.special(kind) if self.processor else None

    def token(self, id: int) -> str:
        """As text. Without a tokenizer, the classes are the vocabulary."""
        if self.processor and self.has_tokenizer:
            try:
                return self.processor.decode([id])
            except (KeyError, IndexError):  # A vocabulary is often padded to a round size.
                return str(id)
        return self.classes[id] if self.classes and 0 <= id < len(self.classes) else str(id)

    def tokens(self, ids: Sequence[int]) -> list[str]:
        """A character that takes several tokens goes to the first, and the others are empty."""
        texts = [self.token(id) for id in ids]
        for start, text in enumerate(texts):
            if _BROKEN not in text or self.processor is None:
                continue
            for end in range(start + 2, min(start + 2 * _LONGEST_CHARACTER, len(ids)) + 1):
                if _BROKEN not in (whole := self.processor.decode(ids[start:end])):
                    texts[start:end] = [whole, *[""] * (end - start - 1)]
                    break
        return texts

    def class_names(self, count: int) -> Sequence[str] | None:
        """Those that were given, or else the model's own, if there are that many."""
        if self.classes is not None:
            return self.classes if len(self.classes) == count else None
        if self.prompt and self.prompt.images and len(self.prompt.texts) == count:
            return self.prompt.texts  # The model matches an image with captions.
        stated = self.config.get("id2label")
        named = {str(at): name for at, name in stated.items()} if isinstance(stated, dict) else {}
        if len(named) != count:
            return None
        return [str(named.get(str(at), at)) for at in range(count)]


def checked_classes(classes: object) -> list[str] | None:
    if classes is None:
        return None
    if isinstance(classes, Mapping) and all(str(key).isdigit() for key in classes):
        named = {int(key): str(name) for key, name in classes.items()}
        return [named.get(at, str(at)) for at in range(max(named, default=-1) + 1)]
    if isinstance(classes, str | bytes | Mapping | set) or not isinstance(classes, Iterable):
        raise TypeError(
            "classes= is a list of names in the order of the model's outputs, or a dict from "
            f"number to name. Got this {type(classes).__name__}: {classes!r:.60}"
        )
    return [str(name) for name in classes]


@dataclass(frozen=True)
class Text:
    """The first sequence of an input that holds tokens."""

    value: Value
    ids: list[int]
    """Without padding."""
    span: slice
    """Where they lie in the input."""
    size: int
    """The input's length, with padding."""
    is_decoders: bool


def texts_in(model: Model, feeds: Feeds, wording: Wording) -> list[Text]:
    """The encoder's text comes before the decoder's."""
    kinds: dict[str | None, Value] = {}
    for value in model.main.inputs:
        kinds.setdefault(kind_of_input(value), value)
    texts = []
    for kind in (IDS, DECODER_IDS):
        array = feeds.get(kinds[kind]) if kind in kinds else None
        if array is None or not array.size or array.ndim not in (1, 2):
            continue
        ids = np.atleast_2d(array)[0]
        mask = feeds.get(kinds[MASK]) if MASK in kinds and kind == IDS else None
        span = slice(0, min(len(ids), (kind == IDS and wording.length) or len(ids)))
        if mask is not None and mask.shape == array.shape and np.atleast_2d(mask)[0].any():
            used = np.flatnonzero(np.atleast_2d(mask)[0])
            span = slice(int(used[0]), int(used[-1]) + 1)
        texts.append(Text(kinds[kind], ids[span].tolist(), span, len(ids), kind == DECODER_IDS))
    return texts
