"""Reads a Keras source, whether it is a file or a live model."""

from __future__ import annotations

from dataclasses import replace
from types import SimpleNamespace

from ...ir import Model
from ..common.examples import Sizes, read_shapes
from ..common.source import Source
from .files import read_file
from .live import read_live


def read(source: Source) -> Model:
    if source.content:
        return read_file(source, source.content)
    return read_shapes(source.inputs, _example, lambda x: read_live(replace(source, inputs=x)))


def _example(shape: Sizes, is_integer: bool) -> object:
    """A bare shape stands for floats, and Keras keeps its open sizes."""
    return SimpleNamespace(shape=tuple(shape), dtype="int32") if is_integer else shape
