"""Recognises PyTorch's files, including those that can only be refused."""

from __future__ import annotations

import re

# A zip archive whose first member is one of PyTorch's.
_ARCHIVE = re.compile(
    rb"PK\x03\x04.{26}([^/]{0,255}/(data/|data\.pkl|models/[^/]*\.json|archive_format|code/__torch)"
    rb"|([^/]{0,255}/)?serialized_exported_program\.json)",
    re.DOTALL,
)
PICKLE = re.compile(rb"\x80(\x02\x8a\x0a|[\x02\x03][c}\](]|[\x04\x05]\x95)")
# The length of a JSON header, then the header.
SAFETENSORS = re.compile(rb'.{4}\0{4}\{\s*"', re.DOTALL)


def is_pytorch_file(head: bytes) -> bool:
    return any(sign.match(head) for sign in (_ARCHIVE, PICKLE, SAFETENSORS))
