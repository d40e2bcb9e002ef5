"""Reads a live model, with examples made for shapes and for models that describe their inputs."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from ....ir import Model, ModelError
from ...common.encoded import Encoded
from ...common.examples import Sizes, fixed_sizes, read_first_that_runs, read_shapes
from ...common.source import Source
from . import reader
from .internals import uncompiled
from .modules import ModuleTree
from .prompting import arguments_for
from .tensors import from_array
from .usual_inputs import Blank, usual_inputs


def read(source: Source) -> Model:
    module, inputs = source.live, source.inputs
    if not isinstance(module, torch.nn.Module):
        return reader.read(replace(source, inputs=None) if isinstance(inputs, Encoded) else source)

    def read_with(example: Any) -> Model:
        return reader.read(replace(source, inputs=example))

    if isinstance(inputs, Encoded):
        return read_with(example_for(module, inputs))
    if inputs is None and (usual := usual_inputs(uncompiled(module))):
        return _with_caveat(read_first_that_runs(map(partial(_filled, module), usual), read_with))
    if isinstance(inputs, list) and inputs and all(type(size) is int for size in inputs):
        inputs = tuple(inputs)
    return read_shapes(inputs, partial(_example, module), read_with)


def example_for(module: torch.nn.Module, encoded: Encoded) -> Any:
    """A processor's arrays as the module's arguments, on its device and in its type of float."""
    device, dtype = _placement(module)

    def placed(item: Any) -> Any:
        if not isinstance(item, np.ndarray):
            return item
        return from_array(item).to(device, dtype if item.dtype.kind == "f" else None)

    found = arguments_for(module, encoded)
    if isinstance(found, dict):
        return {name: placed(item) for name, item in found.items()}
    return tuple(map(placed, found))


def _with_caveat(model: Model) -> Model:
    if model.failure is None:
        return model
    guessed = "The inputs were guessed from its configuration, and may be the cause. Pass inputs=."
    return replace(model, noticed=(*model.noticed, guessed))


def _filled(module: torch.nn.Module, inputs: dict[str, Any]) -> Any:
    """The key "" is for a first argument that has no fixed name."""

    def fill(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: fill(member) for key, member in item.items()}
        if isinstance(item, Blank):
            return _example(module, item.shape, is_integer=False)
        return item.to(_placement(module)[0]) if isinstance(item, torch.Tensor) else item

    return fill(inputs.get("", inputs))


def _example(module: torch.nn.Module, shape: Sizes, is_integer: bool) -> torch.Tensor:
    """Integers are 0, which every table has. Floats leave the user's generator as it was."""
    sizes, (device, dtype) = fixed_sizes(shape), _placement(module)
    try:
        if is_integer:
            return torch.zeros(sizes, dtype=torch.int64, device=device)
        return torch.rand(sizes, generator=torch.Generator().manual_seed(0)).to(device, dtype)
    except (RuntimeError, TypeError) as error:
        raise ModelError(
            f"No example of the shape {sizes} fits in memory. Pass a smaller one."
        ) from error


def _placement(module: torch.nn.Module) -> tuple[torch.device, torch.dtype]:
    """Where the first weight of floats lies, and its type. Meta models take examples with data."""
    for weight in ModuleTree(module).parameters.values():
        if weight.is_floating_point() and weight.dtype.itemsize > 1:
            return torch.device("cpu") if weight.is_meta else weight.device, weight.dtype
    return torch.device("cpu"), torch.get_default_dtype()
