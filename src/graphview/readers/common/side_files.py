"""Finds the files that a model names, such as its weights, without leaving the model's folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

# Hugging Face's cache leaves this file in the store that all its repositories share.
_SHARED_STORE_MARKER = ".huggingface-shared-blobs"
_REPOSITORY_KINDS = ("models--", "datasets--", "spaces--", "kernels--")


def belongs_to_model(folder: Path, name: str, model_file: Path | None) -> bool:
    """Whether a file that a model names from `folder` may be read.

    The name itself must stay within the folder. A link there may lead on to where the model file's
    own link leads, or into the store of the Hugging Face cache that holds the model.
    """
    home, real = folder.resolve(), (folder / name).resolve()
    if real.is_relative_to(home):
        return True
    if os.path.isabs(name) or ".." in Path(name).parts:
        return False
    homes = [home, model_file.resolve().parent] if model_file else [home]
    stores = (store for start in homes for store in _cache_stores(start))
    return any(map(real.is_relative_to, (*homes, *stores)))


def _cache_stores(folder: Path) -> Iterator[Path]:
    """The folders with the contents of a Hugging Face cache that `folder` lies in.

    `cache/repository/snapshots` has links into `cache/repository/blobs`, and those may be links
    into `cache/blobs`. The results are not resolved, so a link named `blobs` opens no way out.
    """
    for above in (folder, *folder.parents):
        if above.name == "snapshots":
            yield above.parent / "blobs"
        elif above.name.startswith(_REPOSITORY_KINDS):
            yield from (above / "blobs", above.parent / "blobs")
        elif above.name == "blobs" and (above / _SHARED_STORE_MARKER).is_file():
            yield above
            yield from (r / "blobs" for r in above.parent.glob("*--*"))
