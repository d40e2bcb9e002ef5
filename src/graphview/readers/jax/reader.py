"""Lowers one call of a module, with its state as arguments, and draws the result."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from ...ir import Model, ModelBuilder, ModelError
from ..common.examples import CallError, Sizes, fixed_sizes, read_arguments
from ..common.failures import place_of
from ..common.source import Source
from ..hlo import proto
from ..hlo.live import serialize_stage
from .graphs import draw
from .libraries import Library, is_array, library_of, path_name
from .scopes import CallStack


def read(source: Source) -> Model:
    module, name = source.live, type(source.live).__name__
    if module is None:
        raise ModelError(f"{source.label} is no Flax or Equinox module. Leave format= out.")
    if not callable(module):
        raise ModelError(f"{name} has no __call__. Pass a module whose __call__ runs the model.")
    if source.inputs is None:
        raise ModelError(
            f"{name} has no graph until it is called. "
            "Pass an example or its shape, as in GraphView(model, inputs=(1, 28, 28, 1))."
        )
    return read_arguments(source.inputs, _example, partial(_read_call, module))


def _example(shape: Sizes, is_integer: bool) -> object:
    return jax.ShapeDtypeStruct(fixed_sizes(shape), np.int32 if is_integer else np.float32)


def _read_call(module: Any, inputs: Any) -> Model:
    name, stack = type(module).__name__, CallStack()
    call = _Call(module, inputs)
    try:
        library = library_of(module, stack, call)
        lowered, output_names = _lower(library, call)
    except Exception as error:  # It is the user's code, which may raise anything.
        layer = f" in {stack.failed_in}" if stack.failed_in else ""
        place = f" ({found})" if (found := place_of(error)) else ""
        said = traceback.format_exception_only(error)[0].strip().partition("\n")[0].rstrip(".")
        raise CallError(
            f"{name} fails on the example inputs{layer}{place}: {said}. "
            "Pass inputs= that the model can be called with, or mend that line.",
            stack.steps,
        ) from error
    if not output_names:
        raise ModelError(f"{name} returns no array. Return arrays, or a pytree that holds them.")
    builder = ModelBuilder(name, f"{library.title}, JAX {jax.__version__}")
    entry = proto.parse(serialize_stage(lowered)).entry
    draw(builder, entry, library, list(call.names.values()), output_names)
    parameters = sum(each.size for each in library.variables if each.is_parameter)
    return replace(builder.finish(native=module), registered_parameters=parameters)


def _lower(library: Library, call: _Call) -> tuple[Any, list[str]]:
    """The program, which takes the variables and then the inputs, and its results' names."""
    names: list[str] = []

    def forward(variables: list[Any], arrays: list[Any]) -> list[Any]:
        result = library.call(variables, *call.arguments(arrays))
        found = [pair for pair in jax.tree_util.tree_leaves_with_path(result) if is_array(pair[1])]
        paths = (path_name(path) for path, _ in found)
        names[:] = [path if path[:1].isalpha() else f"output.{path}".rstrip(".") for path in paths]
        return [array for _, array in found]

    variables = [each.array for each in library.variables]
    return jax.jit(forward, keep_unused=True).lower(variables, call.arrays), names


class _Call:
    """A module's arguments, flattened. `names` labels the leaves that are arrays, by position."""

    def __init__(self, module: Any, inputs: Any) -> None:
        signature = inspect.signature(module.__call__)
        args, kwargs = _split(signature, inputs)
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ModelError(
                f"inputs= does not fit {type(module).__name__}({', '.join(signature.parameters)}): "
                f"{error}. Pass an array, a tuple of arguments, or a dict of them by name."
            ) from error
        parameters = signature.parameters.values()
        positional = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
        positional += (f"input_{at}" for at in range(len(positional), len(args)))
        paths, self._structure = jax.tree_util.tree_flatten_with_path((args, kwargs))
        self._leaves = [leaf for _, leaf in paths]
        self.names: dict[int, str] = {}
        for index, (path, leaf) in enumerate(paths):
            if is_array(leaf):
                first, dot, rest = path_name(path[1:]).partition(".")
                self.names[index] = (first if path[0].idx else positional[int(first)]) + dot + rest

    @property
    def arrays(self) -> list[Any]:
        return [self._leaves[index] for index in self.names]

    def arguments(self, arrays: list[Any]) -> tuple[Any, Any]:
        """Returns `args` and `kwargs` with these arrays in place of the example's."""
        given = dict(zip(self.names, arrays, strict=True))
        leaves = [given.get(index, leaf) for index, leaf in enumerate(self._leaves)]
        args, kwargs = self._structure.unflatten(leaves)
        return args, kwargs


def _split(signature: inspect.Signature, inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Returns `args` and `kwargs`. A dict that names no parameter is one argument."""
    if isinstance(inputs, tuple):
        return inputs, {}
    if isinstance(inputs, Mapping):
        kinds = [parameter.kind for parameter in signature.parameters.values()]
        if kinds[:1] == [inspect.Parameter.VAR_KEYWORD] or inputs.keys() & signature.parameters:
            return (), dict(inputs)
    return (inputs,), {}
