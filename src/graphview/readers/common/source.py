"""What a reader is given, and data that stays in its file until someone asks for it."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ...ir import ModelError

HEAD_BYTES = 4096
"""How much of a file is read to recognise it. Leading comments and long names must fit."""


@dataclass(frozen=True, slots=True, weakref_slot=True)
class StampedFile:
    """A file as it was when the model was loaded. It holds no handle and no mapping."""

    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> StampedFile:
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Raises `ModelError` if the file has changed, whether before or during the reading."""
        try:
            with self.path.open("rb") as stream:
                self._require_unchanged(stream)
                yield stream
                self._require_unchanged(stream)
        except OSError as error:
            raise ModelError(
                f"{self.path} cannot be read: {error.strerror}. Put it back or check its "
                "permissions, or call view.update(path) with its new place."
            ) from error

    def read(self, offset: int = 0, length: int = -1) -> bytes:
        with self.open() as stream:
            stream.seek(offset)
            return stream.read(min(length, self.size))

    def require_unchanged(self) -> None:
        """Raises `ModelError` if the file has changed or is gone."""
        self.read(0, 0)

    def _require_unchanged(self, stream: BinaryIO) -> None:
        status = os.fstat(stream.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise ModelError(
                f"{self.path} has changed since the model was loaded. "
                "Call view.update(path) to show the new version."
            )


@dataclass(frozen=True, slots=True, repr=False)
class MemoryFile:
    """Bytes that the caller passed, read like a `StampedFile`."""

    data: bytes

    @property
    def size(self) -> int:
        return len(self.data)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)

    def read(self, offset: int = 0, length: int = -1) -> bytes:
        return self.data[offset : None if length < 0 else offset + length]


Content = StampedFile | MemoryFile


@dataclass(frozen=True, slots=True)
class Source:
    """A file (`path` and `content`), a folder, bytes, a `live` object or an `address`."""

    path: Path | None = None
    content: Content | None = None
    head: bytes = b""
    """The first `HEAD_BYTES` of the content, for recognising a format."""
    live: object = None
    inputs: Any = None
    """Example inputs, for a live model that needs tracing."""
    signature: str | None = None
    """The entry point to lead with, in a format that has several."""
    address: str | None = None
    """Such as `hf://org/name`."""

    @property
    def label(self) -> str:
        """How a message names the source."""
        if self.path:
            return self.path.name
        if self.address:
            return self.address
        return "The data" if self.content else f"The {type(self.live).__name__}"

    def no_such_signature(self, choices: Iterable[str]) -> ModelError:
        names = ", ".join(map(repr, choices))
        return ModelError(
            f"{self.label} has no signature {self.signature!r}. "
            + (f"Pass one of: {names}." if names else "It has none, so leave signature= out.")
        )

    def damaged(self, format_title: str, cause: str) -> ModelError:
        return ModelError(
            f"{self.label} is not a complete {format_title} model: {cause}. "
            "It may be truncated or damaged; download or export it again."
        )
