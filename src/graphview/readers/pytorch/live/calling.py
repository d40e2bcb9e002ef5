"""Calls a user's module on example inputs, and leaves no mark on it."""

from __future__ import annotations

import copy
import inspect
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import torch

from ....ir import ModelError
from .internals import pytree
from .tensors import from_array, named_tensors


@dataclass(frozen=True)
class ModuleArguments:
    """A module's arguments, flattened. `names` labels the leaves that are tensors, by position."""

    leaves: list[Any]
    structure: pytree.TreeSpec
    names: dict[int, str]

    @classmethod
    def of(cls, module: torch.nn.Module, inputs: Any) -> ModuleArguments:
        signature = inspect.signature(module.forward)
        name = type(module).__name__
        if isinstance(inputs, tuple | list) and inputs and all(type(x) is int for x in inputs):
            raise ModelError(
                f"inputs= holds no tensor. If {inputs} is a shape, pass torch.randn({inputs})."
            )
        args, kwargs = _split(signature, inputs)
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ModelError(
                f"inputs= does not fit {name}.forward({', '.join(signature.parameters)}): {error}. "
                "Pass a tensor, a tuple of arguments, or a dict of them by name."
            ) from error
        positional = [
            p.name
            for p in signature.parameters.values()
            if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        ]
        paths, structure = pytree.tree_flatten_with_path((args, kwargs))
        leaves = [from_array(x) if isinstance(x, np.ndarray) else x for _, x in paths]
        names = {}
        for index, (path, _) in enumerate(paths):
            if isinstance(leaves[index], torch.Tensor):
                first, *rest = (astuple(step)[0] for step in path[1:])
                if isinstance(first, int):
                    first = positional[first] if first < len(positional) else f"input_{first}"
                names[index] = ".".join(map(str, (first, *rest)))
        return cls(leaves, structure, names)

    def tensors(self) -> list[torch.Tensor]:
        return [self.leaves[index].detach().clone() for index in self.names]

    def arguments(self, tensors: Sequence[torch.Tensor]) -> tuple[Any, Any]:
        """Returns `args` and `kwargs` with these tensors in place of the example's.

        Other objects that hold tensors are copied, since a module may write to what it is given.
        """
        given = dict(zip(self.names, tensors, strict=True))
        leaves = [given[i] if i in given else _copied(x) for i, x in enumerate(self.leaves)]
        args, kwargs = pytree.tree_unflatten(leaves, self.structure)
        return args, kwargs


def _copied(leaf: object) -> object:
    held = named_tensors(leaf).values()
    return copy.deepcopy(leaf, {id(t): t.detach().clone() for t in held}) if held else leaf


def _split(signature: inspect.Signature, inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Returns `args` and `kwargs`. A dict or list is spread, unless it fits only as a whole."""
    if isinstance(inputs, tuple):
        return inputs, {}
    if not isinstance(inputs, Mapping | list):
        return (inputs,), {}
    args, kwargs = ((), dict(inputs)) if isinstance(inputs, Mapping) else (tuple(inputs), {})
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        required = [p for p in signature.parameters.values() if p.default is p.empty]
        if len(required) == 1 and required[0].name not in kwargs:
            return (kwargs or inputs,), {}
    return args, kwargs


def state_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Parameters, buffers, and tensors that are plain attributes."""
    plain = {
        f"{path}.{name}".lstrip("."): item
        for path, child in module.named_modules()
        for name, item in vars(child).items()
        if isinstance(item, torch.Tensor)
    }
    return dict(module.named_parameters()) | dict(module.named_buffers()) | plain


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
def unchanged(module: torch.nn.Module) -> Iterator[None]:
    """Restores a module's attributes, hooks and buffers, and the random state, on leaving.

    Parameters are not restored, because they are too large to copy in advance.
    """
    holders: list[Any] = [vars(child) for child in module.modules()]
    holders += [x for held in holders for x in held.values() if isinstance(x, dict | list)]
    contents: list[Any] = [dict(x) if isinstance(x, dict) else list(x) for x in holders]
    tensors = [t for t in state_of(module).values() if not isinstance(t, torch.nn.Parameter)]
    values = [tensor.detach().clone() for tensor in tensors]
    try:
        with same_random_numbers():
            yield
    finally:
        for holder, content in zip(holders, contents, strict=True):
            if isinstance(holder, list):
                holder[:] = content
            elif type(holder).__module__ in ("builtins", "collections"):
                for key in holder.keys() - content.keys():
                    del holder[key]
                for key, item in content.items():
                    holder[key] = item
        for tensor, value in zip(tensors, values, strict=True):
            put_back(tensor, value)


def put_back(tensor: torch.Tensor, value: torch.Tensor) -> None:
    """Gives a tensor its earlier value, through `data` so that autograd sees no write."""
    if tensor.is_meta or tensor.layout != torch.strided:
        return
    with torch.inference_mode(tensor.is_inference()):
        if tensor.shape != value.shape:
            tensor.data = value
        elif not torch.equal(tensor, value):
            tensor.data.copy_(value)
