"""Reads an IL or DOT dump, or the last pass of a dump folder."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from ...ir import Model, ModelBuilder
from ..common.dot import DotError, is_dot
from ..common.limits import MAX_NESTING, too_deep
from ..common.source import Source, StampedFile
from .graphs import Graphs
from .il import parse_il
from .passes import find_passes
from .program import DumpError, Function
from .tables import parse_tables


def read(source: Source) -> Model:
    name = re.sub("^(Start|End)_", "", source.path.stem) if source.path else "nncase"
    if source.content is None:
        source = _file([*find_passes(source).values()][-1])
    model = ModelBuilder(name, "nncase IL")
    main = _parse(source, model)
    if source.path and is_dot(source.head):
        _attach_bodies(main, source.path, model)
    Graphs(model).main(main)
    return model.finish(native=source.path)


def _file(path: Path) -> Source:
    content = StampedFile.of(path)
    return Source(path, content, content.read(0, 256))


def _parse(source: Source, model: ModelBuilder) -> Function:
    text = source.content.read().decode("utf-8-sig", "replace") if source.content else ""
    try:
        return parse_tables(text, "main") if is_dot(source.head) else parse_il(text, model.warn)
    except (DumpError, DotError) as error:
        raise source.damaged("nncase", str(error)) from None


def _attach_bodies(main: Function, path: Path, model: ModelBuilder) -> None:
    """The DOT form puts each body in a file beside the caller's, named after both."""
    unread = {file.stem: file for file in path.parent.glob("*.[dD][oO][tT]")}
    pending = [(main, 0)]
    while pending:
        function, level = pending.pop()
        if level > MAX_NESTING:
            raise too_deep("functions", MAX_NESTING)
        calls = [(call, call.callee.name) for call in function.statements if call.callee]
        counts = Counter(name for _, name in calls)
        for call, name in calls:
            # Functions that share a name overwrite each other's file.
            if counts[name] == 1 and (file := unread.pop(f"{path.stem}_{name}", None)):
                model.files.append(file)
                call.callee = _parse(_file(file), model)
                call.callee.name = name
                pending.append((call.callee, level + 1))
