"""Every use of PyTorch's private API. Check this file when PyTorch is upgraded."""

from __future__ import annotations

from typing import Any

import torch
from torch import fx
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

__all__ = [
    "TorchDispatchMode",
    "flattens_arguments",
    "is_fake",
    "pytree",
    "schema_of",
    "uncompiled",
]


def schema_of(operator: object) -> Any:
    """An ATen operator's signature, or None for any other callable."""
    return getattr(operator, "_schema", None)


def uncompiled(module: torch.nn.Module) -> torch.nn.Module:
    """The module inside `torch.compile`'s wrapper, or the module itself if it has none."""
    return getattr(module, "_orig_mod", module)


def flattens_arguments(module: fx.GraphModule) -> bool:
    """Whether the graph takes the leaves of nested arguments, as one from an export does."""
    return hasattr(module, "_in_spec")


def is_fake(tensor: torch.Tensor) -> bool:
    """Whether the tensor is tracing's stand-in, which has a type and no data."""
    return isinstance(tensor, torch._subclasses.FakeTensor)
