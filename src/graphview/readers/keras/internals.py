"""Every use of the private API of Keras 2 and 3. Check this file when Keras is upgraded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import Any

# The lists of a layer to which each call adds.
_CALL_RECORDS = ("_inbound_nodes", "_outbound_nodes", "_losses")


def sublayers(layer: Any) -> list[Any]:
    """The layers that a layer holds, at any depth, without the layer itself."""
    if not hasattr(layer, "_flatten_layers"):
        return []
    return list(layer._flatten_layers(include_self=False))


def is_symbolic(item: Any) -> bool:
    """Whether it is a tensor of the functional API, which remembers the call that made it."""
    return hasattr(item, "_keras_history")


def maker_of(tensor: Any) -> Any:
    """The layer or operation that made a symbolic tensor."""
    return tensor._keras_history[0]


def call_behind(tensor: Any) -> tuple[Any, dict[str, Any], Any]:
    """The `args`, `kwargs` and outputs of the call that made a symbolic tensor."""
    layer, index, _ = tensor._keras_history
    node = layer._inbound_nodes[index]
    if hasattr(node, "arguments"):  # Keras 3
        return node.arguments.args, node.arguments.kwargs, node.outputs
    return node.call_args, node.call_kwargs, node.outputs


def cast_as_keras_2(layer: Any, argument: Any) -> Any:
    """Casts an argument to the type that a Keras 2 layer computes in."""
    return layer._maybe_cast_inputs(argument)


def safe_mode() -> AbstractContextManager[object]:
    """A scope for loading that outranks an earlier `enable_unsafe_deserialization()`."""
    serialization = import_module("keras.src.saving.serialization_lib")
    scope: AbstractContextManager[object] = serialization.SafeModeScope(True)
    return scope


@contextmanager
def restored(layer: Any) -> Iterator[None]:
    """On leaving, removes what calls have left on a layer and its sublayers.

    If a call built a layer, only the losses are removed, because being built relies on the rest.
    """
    before = [
        (x, dict(vars(x)), {name: len(getattr(x, name, ())) for name in _CALL_RECORDS})
        for x in (layer, *sublayers(layer))
    ]
    built = _built(layer)
    try:
        yield
    finally:
        unchanged = _built(layer) == built
        for member, state, lengths in before:
            for name in _CALL_RECORDS if unchanged else ("_losses",):
                records = getattr(member, name, [])
                while len(records) > lengths[name]:
                    records.pop()
            if unchanged:
                vars(member).clear()
                vars(member).update(state)


def _built(layer: Any) -> set[int]:
    """The ids of the layers that are built, and of their variables."""
    members = [x for x in (layer, *sublayers(layer)) if x.built]
    return {id(x) for member in members for x in (member, *member.weights)}
