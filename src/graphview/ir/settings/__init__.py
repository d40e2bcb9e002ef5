"""The parameters of operators, in types that every format shares. `settings_of` gives a node's.

- Which operator of a kind it is, such as max or average pooling, is the node's `Meaning`.
- An input is named by its index in `Node.inputs`. Where one is optional, None means it is absent.
- Any other None means that the source does not tell. Nothing is guessed.
- An axis counts from the front where the rank is known. Otherwise it may be negative.
"""

from .control import Loop, Member, Tuple
from .elements import (
    Binary,
    Clip,
    Dropout,
    Operand,
    Range,
    Reduction,
    Select,
    Softmax,
    Swish,
    TopK,
)
from .layers import (
    Attention,
    BinaryLoss,
    ClassLoss,
    Contraction,
    Convolution,
    Factor,
    ImageAxes,
    Integers,
    Lookup,
    Normalization,
    Pool,
    Projection,
    Recurrence,
)
from .layout import (
    END,
    Broadcast,
    Concatenation,
    Fill,
    Filter,
    Pad,
    Points,
    Rebatch,
    Repeat,
    Reshape,
    Resize,
    ShapeQuery,
    Slice,
    Span,
    Split,
    Tile,
    Transposition,
    Triangle,
)

Settings = (
    Attention
    | Binary
    | Broadcast
    | BinaryLoss
    | ClassLoss
    | Clip
    | Concatenation
    | Contraction
    | Convolution
    | Dropout
    | Fill
    | Filter
    | Lookup
    | Loop
    | Member
    | Normalization
    | Pad
    | Points
    | Pool
    | Range
    | Rebatch
    | Recurrence
    | Reduction
    | Repeat
    | Reshape
    | Resize
    | Select
    | ShapeQuery
    | Slice
    | Softmax
    | Split
    | Swish
    | Tile
    | TopK
    | Transposition
    | Triangle
    | Tuple
)

__all__ = [
    "END",
    "Attention",
    "Binary",
    "BinaryLoss",
    "Broadcast",
    "ClassLoss",
    "Clip",
    "Concatenation",
    "Contraction",
    "Convolution",
    "Dropout",
    "Factor",
    "Fill",
    "Filter",
    "ImageAxes",
    "Integers",
    "Lookup",
    "Loop",
    "Member",
    "Normalization",
    "Operand",
    "Pad",
    "Points",
    "Pool",
    "Projection",
    "Range",
    "Rebatch",
    "Recurrence",
    "Reduction",
    "Repeat",
    "Reshape",
    "Resize",
    "Select",
    "Settings",
    "ShapeQuery",
    "Slice",
    "Softmax",
    "Span",
    "Split",
    "Swish",
    "Tile",
    "TopK",
    "Transposition",
    "Triangle",
    "Tuple",
]
