"""Follows given sizes through a graph: to the shapes it leaves open, and the length of loops."""

from .calls import Sizing, is_call
from .facts import Sizes

__all__ = ["Sizes", "Sizing", "is_call"]
