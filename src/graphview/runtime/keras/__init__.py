"""Runs Keras models, live or loaded from their files."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from ...ir import Model, Value
from ...readers.keras.graphs import KerasSource
from ..contract import Record
from .files import run_file
from .replay import run_live


def execute(model: Model, feeds: dict[Value, NDArray[Any]], record: Record) -> None:
    assert isinstance(model.native, KerasSource)
    source = model.native.source
    if source.content:
        run_file(source, model, feeds, record)
    else:
        run_live(model, feeds, record)
