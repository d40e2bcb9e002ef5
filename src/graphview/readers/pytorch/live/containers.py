"""Finds and replaces the tensors within containers and objects, such as a key-value cache."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Iterator, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

import torch

_OPAQUE = (str, int, float, type(None), torch.nn.Module, type, ModuleType, FunctionType, MethodType)


def named_tensors(result: object) -> dict[str, torch.Tensor]:
    """By dotted path. A path that would not start with a letter starts with `output`."""
    return {
        path if path[:1].isalpha() else f"output.{path}".rstrip("."): tensor
        for path, tensor in tensors_within(result)
    }


def tensors_within(
    item: object, path: str = "", seen: set[int] | None = None
) -> Iterator[tuple[str, torch.Tensor]]:
    seen = set() if seen is None else seen
    if isinstance(item, torch.Tensor):
        yield path, item
    elif id(item) not in seen and not isinstance(item, _OPAQUE):
        seen.add(id(item))
        for key, member in _members(item).items():
            yield from tensors_within(member, f"{path}.{key}".lstrip("."), seen)


def with_tensors(item: Any, tensors: Iterator[torch.Tensor], done: dict[int, Any]) -> Any:
    """A copy with these in place of `tensors_within`. Parts that hold no tensor are shared."""
    if isinstance(item, torch.Tensor):
        return next(tensors)
    if isinstance(item, _OPAQUE) or id(item) in done:
        return done.get(id(item), item)
    done[id(item)] = item
    old = _members(item)
    new = {key: with_tensors(member, tensors, done) for key, member in old.items()}
    if any(new[key] is not member for key, member in old.items()):
        done[id(item)] = _rebuilt(item, new)
    return done[id(item)]


def _members(item: Any) -> Mapping[Any, Any]:
    if isinstance(item, tuple) and hasattr(item, "_asdict"):
        return dict(item._asdict())
    if isinstance(item, list | tuple | deque | set | frozenset):
        return dict(enumerate(item))
    if isinstance(item, Mapping):
        return item
    slots = [name for kind in type(item).__mro__ for name in vars(kind).get("__slots__", ())]
    held = {name: getattr(item, name, None) for name in slots if not name.startswith("__")}
    return {**getattr(item, "__dict__", {}), **held}


def _rebuilt(item: Any, members: dict[Any, Any]) -> Any:
    if isinstance(item, tuple):
        return tuple.__new__(type(item), members.values())
    if isinstance(item, set | frozenset):
        return type(item)(members.values())
    if isinstance(item, Mapping) and not hasattr(item, "__setitem__"):
        return members
    twin: Any = copy.copy(item)
    for key, member in members.items():
        if isinstance(item, list | deque | Mapping):
            twin[key] = member
        else:
            object.__setattr__(twin, key, member)  # A frozen dataclass refuses `setattr`.
    return twin
