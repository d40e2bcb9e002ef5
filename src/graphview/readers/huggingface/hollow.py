"""Builds a module on the meta device, where tensors have types and no data."""

from __future__ import annotations

import threading
from collections.abc import Callable
from itertools import count
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ...ir import ModelError
from ..pytorch.live.tensors import lazy_data, lend_data

MAX_MODULES = 200_000
"""A model with a module for each of 256 experts in 60 layers has a third of this."""
_LARGEST_TABLE = 1 << 22
"""It allows a stored mask of 2,048 tokens."""
_ALL_TABLES = 1 << 25
_TABLE_MAKERS = {
    *(torch.arange, torch.linspace, torch.logspace, torch.tensor, torch.as_tensor),
    *(torch.ones, torch.zeros, torch.full, torch.eye, torch.hann_window),
}
_RANDOM_FILLS = {"normal_", "uniform_", "trunc_normal_", "kaiming_uniform_", "kaiming_normal_"}


def build_hollow(construct: Callable[[], torch.nn.Module]) -> torch.nn.Module:
    """The module, in evaluation mode. What no checkpoint holds, such as positions, keeps its data.

    A constructor that mixes such tables with weights cannot have them, and is run again without.
    """
    with torch.random.fork_rng([]):
        try:
            module = _construct(construct, _ALL_TABLES)
        except RuntimeError:
            module = _construct(construct, 0)
    _move_to_meta(module)
    return module.eval()


def _construct(construct: Callable[[], torch.nn.Module], budget: int) -> torch.nn.Module:
    thread, made = threading.get_ident(), count(1)

    def bound(*_: object) -> None:
        if threading.get_ident() == thread and next(made) > MAX_MODULES:
            raise ModelError(
                f"The configuration asks for more than the limit of {MAX_MODULES:,} modules. "
                "Lower its numbers of layers or experts."
            )

    hook = torch.nn.modules.module.register_module_module_registration_hook(bound)
    with hook, torch.device("meta"), _RealTables(budget):
        return construct()


class _RealTables(TorchFunctionMode):  # type: ignore[misc]
    """Computes small tables for real, as constructors read some, and skips random fills."""

    def __init__(self, budget: int) -> None:
        super().__init__()
        self._budget = budget

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", "") in _RANDOM_FILLS:
            filled = args[0] if args else kwargs["tensor"]
            if filled.is_meta:  # The meta device's kernels for these are slow.
                return filled
        result = func(*args, **kwargs)
        is_table = func in _TABLE_MAKERS and result.is_meta and kwargs.get("device") is None
        if is_table and result.numel() <= min(self._budget, _LARGEST_TABLE):
            self._budget -= result.numel()
            return func(*args, **kwargs | {"device": "cpu"})
        return result


def _move_to_meta(root: torch.nn.Module) -> None:
    """What a checkpoint would replace loses its first values, since they are not the model's."""
    stored = {id(tensor) for tensor in root.state_dict(keep_vars=True).values()}
    twins: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
    for module in root.modules():
        held = [
            *module.named_parameters(recurse=False, remove_duplicate=False),
            *module.named_buffers(recurse=False, remove_duplicate=False),
            *vars(module).items(),
        ]
        for name, tensor in held:
            if isinstance(tensor, torch.Tensor) and not tensor.is_meta:
                if id(tensor) not in twins:
                    twin = tensor.detach().to("meta")
                    if isinstance(tensor, torch.nn.Parameter):
                        twin = torch.nn.Parameter(twin, tensor.requires_grad)
                    elif id(tensor) not in stored and tensor.grad_fn is None:
                        lend_data(twin, lazy_data(tensor))
                    twins[id(tensor)] = tensor, twin
                setattr(module, name, twins[id(tensor)][1])
