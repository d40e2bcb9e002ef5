"""Shape inference: `frames` follows calls and control flow, and an engine does the rest."""

from .table import type_table

__all__ = ["type_table"]
