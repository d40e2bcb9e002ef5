"""The tree of groups over each graph, made from the IR alone.

`patterns` recognises blocks, `scopes` groups them as their author did, `fitting` stacks and gathers
the result, and `titles` says what each box is.
"""

from .fitting.top import SHOWN_WHOLE, WRAPPER_SHARE
from .folding import is_lookup
from .modules import Modules, dotted, dotted_paths
from .outliner import Outliner
from .patterns import SMALL_MODEL
from .tree import Group, Leaf, Outline, Part, Wire, part_key, walk

__all__ = [
    "SHOWN_WHOLE",
    "SMALL_MODEL",
    "WRAPPER_SHARE",
    "Group",
    "Leaf",
    "Modules",
    "Outline",
    "Outliner",
    "Part",
    "Wire",
    "dotted",
    "dotted_paths",
    "is_lookup",
    "part_key",
    "walk",
]
