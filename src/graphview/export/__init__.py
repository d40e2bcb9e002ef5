"""Turns a view into files. Each format's libraries are imported when it is first asked for."""

from .saving import FORMATS, format_of, render, save
from .state import ViewState

__all__ = ["FORMATS", "ViewState", "format_of", "render", "save"]
