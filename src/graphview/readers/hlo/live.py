"""Asks TensorFlow or JAX for the program that it gives XLA. It imports neither."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ir import ModelError
from ..tensorflow.internals import is_jit_compiled


def serialize_stage(stage: Any) -> bytes:
    """The HloModuleProto of JAX's `Lowered` or `Compiled`."""
    if hasattr(stage, "compiler_ir"):
        program = stage.compiler_ir("hlo")
    else:
        program = stage.runtime_executable().hlo_modules()[0]
    return bytes(program.as_serialized_hlo_module_proto())


def compile_call(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], optimized: bool
) -> bytes:
    """The HloModuleProto of one call."""
    compile_with = _compiler_for(function, (args, kwargs))
    try:
        return compile_with(function, args, kwargs, optimized)
    except Exception as error:
        name = getattr(function, "__name__", type(function).__name__)
        raise ModelError(
            f"XLA cannot compile {name}. Check that it runs, compiled, on these arguments.\n"
            f"{type(error).__name__}: {error}"
        ) from error


def _compiler_for(function: object, arguments: object) -> Callable[..., bytes]:
    jax, tf = sys.modules.get("jax"), sys.modules.get("tensorflow")
    if tf and hasattr(function, "experimental_get_compiler_ir"):
        return _with_tensorflow
    if jax and isinstance(function, jax.stages.Wrapped):
        return _with_jax
    if callable(function):
        if tf and _holds(tf.nest.flatten(arguments), tf.Tensor, tf.Variable, tf.TensorSpec):
            return _with_tensorflow
        if jax and _holds(jax.tree.leaves(arguments), jax.Array, jax.ShapeDtypeStruct):
            return _with_jax
    raise ModelError(
        f"xla() cannot tell which framework compiles this {type(function).__name__}. "
        "Pass tf.function(f) or jax.jit(f), followed by its arguments."
    )


def _holds(leaves: list[object], *classes: type) -> bool:
    return any(isinstance(leaf, classes) for leaf in leaves)


def _with_jax(function: Any, args: Any, kwargs: Any, optimized: bool) -> bytes:
    jax = sys.modules["jax"]
    jitted = function if isinstance(function, jax.stages.Wrapped) else jax.jit(function)
    lowered = jitted.lower(*args, **kwargs)
    return serialize_stage(lowered.compile() if optimized else lowered)


def _with_tensorflow(function: Any, args: Any, kwargs: Any, optimized: bool) -> bytes:
    tf = sys.modules["tensorflow"]
    if not is_jit_compiled(function):
        function = tf.function(function, jit_compile=True)
    args, kwargs = tf.nest.map_structure(
        lambda leaf: tf.constant(leaf) if isinstance(leaf, np.ndarray | np.generic) else leaf,
        (args, kwargs),
    )
    stage = "optimized_hlo_serialized" if optimized else "hlo_serialized"
    return bytes(function.experimental_get_compiler_ir(*args, **kwargs)(stage=stage))
