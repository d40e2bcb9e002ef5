"""One attention of a run as the reader sees it: without padding, and with its tokens or patches."""

from __future__ import annotations

import base64
from functools import cached_property

import numpy as np

from ...ir import ModelError, Node, Value
from ...runtime.attention import AttentionSite
from ...runtime.wording import Text
from ..places import Place
from ..scene import Scene
from ..wire.messages import HeadMap, HeadSide
from .attentions import Patches, patches_of, sites_in, text_of
from .boxes import planes_of, readable
from .pictures import Array, as_seen, gazes_picture, heads_picture, image_picture, pooled

_MOST_CELLS = 256
"""Along each side of the large map. Longer texts are pooled."""
_MOST_PATCHES = 600
"""An image of 384 pixels has 576. Patches cannot be pooled and still lie over the image."""
_MOST_WEIGHTS = 2**27
"""Half a gigabyte of probabilities, which the picture does not work out unasked."""
_IMAGE_SIDE = 256


def heads_at(scene: Scene, place: Place) -> Heads | None:
    """None unless the box holds exactly one attention. The last one is remembered."""
    sites = list(sites_in([place])) if scene.findings.run and place.kind != "idle" else []
    if len(sites) != 1:
        return None
    last = scene.findings.last_heads
    if not (isinstance(last, Heads) and last.site == sites[0]):
        last = scene.findings.last_heads = Heads(scene, sites[0], place)
    return last


class Heads:
    """Its members raise `ModelError` if the probabilities cannot be had."""

    def __init__(self, scene: Scene, site: AttentionSite, place: Place) -> None:
        assert scene.findings.run is not None
        self.site, self._scene, self._run = site, scene, scene.findings.run
        self._types = place.call.types(False)

    def picture(self, columns: int, side: int, gap: int) -> str:
        """All heads. Over an image, each shows where the first token looks, or else all do."""
        if (found := self._patches) is None or self._image is None:
            return heads_picture(self._weights, columns, side, gap)
        rows = self._weights[:, 0] if found.first else self._weights.mean(1)
        gazes = rows[:, found.first :].reshape(-1, found.rows, found.columns)
        return gazes_picture(gazes, self._image, columns, side, gap)

    def map(self, head: int) -> HeadMap:
        weights, found = self._weights, self._patches
        head = min(max(head, 0), len(weights) - 1)
        lies_over = found and self._image is not None and max(weights.shape[1:]) <= _MOST_PATCHES
        cells, blocks = pooled(weights[head], _MOST_PATCHES if lies_over else _MOST_CELLS)
        quantised = np.round(np.clip(np.nan_to_num(cells), 0, 1) * 0xFFFF).astype("<u2")
        queries, keys = map(self._side, self._texts, weights.shape[1:], blocks)
        answer: HeadMap = {
            "head": head,
            "heads": len(weights),
            "queries": queries,
            "keys": keys,
            "cells": base64.b64encode(quantised.tobytes()).decode(),
        }
        if lies_over and found and self._image is not None:
            answer["patches"] = {
                "picture": self._image_address,
                "rows": found.rows,
                "columns": found.columns,
                "first": found.first,
            }
        return answer

    def _side(self, text: Text | None, size: int, block: int) -> HeadSide:
        side: HeadSide = {"size": size, "block": block}
        if text and (tokens := self._run.tokens_of(text)):
            side["tokens"] = list(map(readable, tokens))
            side["box"] = self._input_box(text.value).id
        return side

    def _input_box(self, value: Value) -> Place:
        main = self._scene.main
        inputs = (leaf for leaf in main.outline.root.leaves if leaf.kind == "input")
        return main.place(next(leaf for leaf in inputs if leaf.value and leaf.value.id == value.id))

    @cached_property
    def _whole(self) -> Array:
        if isinstance(self.site.parts[0], Node) and self._estimated_size() > _MOST_WEIGHTS:
            raise ModelError("This attention is too large to draw. Use run.attention(target).")
        return np.asarray(self._run.attention_at(self.site, is_first_only=True)[0])

    def _estimated_size(self) -> int:
        shapes = (self._types.of(side).shape or () for side in (self.site.query, self.site.key))
        queries, keys = (
            max((n for n in shape[:-1] if isinstance(n, int)), default=1) for shape in shapes
        )
        return queries * keys * (self.site.heads or 1)

    @cached_property
    def _texts(self) -> list[Text | None]:
        sides = zip((self.site.query, self.site.key), self._whole.shape[1:], strict=True)
        return [text_of(self.site, operand, size, self._run.texts) for operand, size in sides]

    @cached_property
    def _weights(self) -> Array:
        rows, columns = (text.span if text else slice(None) for text in self._texts)
        return self._whole[:, rows, columns]

    @cached_property
    def _patches(self) -> Patches | None:
        if (
            self._texts[1]
            or (found := patches_of(self.site, self._whole.shape[2], self._types)) is None
        ):
            return None
        # Attention within windows has a batch of them.
        batches = [(self._types.of(v).shape or ())[:1] for v in (self.site.key, found.image)]
        is_folded = len(self._types.of(self.site.key).shape or ()) == 3
        return found if batches[0] == batches[1] or is_folded else None

    @cached_property
    def _image_address(self) -> str:
        assert self._image is not None
        return image_picture(self._image)

    @cached_property
    def _image(self) -> Array | None:
        found = self._patches
        planes = planes_of(self._scene, self._input_box(found.image)) if found else None
        if planes is None or len(planes) not in (1, 3):
            return None
        return as_seen(np.moveaxis(planes, 0, -1), _IMAGE_SIDE)
