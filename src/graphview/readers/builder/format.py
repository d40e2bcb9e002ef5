"""Declares the graphs that a `Builder` describes."""

from __future__ import annotations

from ..common.declaration import Format

FORMAT = Format(
    "builder",
    "graphview.readers.builder.reader",
    title="Builder",
    classes=("graphview.Builder",),
    is_suggested=False,
)
