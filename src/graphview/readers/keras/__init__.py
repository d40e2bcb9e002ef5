"""Reads Keras 2 and 3: live models, and `.keras`, HDF5 and JSON files."""

from ...ir import Model
from ..common.source import Source
from .files import read_file
from .live import read_live

__all__ = ["read"]


def read(source: Source) -> Model:
    return read_file(source, source.content) if source.content else read_live(source)
