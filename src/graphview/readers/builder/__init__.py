"""Graphs that people describe themselves, through the public `Builder`."""

from .builder import Builder

__all__ = ["Builder"]
