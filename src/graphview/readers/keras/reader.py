"""Reads a Keras source, whether it is a file or a live model."""

from __future__ import annotations

from ...ir import Model
from ..common.source import Source
from .files import read_file
from .live import read_live


def read(source: Source) -> Model:
    return read_file(source, source.content) if source.content else read_live(source)
