"""Opens a source, finds its format, and calls that format's reader."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ..gc_pause import gc_paused
from ..ir import Model, ModelError
from .common.declaration import Format
from .common.dot import is_dot
from .common.dot_files import foreign_dot, read_dot
from .common.encoded import Encoded
from .common.failures import refusal_of
from .common.refusals import WITHOUT_DATA, WITHOUT_READER, check_refusals
from .common.source import HEAD_BYTES, Content, MemoryFile, Source, StampedFile
from .formats import FORMATS
from .plugins import installed_formats


def load(
    source: object, *, inputs: Any = None, format: str | None = None, signature: str | None = None
) -> Model:
    """Reads a model from a path, bytes or a live object.

    `inputs` gives example inputs to a live model that needs tracing. `format` names the reader,
    which is otherwise chosen by content and suffix. `signature` chooses among a model's entry
    points. Raises `ModelError` for a source that cannot be shown, and `FileNotFoundError` for a
    missing file. A live model that fails on its inputs raises `ModelError` too.
    """
    model = read_source(source, inputs=inputs, format=format, signature=signature)
    if model.failure and model is not source:
        raise refusal_of(model.name, model.failure)
    return model


def read_source(
    source: object, *, inputs: Any = None, format: str | None = None, signature: str | None = None
) -> Model:
    """Like `load`, but a live model that fails gives what ran, with its `failure`."""
    named = None if format is None else _named(format)
    if isinstance(source, Model):
        if signature is not None:
            raise ModelError("A Model has its signature already. Pass signature= with its source.")
        return source
    opened = _open(source, inputs)
    chosen = _recognise(opened, named)
    if chosen.yields_to_plugins:
        file_name = opened.path.name.lower() if opened.path else ""
        chosen = _plugin_for(f".{named.name}" if named else file_name) or chosen
    if signature is not None and not chosen.has_signatures:
        raise ModelError(f"The {chosen.name} format has no signatures. Leave signature= out.")
    if isinstance(inputs, Encoded) and not chosen.takes_encoded:
        with suppress(ModelError):  # A model that states its inputs stays free in their sizes.
            return read_source(source, format=format, signature=signature)
        opened = replace(opened, inputs=inputs.plain)
    with gc_paused():
        reader = chosen.reader
        read = import_module(reader).read if isinstance(reader, str) else reader
    model: Model = read(replace(opened, signature=signature))
    if opened.path:
        model = replace(model, files=(opened.path, *model.files))
    return model if chosen.is_plugin else replace(model, format=chosen.name)


def versions_in(source: object) -> Mapping[str, object] | None:
    """The labelled sources in a folder that some format takes for a sequence of versions."""
    if isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source)):
        folder = _open(source, None)
        for entry in FORMATS:
            if entry.versions and (found := entry.versions(folder)):
                return found
    return None


def _address_of(name: str) -> str | None:
    """`hf://org/name` for that text, and for what `Path` makes of it."""
    scheme, slash, rest = name.replace(os.sep, "/").partition(":/")
    is_known = slash and any(scheme == entry.scheme for entry in FORMATS if entry.scheme)
    return f"{scheme}://{rest.removeprefix('/')}" if is_known else None


def _all_formats() -> Iterator[Format]:
    """Yields the built-in formats, and only then searches other packages for theirs."""
    yield from FORMATS
    yield from installed_formats()


def _named(name: str) -> Format:
    for entry in _all_formats():
        if entry.name == str(name).lower():
            return entry
    raise ModelError(f"There is no format {name!r}. Leave it out, or pass one of: {_names()}.")


def _names() -> str:
    return ", ".join(entry.name for entry in _all_formats() if entry.is_suggested)


def _open(source: object, inputs: Any) -> Source:
    path = None
    content: Content
    if isinstance(source, bytes | bytearray | memoryview):
        content = MemoryFile(bytes(source))
    elif isinstance(source, str) and "\n" in source.strip():  # The model's text, not its path.
        content = MemoryFile(source.encode())
    elif isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        if address := _address_of(name):
            return Source(address=address, inputs=inputs)
        if name.startswith(("http://", "https://")):
            raise ModelError(f"{name} is a URL. Download the file and pass its path.")
        path = Path(os.path.expanduser(name)).absolute()
        if path.is_dir():
            return Source(path, inputs=inputs)
        content = StampedFile.of(path)
    else:
        return Source(live=source, inputs=inputs)
    head = content.read(0, HEAD_BYTES) if content.size else b""
    opened = Source(path, content, head, inputs=inputs)
    check_refusals(opened, WITHOUT_DATA)
    return opened


def _recognise(source: Source, named: Format | None) -> Format:
    if named and named.is_plugin:
        return named
    candidates = [named] if named else FORMATS
    if source.address:
        for entry in candidates:
            if entry.scheme and source.address.startswith(f"{entry.scheme}:"):
                return entry
        raise ModelError(f"{source.address} is an address, not a file. Leave format= out.")
    if source.content:
        if named and not (named.sniff and named.sniff(source)):
            check_refusals(source, WITHOUT_READER)
        return named or _recognise_content(source)
    if source.path:
        for entry in candidates:
            if entry.folder and entry.folder(source):
                return entry
        if not named and (added := _plugin_for(source.path.name.lower())):
            return added
        raise ModelError(f"{source.path} is a folder, not a model. Pass the model file inside it.")
    for entry in candidates:
        if entry.reads_object(source.live):
            return entry
    classes = ", ".join(name for entry in candidates for name in entry.classes)
    raise ModelError(
        f"An object of type {type(source.live).__name__} cannot be shown. "
        f"Pass a model file's path, its bytes, or one of: {classes}."
    )


def _plugin_for(file_name: str) -> Format | None:
    """The format from another package with the longest suffix that the name has."""
    matches = [entry for entry in installed_formats() if file_name.endswith(entry.suffixes)]
    return max(matches, key=lambda entry: len(entry.name), default=None)


def _recognise_content(source: Source) -> Format:
    """Goes by the first bytes, then by the suffix, whose reader explains a damaged file."""
    name = source.path.name.lower() if source.path else ""
    by_suffix = [entry for entry in FORMATS if name.endswith(entry.suffixes)]
    for entry in by_suffix + FORMATS:
        if entry.sniff and entry.sniff(source):
            return entry
    if not by_suffix and (added := _plugin_for(name)):
        return added
    check_refusals(source, WITHOUT_READER)
    if is_dot(source.head) or name.endswith((".dot", ".gv")):
        read_dot(source)  # Reports a syntax error, which may be why no format knew it.
        raise foreign_dot(source)
    if by_suffix:
        return by_suffix[0]
    raise ModelError(
        f"{source.label} is in an unknown format. Export the model to one of: {_names()}. "
        "If it is one already, name it with format=."
    )
