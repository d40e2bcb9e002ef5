"""Example inputs as the arguments of a module."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import torch

from ....ir import ModelError
from .containers import tensors_within, with_tensors
from .internals import pytree
from .tensors import from_array

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
_ANYTHING = inspect.signature(lambda *args, **kwargs: None)
_EXPORTABLE_LEAVES = (torch.Tensor, int, float, str, type(None))


@dataclass(frozen=True)
class ModuleArguments:
    """One way to call a module. The tensors within it are the model's inputs, in order."""

    leaves: list[Any]
    structure: pytree.TreeSpec
    paths: list[tuple[Any, ...]]
    """For each leaf, its position or keyword, and then the keys that lead to it."""
    signature: inspect.Signature

    @classmethod
    def of(cls, signature: inspect.Signature, arguments: Arguments) -> ModuleArguments:
        found, structure = pytree.tree_flatten_with_path(arguments)
        leaves = [from_array(x) if _is_numbers(x) else x for _, x in found]
        paths = [tuple(astuple(step)[0] for step in path[1:]) for path, _ in found]
        return cls(leaves, structure, paths, signature)

    @property
    def examples(self) -> list[torch.Tensor]:
        return [tensor for leaf in self.leaves for _, tensor in tensors_within(leaf)]

    @property
    def is_exportable(self) -> bool:
        """Whether `torch.export` knows every container."""
        return all(isinstance(leaf, _EXPORTABLE_LEAVES) for leaf in self.leaves)

    def dotted_names(self) -> list[str]:
        """For each tensor, as in `batch.images.0`."""
        return [
            ".".join(map(str, (self._parameter(first) or f"input_{first}", *rest, inner))).strip(
                "."
            )
            for (first, *rest), leaf in zip(self.paths, self.leaves, strict=True)
            for inner, _ in tensors_within(leaf)
        ]

    def keys(self) -> list[tuple[Any, ...]]:
        """For each leaf, its path from the name of its parameter."""
        named = self._positional()
        kinds = {p.kind: p.name for p in self.signature.parameters.values()}
        rest = kinds.get(inspect.Parameter.VAR_POSITIONAL, "args")
        return [
            (name, *path) if (name := self._parameter(first)) else (rest, first - len(named), *path)
            for first, *path in self.paths
        ]

    def settings(self) -> dict[tuple[Any, ...], object]:
        """The arguments that are numbers or text, which the graph has built in."""
        pairs = zip(self.keys(), self.leaves, strict=True)
        return {key: leaf for key, leaf in pairs if isinstance(leaf, int | float | str)}

    def _parameter(self, key: int | str) -> str | None:
        return key if isinstance(key, str) else dict(enumerate(self._positional())).get(key)

    def _positional(self) -> list[str]:
        parameters = self.signature.parameters.values()
        return [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]

    def tensors(self) -> list[torch.Tensor]:
        """Copies of the examples, since a module may write to what it is given."""
        return [t.detach().clone().requires_grad_(t.requires_grad) for t in self.examples]

    def arguments(self, tensors: Sequence[torch.Tensor]) -> Arguments:
        """Returns `args` and `kwargs` with these tensors in place of the examples."""
        given = iter(tensors)
        leaves = [with_tensors(leaf, given, {}) for leaf in self.leaves]
        args, kwargs = pytree.tree_unflatten(leaves, self.structure)
        return args, kwargs


def ways_to_call(module: torch.nn.Module, inputs: Any) -> list[ModuleArguments]:
    """The readings of `inputs=` that fit the module's signature: spread out, or as one argument."""
    signature = _signature(module)
    readings = _readings(inputs)
    fitting = [reading for reading in readings if not _misfit(signature, reading)]
    if type(inputs) is tuple:
        fitting = fitting[:1]
    # A hook or a `__call__` of its own may let a module take more than `forward` does.
    if not fitting or fitting[0] is not readings[0]:
        fitting.append(readings[0])
    return [ModuleArguments.of(signature, reading) for reading in fitting]


def refuse_misfit(module: torch.nn.Module, inputs: Any) -> None:
    """Explains a call that failed at once, if the likeliest reading does not fit the signature."""
    signature = _signature(module)
    if reason := _misfit(signature, _readings(inputs)[0]):
        raise ModelError(
            f"inputs= does not fit {type(module).__name__}.forward"
            f"({', '.join(signature.parameters)}): {reason}. "
            "Pass a tensor, a tuple of arguments, or a dict of them by name."
        )


def _readings(inputs: Any) -> list[Arguments]:
    if isinstance(inputs, Mapping):
        return [((), dict(inputs)), ((inputs if isinstance(inputs, dict) else dict(inputs),), {})]
    if isinstance(inputs, tuple | list):
        return [(tuple(inputs), {}), ((inputs,), {})]
    return [((inputs,), {})]


def _misfit(signature: inspect.Signature, arguments: Arguments) -> str:
    """Why the arguments do not fit, or "" if they do."""
    try:
        signature.bind(*arguments[0], **arguments[1])
    except TypeError as error:
        return str(error)
    return ""


def _signature(module: torch.nn.Module) -> inspect.Signature:
    forward = getattr(module, "forward", None)
    if schema := getattr(forward, "schema", None):  # TorchScript
        kind, required = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
        return inspect.Signature(
            [
                inspect.Parameter(
                    argument.name.partition(".")[0],
                    kind,
                    default=argument.default_value if argument.has_default_value() else required,
                )
                for argument in schema.arguments[1:]
            ]
        )
    try:
        return inspect.signature(forward) if forward else _ANYTHING
    except (TypeError, ValueError):  # A function that is written in C.
        return _ANYTHING


def _is_numbers(leaf: object) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind not in "OSU"
