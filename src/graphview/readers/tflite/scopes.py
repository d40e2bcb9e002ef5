"""Finds an operator's name and scope in the name of the tensor that it writes."""

from __future__ import annotations

import re
from typing import NamedTuple

# The source operators that a builtin comes from, where they are not spelt like it.
_SOURCES = {
    "CONV_2D": "conv",
    "CONV_3D": "conv",
    "TRANSPOSE_CONV": "conv",
    "CONV_3D_TRANSPOSE": "conv",
    "DEPTHWISE_CONV_2D": "depthwise|conv",
    "FULLY_CONNECTED": "matmul|einsum|dotgeneral",
    "BATCH_MATMUL": "matmul|batchmatmul|einsum|dotgeneral",
    "MAX_POOL_2D": "maxpool",
    "AVERAGE_POOL_2D": "avgpool",
    "CONCATENATION": "concat",
    "LOGISTIC": "sigmoid|logistic",
    "DIV": "truediv|realdiv|div",
}
_ACTIVATION = re.compile(r"(relu|tanh)[\d_]*$", re.IGNORECASE)
# PyTorch's converter writes each module as `package.Class_attribute`.
_MODULE = re.compile(r"(?:\w+\.)+([A-Z][^\W_]*)(?:_(.+))?")


class OperatorOrigin(NamedTuple):
    name: str
    scope: tuple[str, ...]
    classes: tuple[str, ...]
    """The class behind each level of the scope, if the name gives them."""
    sources: tuple[str, ...]
    """All the source operators that the converter merged into this one."""


def origin_of(op: str, tensor_name: str) -> OperatorOrigin:
    """The converter joins names with `;`: what it folded in comes first, the operator last.

    Names of other layers turn up in between, through constants that they happen to share.
    """
    sources = tuple(dict.fromkeys(n for n in tensor_name.split(";") if n and not n.isdigit()))
    wanted = re.compile(_SOURCES.get(op) or re.escape(op.replace("_", "").lower()))

    def fitness(source: str) -> tuple[bool, bool, bool]:
        path, _, last = source.rpartition("/")
        is_same_kind = wanted.match(last.replace("_", "").lower())
        return bool(path), bool(is_same_kind), not _ACTIVATION.match(last)

    name = max(reversed(sources), key=fitness, default="")
    pieces = [piece for piece in name.split("/") if piece]
    modules = [match for piece in pieces if (match := _MODULE.fullmatch(piece))]
    if modules and len(modules) == len(pieces):
        scope = tuple(module[2] or module[1] for module in modules)
        return OperatorOrigin(name, scope, tuple(module[1] for module in modules), sources)
    return OperatorOrigin(name, tuple(pieces[:-1]), (), sources)
