"""Graphs that people describe themselves, through the public `Builder`."""

from .builder import Builder
from .reader import read

__all__ = ["Builder", "read"]
