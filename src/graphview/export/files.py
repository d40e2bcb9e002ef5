"""Writes files wholly or not at all, and changes no other file.

A file is written under a spare name and then renamed. So whatever had the name before is not
changed: not the file that a symbolic link led to, nor another hard link of the old file.
"""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import BinaryIO

from ..ir import ModelError

Contents = bytes | Callable[[], AbstractContextManager[BinaryIO]]
"""The bytes of a file, or a function that opens the file to copy."""


def check_destination(path: Path) -> None:
    """Raises if no file can be written there. It is quick, so call it before the slow work."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot save {path.name}: there is no folder {path.parent.resolve()}. Create it first."
        )
    if not os.access(path.parent, os.W_OK) or (_is_plain(path) and not os.access(path, os.W_OK)):
        raise PermissionError(f"Cannot save {path}: it or its folder is read-only. Save elsewhere.")


def check_unneeded(path: Path, needed: Iterable[Path]) -> None:
    """Raises `ModelError` if writing `path` would change one of the files that a view reads."""
    if any(leads_through(file, path) for file in needed):
        raise ModelError(
            f"Cannot save over {path}: a model on view is read from that file. Choose another name."
        )


def leads_through(file: Path, path: Path) -> bool:
    """Whether `path` is that file's own name, or a name that its links pass through."""
    return any(_is_same_entry(step, path) for step in _link_chain(file))


def write_together(files: Mapping[Path, Contents]) -> None:
    """Writes all the files or none, even if it is interrupted. The last one appears last."""
    for path in files:
        check_destination(path)
    drafts = {path: _spare_name(path) for path in files}
    *side_files, last = files
    with ExitStack() as cleanup:
        for path, draft in drafts.items():
            cleanup.callback(draft.unlink, missing_ok=True)
            _write_draft(draft, files[path], path)
        for path in side_files:
            old = _spare_name(path)
            cleanup.callback(_settle, path, old, drafts[path], drafts[last])
            if os.path.lexists(path):
                path.replace(old)
            drafts[path].replace(path)
        drafts[last].replace(last)


def _settle(path: Path, old: Path, draft: Path, last_draft: Path) -> None:
    """Drops a side file's old version if the whole save succeeded, or else puts it back."""
    if not last_draft.exists():
        old.unlink(missing_ok=True)
    elif os.path.lexists(old):
        old.replace(path)
    elif not draft.exists():
        path.unlink()


def _write_draft(draft: Path, contents: Contents, path: Path) -> None:
    with draft.open("xb") as file:
        if _is_plain(path):
            shutil.copymode(path, draft)
        if isinstance(contents, bytes):
            file.write(contents)
        else:
            with contents() as original:
                shutil.copyfileobj(original, file)
        file.flush()
        os.fsync(file.fileno())


def _spare_name(path: Path) -> Path:
    # Not from tempfile, whose files ignore the umask and are private to their owner.
    return path.with_name(f".graphview-{secrets.token_hex(8)}.tmp")


def _is_plain(path: Path) -> bool:
    return path.exists() and not path.is_symlink()


def _link_chain(path: Path) -> Iterator[Path]:
    seen = set()
    while (path := Path(os.path.realpath(path.parent), path.name)) not in seen:
        seen.add(path)
        yield path
        if path.is_symlink():
            path = path.parent / path.readlink()


def _is_same_entry(one: Path, other: Path) -> bool:
    """Whether two paths name one entry of one folder, also where case does not matter."""
    try:
        return one.parent.samefile(other.parent) and (
            one.name == other.name
            or (
                one.name.casefold() == other.name.casefold()
                and os.path.samestat(one.lstat(), other.lstat())
            )
        )
    except OSError:
        return False
