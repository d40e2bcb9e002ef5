"""Imports the packages that only some formats need."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

from ...ir import ModelError


def require(module_name: str, extra: str) -> ModuleType:
    """Imports a module, or raises `ModelError` naming the extra that installs it."""
    try:
        return import_module(module_name)
    except ImportError as error:
        raise ModelError(
            f"This model needs the package {module_name.partition('.')[0]}, which cannot be "
            f"imported ({error}). Install GraphView's [{extra}] extra: "
            f'`pip install ".[{extra}]"` in its clone, or `pip install "WHEEL[{extra}]"` '
            "with the path of its wheel."
        ) from error
