"""Reads TFLite from a path or bytes."""

from .reader import read

__all__ = ["read"]
