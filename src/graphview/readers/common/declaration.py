"""What a format declares about itself: how it is recognised, and what it can do."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ...ir import Model
from .source import Source

Ability = Literal["run", "time", "train", "optimize", "edit"]


@dataclass(frozen=True, slots=True)
class Format:
    """One format. Code is named by module, so that declaring a format imports no framework."""

    name: str
    """What `format=` calls it."""
    reader: str | Callable[[Source], Model]
    """A module with `read(source: Source) -> Model`, imported on first use, or that function."""
    title: str = ""
    """What messages call it."""
    suffixes: tuple[str, ...] = ()
    """In lower case. They break ties, and choose the reader that explains a damaged file."""
    sniff: Callable[[Source], bool] | None = None
    """Whether a file or bytes look like this format, judging by `Source.head`."""
    folder: Callable[[Source], bool] | None = None
    """Whether a folder holds this format."""
    classes: tuple[str, ...] = ()
    """The live objects that it reads, as `module.Class`."""
    scheme: str = ""
    """It reads addresses that start with this and `://`."""
    has_signatures: bool = False
    """Whether its reader heeds `Source.signature`."""
    takes_encoded: bool = False
    """Whether its reader fits a processor's arrays to a model's arguments by itself."""
    versions: Callable[[Source], Mapping[str, object] | None] | None = None
    """For a folder that holds a sequence of versions: each one's label and source, in order."""
    abilities: Mapping[Ability, str] = field(default_factory=dict)
    """For each thing that it can do besides being read, the module that does it.

    `runtime/contract.py` says what a module to run, time or optimise with must offer.
    `runtime/training/contract.py` does so for training, and `editing/entry.py` for editing.
    """
    is_suggested: bool = True
    """Whether messages list it among the formats that a model can be exported to."""
    yields_to_plugins: bool = False
    """Whether another package's reader for the source's suffix, or of this name, comes first."""
    is_plugin: bool = False
    """Whether another package adds it. Its reader is then given any source that names it."""

    def reads_object(self, live: object) -> bool:
        """Whether the object is of one of `classes`. A module not yet imported has no instances."""
        for path in self.classes:
            module, _, name = path.rpartition(".")
            if isinstance(live, getattr(sys.modules.get(module), name, ())):
                return True
        return False
