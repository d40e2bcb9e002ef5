"""Reads attention masks and position indices by evaluating the operators that compute them."""

from .patterns import Mask
from .reading import counts_positions, read_mask

__all__ = ["Mask", "counts_positions", "read_mask"]
