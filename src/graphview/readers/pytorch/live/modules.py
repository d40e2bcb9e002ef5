"""A module's submodules and the tensors that they hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import torch
from torch.nn.parameter import is_lazy

from .internals import members, script_attributes
from .packed import Packed, unpack


class ModuleTree:
    """Reads the registries themselves, as a class may shadow `parameters` or `modules`.

    What has several names is listed once, under the first, in PyTorch's order.
    """

    def __init__(self, root: torch.nn.Module) -> None:
        self.root = root
        self.modules: dict[str, torch.nn.Module] = {}
        self.paths: defaultdict[int, list[str]] = defaultdict(list)
        """By a module's id, all its names."""
        self._visit("", root, ())
        self.parameters = self._tensors("parameters")
        self.buffers = self._tensors("buffers")

    def _visit(self, path: str, module: torch.nn.Module, outer: tuple[int, ...]) -> None:
        if id(module) not in self.paths:
            self.modules[path] = module
        self.paths[id(module)].append(path)
        outer = (*outer, id(module))
        for name, child in members(module, "modules"):
            if id(child) not in outer:  # A layer may keep a reference to its parent.
                self._visit(joined(path, name), child, outer)

    def _tensors(self, kind: str) -> dict[str, torch.Tensor]:
        first: dict[int, tuple[str, torch.Tensor]] = {}
        for path, module in self.modules.items():
            for name, tensor in members(module, kind):
                first.setdefault(id(tensor), (joined(path, name), tensor))
        return dict(first.values())

    def _attributes(self) -> Iterator[tuple[str, str, object]]:
        for path, module in self.modules.items():
            is_scripted = isinstance(module, torch.jit.ScriptModule)
            for name, item in (script_attributes(module) if is_scripted else vars(module)).items():
                if issubclass(type(item), torch.Tensor) or type(item) is torch.ScriptObject:
                    yield path, name, item

    @cached_property
    def attribute_names(self) -> dict[int, str]:
        """By id, the names of tensors that are plain attributes."""
        found = reversed(list(self._attributes()))
        return {id(item): joined(path, name) for path, name, item in found}

    @cached_property
    def packed(self) -> dict[int, Packed]:
        """The weights of quantised layers, by the hash of the object that holds them."""
        found: dict[int, Packed] = {}
        for path, _, item in self._attributes():
            if type(item) is torch.ScriptObject and (
                weights := unpack(item, path, self.modules[path])
            ):
                found.setdefault(hash(item), weights)
        return found

    @cached_property
    def weights(self) -> dict[str, torch.Tensor]:
        """All that counts as a parameter."""
        unpacked = (packed.named() for packed in self.packed.values())
        return self.parameters | {name: t for named in unpacked for name, t in named.items()}

    def held_by(self, path: str) -> list[torch.Tensor]:
        """The weights of one module, without those of the modules inside it."""
        own = [tensor for _, tensor in members(self.modules[path], "parameters")]
        packed = (each for each in self.packed.values() if each.layer == path)
        return own + [tensor for each in packed for tensor in each.tensors.values()]

    @cached_property
    def is_lazy(self) -> bool:
        return any(map(is_lazy, (*self.parameters.values(), *self.buffers.values())))

    @cached_property
    def is_on_meta(self) -> bool:
        """Whether it was built without data, though it may have strays."""
        built_in = (p for p, m in self.modules.items() if type(m).__module__.startswith("torch."))
        layers = [tensor for path in built_in for tensor in self.held_by(path)]
        tensors = layers or list((self.parameters or self.buffers).values())
        return bool(tensors) and all(tensor.is_meta for tensor in tensors)

    @cached_property
    def has_strays(self) -> bool:
        """Whether a model on meta holds data: `torch.Tensor(n)` ignores the default device."""
        tensors = (*self.parameters.values(), *self.buffers.values())
        return self.is_on_meta and not all(tensor.is_meta for tensor in tensors)

    @property
    def has_replaced_buffers(self) -> bool:
        """Whether the root has been assigned other buffers since the tree was made."""
        known = set(map(id, self.buffers.values()))
        return any(id(buffer) not in known for _, buffer in members(self.root, "buffers"))

    @property
    def parameter_count(self) -> int:
        """Lazy layers that are not yet sized have none."""
        return sum(weight.numel() for weight in self.weights.values() if not is_lazy(weight))

    @property
    def trainable_count(self) -> int:
        sized = (weight for weight in self.weights.values() if not is_lazy(weight))
        return sum(weight.numel() for weight in sized if weight.requires_grad)


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
