"""Edits, saves and extracts from ONNX models."""

from .extraction import extract
from .history import History
from .writing import save_model

__all__ = ["History", "extract", "save_model"]
