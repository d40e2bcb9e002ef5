"""Declares safetensors files, and the index of a set of shards."""

from __future__ import annotations

import re

from ..common.declaration import Format
from ..common.refusals import SAFETENSORS

_INDEX = re.compile(rb'(?s)(\xef\xbb\xbf)?\s*\{.*"weight_map"\s*:')


def is_tensors(head: bytes) -> bool:
    return bool(re.match(SAFETENSORS.start, head))


def is_index(head: bytes) -> bool:
    return bool(_INDEX.match(head)) and not is_tensors(head)


FORMAT = Format(
    "safetensors",
    "graphview.readers.safetensors.reader",
    title="safetensors",
    suffixes=(".safetensors", ".safetensors.index.json"),
    sniff=lambda source: is_tensors(source.head) or is_index(source.head),
    is_suggested=False,
    yields_to_plugins=True,
)
