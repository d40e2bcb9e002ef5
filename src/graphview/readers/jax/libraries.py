"""Parts a module of each library into its variables, and a function of those."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import jax
import numpy as np

from .scopes import CallStack, methods_marked, modules_within


@dataclass(frozen=True)
class Variable:
    name: str
    array: Any
    """A `ShapeDtypeStruct` where the module holds no data."""
    is_parameter: bool

    @property
    def size(self) -> int:
        return math.prod(self.array.shape)


@dataclass(frozen=True)
class Library:
    """A module as its library has it. `call` works on a copy, so it leaves no mark."""

    title: str
    variables: list[Variable]
    call: Callable[[list[Any], Any, Any], Any]
    """Given an array for each variable, `args` and `kwargs`, returns the module's result."""
    classes: Mapping[str, str] = field(default_factory=dict)
    """By path, the class of each submodule that exists before the call."""


class Example(Protocol):
    @property
    def arrays(self) -> list[Any]: ...

    def arguments(self, arrays: list[Any]) -> tuple[Any, Any]: ...


def is_array(leaf: object) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | jax.ShapeDtypeStruct)


def path_name(path: Iterable[Any]) -> str:
    """`layers.0.kernel` for a path in a pytree."""
    return ".".join(jax.tree_util.keystr((step,)).strip(".[]'") for step in path)


def library_of(module: Any, stack: CallStack, example: Example) -> Library:
    nnx, linen = sys.modules.get("flax.nnx"), sys.modules.get("flax.linen")
    if nnx and isinstance(module, nnx.Module):
        return _of_nnx(nnx, module, stack)
    if linen and isinstance(module, linen.Module):
        return _of_linen(linen, module, stack, example)
    return _of_equinox(sys.modules["equinox"], module, stack)


def _flattened(tree: Any) -> tuple[list[tuple[Any, Any]], Callable[[list[Any]], Any]]:
    """The arrays in a tree with their paths, and a function that builds it around others."""
    leaves, structure = jax.tree_util.tree_flatten_with_path(tree)

    def build(arrays: list[Any]) -> Any:
        given = iter(arrays)
        return structure.unflatten([next(given) if is_array(x) else x for _, x in leaves])

    return [pair for pair in leaves if is_array(pair[1])], build


def _keys(path: Iterable[Any]) -> list[Any]:
    """Flax keeps variables in dicts. The attributes on the way are those of their wrappers."""
    return [step for step in path if not isinstance(step, jax.tree_util.GetAttrKey)]


def _classes(module: Any, base: type) -> dict[str, str]:
    return {path: type(inner).__name__ for path, inner in modules_within(module, base)}


def _of_nnx(nnx: Any, module: Any, stack: CallStack) -> Library:
    definition, *states = nnx.split(module, nnx.Param, ...)
    arrays, build = _flattened(states)

    def call(variables: list[Any], args: Any, kwargs: Any) -> Any:
        copy = nnx.merge(definition, *build(variables))
        with methods_marked(copy, nnx.Module, stack):
            return copy(*args, **kwargs)

    variables = [Variable(path_name(_keys(p[1:])), array, p[0].idx == 0) for p, array in arrays]
    return Library("Flax NNX", variables, call, _classes(module, nnx.Module))


def _of_linen(linen: Any, module: Any, stack: CallStack, example: Example) -> Library:
    """A module that is not bound holds no variables, so only their types are worked out."""

    def mark(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        inner = context.module
        if inner.scope is None or context.method_name == "setup":
            return method(*args, **kwargs)
        with stack.at_path(inner.path, type(inner).__name__):
            return method(*args, **kwargs)

    def initialise(arrays: list[Any]) -> Any:
        args, kwargs = example.arguments(arrays)
        with linen.intercept_methods(mark):
            return module.init(jax.random.key(0), *args, **kwargs)

    if module.scope is None:
        collections = jax.eval_shape(initialise, example.arrays)
    else:
        module, collections = module.unbind()
    arrays, build = _flattened(collections)

    def call(variables: list[Any], args: Any, kwargs: Any) -> Any:
        options = {"rngs": jax.random.key(0), "mutable": linen.DenyList("params")}
        with linen.intercept_methods(mark):
            return module.apply(build(variables), *args, **options, **kwargs)[0]

    variables = [Variable(path_name(_keys(p[1:])), x, p[0].key == "params") for p, x in arrays]
    return Library("Flax Linen", variables, call)


def _of_equinox(equinox: Any, module: Any, stack: CallStack) -> Library:
    """Every array of floats is a parameter, except the first value of a layer's state."""
    arrays, build = _flattened(module)
    modules = list(modules_within(module, equinox.Module))
    states = tuple(f"{path}." for path, each in modules if isinstance(each, equinox.nn.StateIndex))

    def call(variables: list[Any], args: Any, kwargs: Any) -> Any:
        copy = build(variables)
        with methods_marked(copy, equinox.Module, stack):
            return copy(*args, **kwargs)

    variables = []
    for path, array in arrays:
        name, is_float = path_name(path), jax.dtypes.issubdtype(array.dtype, np.inexact)
        variables.append(Variable(name, array, is_float and not name.startswith(states)))
    return Library("Equinox", variables, call, _classes(module, equinox.Module))
