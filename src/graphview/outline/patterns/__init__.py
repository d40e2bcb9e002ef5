"""Recognises the textbook's blocks from structure, shapes and constants, and never from names."""

from .recognising import SMALL_MODEL, recognise

__all__ = ["SMALL_MODEL", "recognise"]
