"""Turns a sentence or an image into arrays, with the user's tokenizer, processor or function."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir import ModelError
from ..readers.common.encoded import IDS, MASK, PIXELS, TYPES, Encoded
from .inputs import to_array


@dataclass(frozen=True)
class Prompt:
    """What a user says or shows to a model. Several texts or images are a batch."""

    texts: tuple[str, ...] = ()
    images: tuple[Any, ...] = ()
    continuation: tuple[int, ...] = ()
    """The tokens that were chosen to follow."""


def prompt_in(inputs: object) -> Prompt | None:
    """The texts and images in `inputs`, or None if it holds anything else."""
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    return raw_prompt_in([open_image(item) if isinstance(item, Path) else item for item in items])


def raw_prompt_in(inputs: object) -> Prompt | None:
    """Like `prompt_in`, but it takes no path for an image."""
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    image_type = getattr(sys.modules.get("PIL.Image"), "Image", ())
    texts = tuple(item for item in items if isinstance(item, str))
    images = tuple(item for item in items if isinstance(item, image_type))
    return Prompt(texts, images) if items and len(texts) + len(images) == len(items) else None


def open_image(file: Any) -> Any:
    """An image from a path or a stream, upright and in RGB."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(file) as image:
            return ImageOps.exif_transpose(image).convert("RGB")
    except (UnidentifiedImageError, Image.DecompressionBombError) as error:
        raise ModelError(
            "That file is no image that can be read. Use a PNG or a JPEG of ordinary size."
        ) from error


class Processor:
    """One interface to transformers' processors, to other tokenizers and to plain functions."""

    def __init__(self, given: Any) -> None:
        self._given = given
        own = getattr(given, "tokenizer", None) or given
        self.tokenizer = own if hasattr(own, "encode") and hasattr(own, "decode") else None
        if isinstance(given, str | bytes) or not (callable(given) or self.tokenizer is not None):
            raise TypeError(
                "processor= is a tokenizer, an image processor or a function, not "
                f"{type(given).__name__}. Load one, as with AutoProcessor.from_pretrained(name)."
            )
        self.reads_images = hasattr(getattr(given, "image_processor", given), "preprocess")

    def encode(self, prompt: Prompt) -> Encoded:
        if any(not text for text in prompt.texts):
            raise ModelError("The text is empty. Type at least one word.")
        is_function = self.tokenizer is None and not self.reads_images
        if prompt.images and not (self.reads_images or is_function):
            raise ModelError("The processor is a tokenizer, which takes no image. Pass text.")
        if prompt.texts and not (self.tokenizer is not None or is_function):
            raise ModelError("The processor takes no text. Pass a PIL image, or a pathlib.Path.")
        try:
            arrays = self._by_function(prompt) if is_function else self._by_library(prompt)
        except ModelError:
            raise
        except Exception as error:  # It is the user's code, or a library's.
            raise ModelError(f"The processor failed: {type(error).__name__}: {error}") from error
        if any(array.size == 0 for array in arrays.values()):
            raise ModelError("The processor found no token in that text. Type another.")
        return Encoded(arrays, prompt.continuation, self.special("pad") or 0)

    def special(self, kind: str) -> int | None:
        """The id of the `pad`, `mask` or `sep` token."""
        if hasattr(self.tokenizer, "token_to_id"):
            spellings = (f"[{kind.upper()}]", f"<{kind}>")
            found = (self.tokenizer.token_to_id(spelling) for spelling in spellings)  # type: ignore[union-attr]
            return next((id for id in found if id is not None), None)
        return getattr(self.tokenizer, f"{kind}_token_id", None)

    def decode(self, ids: Sequence[int]) -> str:
        assert self.tokenizer is not None
        skips_specials = hasattr(self.tokenizer, "token_to_id")
        options = {"skip_special_tokens": False} if skips_specials else {}
        return str(self.tokenizer.decode([int(id) for id in ids], **options))

    def _by_library(self, prompt: Prompt) -> dict[str, NDArray[Any]]:
        given, texts = self._given, list(prompt.texts)
        if hasattr(given, "token_to_id"):
            found = given.encode_batch(texts)
            rows = {
                IDS: [each.ids for each in found],
                MASK: [each.attention_mask for each in found],
                TYPES: [each.type_ids for each in found],
            }
            return _without_common_padding(_padded(rows, self.special("pad") or 0))
        if not callable(given):
            ids = [given.encode(text) for text in texts]
            return _padded({IDS: ids, MASK: [[1] * len(row) for row in ids]}, 0)
        named: dict[str, Any] = {"text": texts} if texts else {}
        if prompt.images:
            named["images"] = [image.convert("RGB") for image in prompt.images]
        result = given(**named)
        of_text = {name: result[name] for name in (IDS, MASK, TYPES) if name in result}
        rest = {name: _stacked(item) for name, item in result.items() if name not in of_text}
        return _padded(of_text, self.special("pad") or 0) | rest

    def _by_function(self, prompt: Prompt) -> dict[str, NDArray[Any]]:
        results = [self._given(item) for item in prompt.texts or prompt.images]
        main = IDS if prompt.texts else PIXELS
        named = [
            result if isinstance(result, Mapping) else _numbered(result, main) for result in results
        ]
        return {
            name: np.concatenate([_with_batch(_stacked(each[name]), prompt) for each in named])
            for name in named[0]
        }


def appended(prompt: Prompt, token: int) -> Prompt:
    return replace(prompt, texts=prompt.texts[:1], continuation=(*prompt.continuation, token))


def _numbered(result: Any, main: str) -> dict[str, Any]:
    is_several = isinstance(result, tuple) and not isinstance(result[0], int)
    return {str(at): item for at, item in enumerate(result)} if is_several else {main: result}


def _stacked(item: Any) -> NDArray[Any]:
    is_listed = isinstance(item, list) and item and hasattr(item[0], "shape")
    return np.stack([to_array(each) for each in item]) if is_listed else to_array(item)


def _with_batch(array: NDArray[Any], prompt: Prompt) -> NDArray[Any]:
    has_batch = array.ndim == 4 if prompt.images and array.ndim > 2 else array.shape[:1] == (1,)
    return array if has_batch and array.ndim > 1 else array[None]


def _padded(rows: Mapping[str, Sequence[Sequence[int]]], pad: int) -> dict[str, NDArray[Any]]:
    """Pads on the right, which leaves each token its position."""
    longest = max(map(len, rows.get(IDS, ())), default=0)
    return {
        name: np.array(
            [[*row, *[pad * (name == IDS)] * (longest - len(row))] for row in own], np.int64
        )
        for name, own in rows.items()
    }


def _without_common_padding(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """A tokenizer's file may ask for padding to a fixed length."""
    is_used = arrays[MASK].any(0)
    return {name: array[:, is_used] for name, array in arrays.items()}
