"""Lays a folder out as Hugging Face's cache does."""

import hashlib
import os

REVISIONS = ("a" * 40, "b" * 40)


def cached(folder, cache, *, shared):
    """Returns two snapshots of the folder, whose files are links.

    With `shared`, the links go on into the store that Xet shares between repositories.
    """
    repository = cache / "models--org--net"
    for file in filter(os.path.isfile, folder.rglob("*")):
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        blob = stored = repository / "blobs" / digest
        if shared:
            stored = cache / "blobs" / digest[:2] / digest
            link(blob, stored)
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.write_bytes(file.read_bytes())
        for revision in REVISIONS:
            link(repository / "snapshots" / revision / file.relative_to(folder), blob)
    if shared:
        (cache / "blobs" / ".huggingface-shared-blobs").write_text("1\n")
    return [repository / "snapshots" / revision for revision in REVISIONS]


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def contents(folder):
    """What every file under a folder holds, through links too."""
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
