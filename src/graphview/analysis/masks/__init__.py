"""Reads attention masks and position indices by evaluating the operators that compute them."""

from .reading import Mask, counts_positions, read_mask

__all__ = ["Mask", "counts_positions", "read_mask"]
