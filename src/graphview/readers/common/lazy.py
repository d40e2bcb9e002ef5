"""A mapping that is decoded when someone first looks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

_V = TypeVar("_V")


class LazyMapping(Mapping[str, _V]):
    """Decodes on first use, since nobody looks at most nodes' details."""

    __slots__ = ("_decode", "_decoded", "_proto")

    def __init__(self, decode: Callable[[Any], dict[str, _V]], proto: object) -> None:
        self._decode = decode
        self._proto = proto
        self._decoded: dict[str, _V] | None = None

    def _items(self) -> dict[str, _V]:
        if self._decoded is None:
            self._decoded = self._decode(self._proto)
        return self._decoded

    def __getitem__(self, key: str) -> _V:
        return self._items()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __len__(self) -> int:
        return len(self._items())

    def __repr__(self) -> str:
        return repr(self._items())
