"""Runs TensorFlow's functions, graphs and SavedModels."""

from __future__ import annotations

import re
from functools import partial
from importlib import import_module
from typing import Any

from ...ir import Model, ModelError
from ...readers.tensorflow.names import node_name
from ..contract import Feeds, Record, RunFailure
from ..passes import Given, Results, record_in_passes
from .engines import Arrays, Engine, engine_for

_UNINITIALISED = re.compile(r"uninitialized|Could not find variable|not initialized")
_NOISE = re.compile(r"\{\{(function_)?node [^}]*\}\}|\[\[.*?\]\]|\[Op:.*?\]")


def execute(model: Model, feeds: Feeds, record: Record) -> None:
    tf = _tensorflow(model)
    with engine_for(tf, model, feeds) as engine:
        record_in_passes(partial(_results, tf, model, engine, feeds), record)


def _results(tf: Any, model: Model, engine: Engine, feeds: Feeds, given: Given) -> Results:
    steps, errors = engine.flat.steps(engine.outputs), (tf.errors.OpError, ValueError)
    named = ((s.tensor, given.get((s.path, s.value))) for s in engine.flat.sightings)
    replaced = {tensor: array for tensor, array in named if array is not None}
    try:
        arrays, failure = engine.run(steps, replaced) if steps else {}, None
    except errors as error:
        if isinstance(error, tf.errors.FailedPreconditionError):
            _refuse_uninitialised(model, error)
        arrays, failure = _until_failure(engine, steps, replaced, error, errors)
    order = {name: position for position, name in enumerate(steps)}
    seen = [sighting for sighting in engine.flat.sightings if sighting.tensor in arrays]
    for tensor, path, value in sorted(seen, key=lambda s: order.get(node_name(s.tensor), -1)):
        if value not in feeds:
            yield path, value, arrays[tensor]
    if failure:
        raise failure


def _tensorflow(model: Model) -> Any:
    try:
        return import_module("tensorflow")
    except ImportError as error:
        raise ModelError(
            f"Running {model.name} needs TensorFlow, which cannot be imported ({error}). "
            "Install it: `pip install tensorflow`."
        ) from error


def _refuse_uninitialised(model: Model, error: Any) -> None:
    if _UNINITIALISED.search(error.message):
        raise ModelError(
            f"{model.name} has variables or tables that are not initialised: a graph does not "
            "hold their values. Freeze it, or save it as a SavedModel and open that."
        ) from error


def _until_failure(
    engine: Engine,
    steps: list[str],
    replaced: Arrays,
    error: Exception,
    errors: tuple[type[Exception], ...],
) -> tuple[Arrays, RunFailure]:
    """Returns the results before a failure, and the failure.

    A failed run gives no results, so this bisects for the most steps that succeed.
    """
    arrays: Arrays = {}
    good, bad = 0, len(steps)
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            arrays, good = engine.run(steps[:middle], replaced), middle
        except errors as earlier:
            error, bad = earlier, middle
    origins = engine.flat.origins
    # Only a session's error can name a node within a TensorFlow 1 branch or loop.
    named = getattr(getattr(error, "node_def", None), "name", "")
    node, path = origins.get(named) or origins.get(steps[good]) or (None, ())
    return arrays, RunFailure(_cause(error), node, path)


def _cause(error: Exception) -> str:
    """An error's message, without the Python stack that TensorFlow puts before and after it."""
    text = getattr(error, "message", str(error)).partition("Original stack trace")[0]
    lines = [line for line in _NOISE.sub("", text).splitlines() if line[:1].strip()]
    framing = ("Graph execution error", "Detected at node", "<stack traces", "Node: ")
    return " ".join(line.strip() for line in lines if not line.startswith(framing)) or text.strip()
