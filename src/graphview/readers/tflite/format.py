"""Declares LiteRT's flatbuffer files."""

from __future__ import annotations

from ..common.declaration import Format

FORMAT = Format(
    "tflite",
    "graphview.readers.tflite.reader",
    title="LiteRT",
    suffixes=(".tflite", ".lite"),
    sniff=lambda source: source.head[4:8] == b"TFL3",  # The flatbuffer's file identifier.
    has_signatures=True,
    abilities={"run": "graphview.runtime.tflite"},
)
