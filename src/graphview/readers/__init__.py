"""One reader per format, in one registry. Nothing else knows a file format."""

from .registry import load

__all__ = ["load"]
