"""Replaces results in a runtime that computes a whole model at once, by running it again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from numpy.typing import NDArray

from ..analysis.tracing import CallPath
from ..ir import Value
from .contract import Key, Record, key

Given = dict[tuple[CallPath, Value], NDArray[Any]]
Results = Iterator[tuple[CallPath, Value, NDArray[Any]]]


def record_in_passes(compute: Callable[[Given], Results], record: Record) -> None:
    """`compute` yields each result in running order, given those that are replaced so far."""
    given: Given = {}
    done: set[Key] = set()
    while True:
        for path, value, array in compute(given):
            if key(path, value) not in done:
                done.add(key(path, value))
                if (other := record(path, value, array)) is not None:
                    given[path, value] = other
                    break
        else:
            return
