"""Reads TensorFlow's graphs, from files and from live objects."""

from .reader import read

__all__ = ["read"]
