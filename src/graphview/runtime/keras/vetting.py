"""Decides whether Keras may load a file. A model must reach no other file and no other code.

Keras's safe mode has had many gaps, so this allows only what is known to be harmless, whatever
version is installed.
"""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from ...readers.common.source import Content
from ...readers.keras.internals import computing_names, is_computing_module
from ...readers.keras.weights import ARCHIVE_WEIGHTS, WeightFile, text

SAFE_VERSIONS = "3.12.1, 3.13.2 or later"
# How a config writes plain data.
_DATA = {
    *("__keras_tensor__", "__tensor__", "__numpy__", "__bytes__"),
    *("__ellipsis__", "__slice__", "__tuple__", "TensorShape"),
}


def is_safe_version(version: str) -> bool:
    """Whether a release of Keras has the fixes of GHSA-4f3f-g24h-fr8m and GHSA-xfhx-r7ww-5995.

    They came in 3.13.2, and were carried back to 3.12.1.
    """
    numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
    return (3, 12, 1) <= numbers < (3, 13) or numbers >= (3, 13, 2)


def hazard_in(content: Content, keras: Any, *, is_archive: bool) -> str | None:
    """Describes the first thing in a `.keras` or HDF5 file that must not be loaded."""
    weights = WeightFile(content, in_archive=is_archive)
    if is_archive:
        with content.open() as stream, zipfile.ZipFile(stream) as archive:
            members, config = archive.namelist(), json.loads(archive.read("config.json"))
        if escaping := next(filter(_leaves_folder, members), None):
            return f"the member {escaping!r}, which would be unpacked outside its folder"
        if ARCHIVE_WEIGHTS not in members:
            return f"no {ARCHIVE_WEIGHTS}"
        config.pop("compile_config", None)  # The model is not compiled, so Keras drops this too.
    else:
        with weights.open() as file:
            config = json.loads(text(file.attrs["model_config"]))
    if outside := weights.outside_reference():
        return f"the weight {outside!r}, which refers to another file"
    names = computing_names(keras)
    return next(filter(None, (_hazard_of(entry, names) for entry in _entries(config))), None)


def _leaves_folder(member: str) -> bool:
    path = PureWindowsPath(member)  # It takes both kinds of slash.
    return bool(path.anchor) or ".." in path.parts


def _entries(config: Any) -> Iterator[dict[str, Any]]:
    """Every dict in a config, at any depth."""
    pending = [config]
    for item in pending:
        if isinstance(item, dict):
            yield item
            pending += item.values()
        elif isinstance(item, list):
            pending += item


def _hazard_of(entry: dict[str, Any], allowed: set[str]) -> str | None:
    if isinstance(vocabulary := entry.get("vocabulary"), str):
        return f"a layer that reads its vocabulary from the file {vocabulary!r}"
    if "class_name" not in entry or (kind := str(entry["class_name"])) in _DATA:
        return None
    name = str(entry.get("config")) if kind == "function" else kind
    module = entry.get("module") or "keras"
    if name not in allowed:
        return f"{name!r}, which can run other code or read other files"
    if not (module in ("keras", "builtins") or is_computing_module(str(module))):
        return f"{name!r} from the module {module!r}"
    if (registered := entry.get("registered_name")) not in (None, kind, name):
        return f"the custom object {registered!r}"
    return None
