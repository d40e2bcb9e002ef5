"""Tells HLO from other formats by its first bytes."""

from __future__ import annotations

import re

_PREAMBLE = rb"(?:\xef\xbb\xbf)?(?:\s|//[^\n]*\n|/\*(?s:.*?)\*/)*+"
_TEXT = re.compile(_PREAMBLE + rb"(?:HloModule|ENTRY)\s")
_MLIR = re.compile(_PREAMBLE + rb"(?:#loc\d* = loc\(|module @)")

_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_NAME = _LENGTH + rb"[\x20-\x7e]*+"
# Two names, then a computation that starts with its own. A GraphDef's node also starts with two
# names, but its third field is plain text.
_MODULE = rb"\x0a%b\x12%b\x1a%b\x0a%b\x12" % (_NAME, _NAME, _LENGTH, _NAME)
_BARE = re.compile(_MODULE)
_WRAPPED = re.compile(rb"\x0a" + _LENGTH + _MODULE)


def is_text(head: bytes) -> bool:
    return bool(_TEXT.match(head))


def is_mlir(head: bytes) -> bool:
    return bool(_MLIR.match(head))


def is_wrapped_proto(head: bytes) -> bool:
    return bool(_WRAPPED.match(head))


def is_proto(head: bytes) -> bool:
    return bool(_BARE.match(head)) or is_wrapped_proto(head)


def is_xla(head: bytes) -> bool:
    """MLIR counts, so that the reader can say how to get HLO instead."""
    return is_text(head) or is_proto(head) or is_mlir(head)
