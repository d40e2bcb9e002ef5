"""The table of formats. It imports no reader and no framework."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

from .hlo.sniff import is_xla
from .source import Source


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    """What `format=` calls it."""
    reader: str
    """A module with `read(source: Source) -> Model`, imported on first use."""
    suffixes: tuple[str, ...] = ()
    """In lower case. They break ties, and choose the reader that explains a damaged file."""
    sniff: Callable[[Source], bool] | None = None
    """Whether a file or bytes look like this format, judging by `Source.head`."""
    folder: Callable[[Source], bool] | None = None
    """Whether a folder holds this format."""
    classes: tuple[str, ...] = ()
    """The live objects that it reads, as `module.Class`."""
    has_signatures: bool = False
    """Whether its reader heeds `Source.signature`."""

    def reads_object(self, live: object) -> bool:
        """Looks only in imported modules: nobody holds an instance of any other's classes."""
        for path in self.classes:
            module, _, name = path.rpartition(".")
            if isinstance(live, getattr(sys.modules.get(module), name, ())):
                return True
        return False


# A small ir_version, then the tag of another of ModelProto's fields.
_ONNX_START = re.compile(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42\x72]")

FORMATS = [
    Format(
        "onnx",
        "graphview.readers.onnx",
        suffixes=(".onnx",),
        sniff=lambda source: bool(_ONNX_START.match(source.head)),
        classes=("onnx.ModelProto",),
    ),
    Format(
        "hlo",
        "graphview.readers.hlo.reader",
        suffixes=(".hlo", ".hlo.txt", ".hlo.pb", ".hloproto.pb"),
        sniff=lambda source: is_xla(source.head),
        classes=("jax.stages.Lowered", "jax.stages.Compiled"),
    ),
]
