"""Undoable edits of a model, saving it, and the extraction of a part as a model of its own.

Importing this package imports no format's library.
"""

from .entry import editing_obstacle, extract, save_model, start_history
from .errors import EditError

__all__ = ["EditError", "editing_obstacle", "extract", "save_model", "start_history"]
