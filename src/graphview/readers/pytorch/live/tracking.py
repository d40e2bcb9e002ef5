"""Which node made each tensor, and which tensors share memory. It keeps no tensor alive."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import fx
from torch.multiprocessing.reductions import StorageWeakRef

from .tensors import is_plain


@dataclass(eq=False, slots=True)
class Memory:
    """One block, which several tensors may view."""

    is_foreign: bool
    """Whether it is older than the call, and not yet saved."""
    is_hollow: bool = False
    """Whether it holds no meaningful values, because computing them was spared."""
    makers: dict[object, fx.Node] = field(default_factory=dict)
    """By the part of the block that a tensor covers."""


class _Entry(NamedTuple):
    tensor: weakref.ref[torch.Tensor]
    maker: fx.Node
    memory: Memory


class Tracker:
    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._memories: dict[StorageWeakRef, Memory] = {}

    def note(self, tensor: torch.Tensor, maker: fx.Node, *, is_foreign: bool = False) -> Memory:
        """`is_foreign` applies to memory that has not been seen before."""
        memory = self._look_up(tensor, is_foreign)
        self._entries[id(tensor)] = _Entry(weakref.ref(tensor), maker, memory)
        if _has_memory(tensor):
            memory.makers[_extent(tensor)] = maker
        return memory

    def maker(self, tensor: torch.Tensor) -> fx.Node | None:
        entry = self._entries.get(id(tensor))
        return entry.maker if entry and entry.tensor() is tensor else None

    def maker_of_twin(self, tensor: torch.Tensor) -> fx.Node | None:
        """`x.data` and a tensor that autograd has saved are new objects, known by their memory."""
        return self.memory(tensor).makers.get(_extent(tensor)) if _has_memory(tensor) else None

    def memory(self, tensor: torch.Tensor, *, is_foreign: bool = True) -> Memory:
        entry = self._entries.get(id(tensor))
        return (
            entry.memory
            if entry and entry.tensor() is tensor
            else self._look_up(tensor, is_foreign)
        )

    def _look_up(self, tensor: torch.Tensor, is_foreign: bool) -> Memory:
        if not _has_memory(tensor):
            return Memory(is_foreign=False)
        block = StorageWeakRef(tensor.untyped_storage())
        if (memory := self._memories.get(block)) is None:
            memory = self._memories[block] = Memory(is_foreign and not tensor.is_meta)
        return memory


def _has_memory(tensor: torch.Tensor) -> bool:
    if is_plain(tensor):
        return True
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    is_special = is_wrapper or tensor.is_nested or torch.nn.parameter.is_lazy(tensor)
    return tensor.layout is torch.strided and not is_special


def _extent(tensor: torch.Tensor) -> object:
    return tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype
