"""Declares nncase's dumps, as files and as folders of passes."""

from __future__ import annotations

import re

from ..common.declaration import Format
from .passes import find_passes, is_dump

_IL = re.compile(rb"(\xef\xbb\xbf)?\s*%[^\n]+? = (fn|fusion<\w*>|prim_wrapper)\(")
# The first node's id is a number with quotes of its own, which no e-graph dump has.
_DOT = re.compile(rb'(\xef\xbb\xbf)?\s*digraph\s*\{\s*"\\"\d+\\""\s*\[')


FORMAT = Format(
    "nncase",
    "graphview.readers.nncase.reader",
    title="nncase",
    suffixes=(".il",),
    sniff=lambda source: bool(_IL.match(source.head) or _DOT.match(source.head)),
    folder=is_dump,
    versions=find_passes,
)
