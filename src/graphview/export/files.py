"""Writes a file wholly or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_destination(path: Path) -> None:
    """Called before the slow work, so that a mistyped path fails at once."""
    target = path.resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot save {path.name}: there is no folder {target.parent}. Create it first."
        )
    if not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise PermissionError(f"Cannot save {path}: it or its folder is read-only. Save elsewhere.")


def write_atomically(path: Path, content: bytes) -> None:
    with _replacing(path) as file:
        file.write(content)


def copy_atomically(source: Path, path: Path) -> None:
    with source.open("rb") as original, _replacing(path) as file:
        shutil.copyfileobj(original, file)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A symbolic link is written through, and an existing file keeps its permissions."""
    check_destination(path)
    target = path.resolve()
    # Not from tempfile, whose files ignore the umask and are private to their owner.
    draft = target.with_name(f".graphview-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
