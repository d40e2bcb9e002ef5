"""The tree of groups over each graph, made from the IR alone."""

from .folding import is_lookup
from .outliner import Outliner
from .scopes import WRAPPER_SHARE
from .tree import Group, Leaf, Outline, Part, Wire, part_key, walk

__all__ = [
    "WRAPPER_SHARE",
    "Group",
    "Leaf",
    "Outline",
    "Outliner",
    "Part",
    "Wire",
    "is_lookup",
    "part_key",
    "walk",
]
