"""Reads live PyTorch objects: modules, exported programs and FX graph modules."""

from .reader import read

__all__ = ["read"]
