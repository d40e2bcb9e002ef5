"""Leaves no mark of a call on a user's module, or on anything else that the call touches."""

from __future__ import annotations

import operator
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy

from .internals import restore_script_attributes, script_attributes, version_keeper
from .modules import ModuleTree
from .tensors import is_plain

Undo = Callable[[], object]
_DEPTH = 5
"""From a module's attributes to a cache, its list of layers, a layer, and that layer's tensors."""
_COPIED_ELEMENTS = 1 << 20
"""A larger buffer is saved only if a recording sees it written to, as parameters are."""
_REGISTRIES = {dict, OrderedDict, set}
_ATOMS = {bool, int, float, str, type(None)}


@contextmanager
def same_random_numbers() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def unchanged(tree: ModuleTree, arguments: object = ()) -> Iterator[None]:
    """On leaving, restores attributes, hooks, buffers, gradients and the random state."""
    snapshot = _Snapshot()
    for module in tree.modules.values():
        snapshot.take(vars(module), 0)
        if isinstance(module, torch.jit.ScriptModule):
            held = script_attributes(module)
            snapshot.undo.append(partial(restore_script_attributes, module, held))
    for tensor in (*tree.parameters.values(), *tree.buffers.values()):
        snapshot.take(tensor, 0)
    snapshot.take(arguments, -2)
    try:
        with same_random_numbers(), torch.set_grad_enabled(torch.is_grad_enabled()):
            yield
    finally:
        for undo in snapshot.undo:
            undo()


def save_memory(tensor: torch.Tensor, undoing: ExitStack) -> None:
    """Saves all the memory that a tensor is a view of, to be put back later."""
    storage = tensor.untyped_storage()
    earlier = storage.clone()

    def put_back() -> None:
        if storage.nbytes() == earlier.nbytes():
            storage.copy_(earlier)

    undoing.callback(version_keeper(tensor))
    undoing.callback(put_back)


class _Snapshot:
    def __init__(self) -> None:
        self.undo: list[Undo] = []
        self._seen: set[int] = set()

    def take(self, item: Any, depth: int) -> None:
        if id(item) in self._seen:
            return
        self._seen.add(id(item))
        kind = type(item)  # `isinstance` would run the code of a proxy object.
        if issubclass(kind, dict):
            self._take_dict(item, depth)
        elif issubclass(kind, torch.Tensor):
            if not is_lazy(item):
                self.undo.append(_tensor_keeper(item))
        elif issubclass(kind, list | set | deque):
            self.undo.append(partial(_refill, item, content := list(item)))
            self._take_all(content, depth)
        elif issubclass(kind, tuple):
            self._take_all(item, depth)
        elif issubclass(kind, torch.Generator):
            self.undo.append(partial(item.set_state, item.get_state()))
        elif kind is np.random.Generator:
            self.undo.append(
                partial(setattr, item.bit_generator, "state", item.bit_generator.state)
            )
        elif kind is np.ndarray:
            if item.flags.writeable and item.size <= _COPIED_ELEMENTS:
                self.undo.append(partial(np.copyto, item, item.copy()))
        elif issubclass(kind, torch.nn.Module):
            self.take(vars(item), 0)
        elif _is_data(kind) and type(held := getattr(item, "__dict__", None)) is dict:
            self.take(held, depth)

    def _take_dict(self, item: dict[Any, Any], depth: int) -> None:
        content = item.copy() if type(item) is dict else dict(item.items())
        self.undo.append(partial(_put_items_back, item, content))
        self._take_all(content.values(), depth)

    def _take_all(self, items: Any, depth: int) -> None:
        if depth < _DEPTH:
            for item in items:
                if type(item) in _REGISTRIES and not item:  # A module has a dozen, for hooks.
                    self.undo.append(item.clear)
                elif type(item) not in _ATOMS:
                    self.take(item, depth + 1)


def _is_data(kind: type) -> bool:
    """Other threads share widgets, and Python's own objects, such as loggers and queues."""
    package = kind.__module__.partition(".")[0]
    is_pythons = package in sys.stdlib_module_names and kind is not SimpleNamespace
    return not (is_pythons or hasattr(kind, "class_traits") or issubclass(kind, type))


def _are_same(now: Any, earlier: Any) -> bool:
    return len(now) == len(earlier) and all(map(operator.is_, now, earlier))


def _refill(holder: Any, content: list[Any]) -> None:
    if not _are_same(holder, content):
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(content)


def _put_items_back(holder: dict[Any, Any], content: dict[Any, Any]) -> None:
    if not (_are_same(holder, content) and _are_same(holder.values(), content.values())):
        holder.clear()
        holder.update(content)


def _tensor_keeper(tensor: torch.Tensor) -> Undo:
    """Parameters are too large to copy. Buffers are copied, as batch norm writes to them unseen."""
    data, is_trained = tensor.data, tensor.requires_grad
    gradient = tensor.grad if tensor.is_leaf else None
    has_data = is_plain(tensor) and not tensor.is_meta
    is_small = not isinstance(tensor, torch.nn.Parameter) and tensor.numel() <= _COPIED_ELEMENTS
    values = data.clone() if has_data and is_small else None

    def put_back() -> None:
        if has_data and not tensor.is_set_to(data):
            tensor.data = data
        if values is not None and not torch.equal(data, values):
            with torch.inference_mode(data.is_inference()):
                data.copy_(values)
        if tensor.is_leaf and tensor.requires_grad != is_trained:
            tensor.requires_grad_(is_trained)
        if tensor.is_leaf and tensor.grad is not gradient:
            tensor.grad = gradient

    return put_back
