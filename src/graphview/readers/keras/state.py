"""Puts a live model back as it was."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from .internals import bookkeeping, sublayers
from .network import leaves

_CONTAINERS: tuple[Any, ...] = (OrderedDict, dict, list, set)


@contextmanager
def state_kept(layer: Any) -> Iterator[None]:
    """Restores the seeds, counters and recurrent states that even inference changes."""
    members = (layer, *sublayers(layer))
    states = [getattr(member, "states", None) for member in members]
    held = list(leaves(states))
    for member in members:
        with suppress(ValueError):  # Keras 2 refuses to list the weights of an unbuilt model.
            held += [x for x in member.variables if not x.trainable]
    variables = {id(x): x for x in held if hasattr(x, "assign")}.values()
    before = [(x, np.array(x.numpy())) for x in variables]
    try:
        yield
    finally:
        for variable, array in before:
            variable.assign(array)


class Snapshot:
    """The attributes of a model's layers, with the contents of the containers among them.

    Restoring it also undoes building, which `internals.restored` keeps.
    """

    def __init__(self, model: Any) -> None:
        self._contents: list[tuple[Any, Any, list[Any]]] = []
        owners = [x for layer in (model, *sublayers(model)) for x in (layer, *bookkeeping(layer))]
        pending: list[Any] = [vars(owner) for owner in owners]
        seen: set[int] = set()
        for holder in pending:
            holder = getattr(holder, "__wrapped__", holder)  # TensorFlow's proxy for a dict.
            # Keras's subclasses track what is added, so only their base's methods are used.
            base = next((kind for kind in _CONTAINERS if issubclass(type(holder), kind)), None)
            if base is None or id(holder) in seen:
                continue
            seen.add(id(holder))
            items = list(base.items(holder) if issubclass(base, dict) else base.__iter__(holder))
            self._contents.append((base, holder, items))
            inner = (item for _, item in items) if issubclass(base, dict) else items
            pending += [item for item in inner if isinstance(item, _CONTAINERS)]
            pending += [vars(holder)] if getattr(holder, "__dict__", None) else []

    def restore(self) -> None:
        for base, holder, items in self._contents:
            base.clear(holder)
            if issubclass(base, dict):
                for key, item in items:
                    base.__setitem__(holder, key, item)
            else:
                (list.extend if base is list else set.update)(holder, items)
