"""Recognises nncase's dumps by how they start."""

from __future__ import annotations

import re

_IL = re.compile(rb"(\xef\xbb\xbf)?\s*%[^\n]+? = (fn|fusion<\w*>|prim_wrapper)\(")
# The first node's id is a number with quotes of its own, which no e-graph dump has.
_DOT = re.compile(rb'(\xef\xbb\xbf)?\s*digraph\s*\{\s*"\\"\d+\\""\s*\[')


def is_nncase(head: bytes) -> bool:
    return bool(_IL.match(head) or _DOT.match(head))
