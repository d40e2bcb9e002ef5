"""Declares XLA's HLO, as text, as a proto, or from JAX."""

from __future__ import annotations

import re

from ..common.declaration import Format
from ..common.protobuf import is_name, leading_fields
from ..common.refusals import CODE_PREAMBLE

_TEXT = re.compile(CODE_PREAMBLE + rb"(?:HloModule|ENTRY)\s")


def is_text(head: bytes) -> bool:
    return bool(_TEXT.match(head))


def is_wrapped_proto(head: bytes) -> bool:
    """Whether it is an `HloProto`, whose first field is the module."""
    match leading_fields(head):
        case [(1, bytes(module)), *_]:
            return _is_module(module)
    return False


def is_xla(head: bytes) -> bool:
    return is_text(head) or _is_module(head) or is_wrapped_proto(head)


def _is_module(message: bytes) -> bool:
    """Looks for two names, then a computation. A TensorFlow node has plain text in third place."""
    match leading_fields(message):
        case [(1, bytes(name)), (2, bytes(entry)), (3, bytes(computation))]:
            return is_name(name) and is_name(entry) and _is_computation(computation)
    return False


def _is_computation(message: bytes) -> bool:
    match leading_fields(message):
        case [(1, bytes(name)), (2, bytes()), *_]:
            return is_name(name)
    return False


FORMAT = Format(
    "hlo",
    "graphview.readers.hlo.reader",
    title="XLA",
    suffixes=(".hlo", ".hlo.txt", ".hlo.pb", ".hloproto.pb"),
    sniff=lambda source: is_xla(source.head),
    classes=("jax.stages.Lowered", "jax.stages.Compiled"),
)
