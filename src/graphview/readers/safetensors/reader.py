"""Draws each tensor as a node without inputs, in the scopes that its dotted name gives."""

from __future__ import annotations

import re
from collections import Counter

from ...ir import UNKNOWN, Model, ModelBuilder, ModelError, OpSpec, Tensor, Type
from ..common.limits import MAX_NESTING
from ..common.source import Source
from .files import read_checkpoint

_SPEC = OpSpec("constant", output_names=("tensor",))
_LOOSE_TENSORS = 2
"""A weight and a bias read better side by side than in a group of their own."""


def read(source: Source) -> Model:
    checkpoint = read_checkpoint(source)
    if not checkpoint.tensors:
        raise ModelError(f"{source.label} holds no tensors. Save the model again.")
    name = re.sub(r"(?i)\.safetensors(\.index\.json)?$", "", source.label)
    model = ModelBuilder(name if source.path else "tensors", "safetensors, without a graph")
    model.files += checkpoint.files
    for warning in checkpoint.warnings:
        model.warn(warning)
    graph = model.graph(model.name, "main")
    paths = {name: _path(name) for name in sorted(checkpoint.tensors, key=_natural_order)}
    sizes = Counter(path[:end] for path in paths.values() for end in range(len(path)))
    for name, path in paths.items():
        tensor, depth = checkpoint.tensors[name], len(path) - 1
        while depth and _dissolves(path[depth - 1], sizes[path[:depth]]):
            depth -= 1
        value = graph.value(
            name,
            Type(tensor.dtype, tensor.shape) if tensor else UNKNOWN,
            role="weight" if tensor is None or _is_parameter(tensor) else "constant",
            data=tensor,
        )
        title = ".".join(path[depth:])
        graph.node("tensor", (), [value], name=name, scope=path[:depth], spec=_SPEC, title=title)
    return model.finish(native=source.path)


def _natural_order(name: str) -> list[tuple[str, int, str]]:
    """Puts `layers.2` before `layers.10`."""
    return [(text, len(digits), digits) for text, digits in re.findall(r"(\D*)(\d*)", name)]


def _path(name: str) -> tuple[str, ...]:
    """An index stays with its list, as in a module's scopes: `layers.0`, `mlp`, `weight`."""
    steps = re.split(r"/|\.(?!\d+(?:\.|$))", name, maxsplit=MAX_NESTING)
    return tuple(filter(None, steps)) or (name,)


def _dissolves(scope: str, tensors: int) -> bool:
    """A numbered scope stays, so that it may form a stack with its siblings."""
    return tensors == 1 or (tensors <= _LOOSE_TENSORS and not scope.rpartition(".")[2].isdigit())


def _is_parameter(tensor: Tensor) -> bool:
    """Wider integers are positions and counters, or packed in a way that the file does not tell."""
    is_whole = tensor.dtype is not None and re.fullmatch(r"bool|u?int\d\d", tensor.dtype)
    return bool(tensor.shape) and not is_whole
