"""The view as DOT, for other tools to lay out. Images do not use this package."""

from .split import split_dot
from .writing import to_dot

__all__ = ["split_dot", "to_dot"]
