"""What is known of a value once the model's inputs have sizes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

Sizes = tuple[int, ...]
Numbers = tuple[float, ...]
Path = tuple[int, ...]
"""Leads through nested tuples to one of their members."""


@dataclass(frozen=True, slots=True)
class Counter:
    """A number within a loop, which is `start + step * passes`."""

    start: int
    step: int = 0
    base: Hashable = None
    """If set, the number is instead `start` more than this part of the state at the last pass."""


@dataclass(frozen=True, slots=True)
class Until:
    """A condition within a loop, which is first false after so many passes."""

    passes: int


Content = Numbers | Counter | Until | None


class Fact(NamedTuple):
    sizes: Sizes | None = None
    open_size: int | None = None
    """The size of the one axis that its type leaves open. For a list, that of its items."""
    content: Content = None
    members: tuple[Fact, ...] = ()

    @property
    def numbers(self) -> Numbers | None:
        return self.content if isinstance(self.content, tuple) else None

    def leaves(self, path: Path = ()) -> Iterator[tuple[Path, Fact]]:
        """Itself, or for a tuple, its members at any depth."""
        for index, member in enumerate(self.members):
            yield from member.leaves((*path, index))
        if not self.members:
            yield path, self

    def changed(self, change: Callable[[Path, Fact], Fact], path: Path = ()) -> Fact:
        """With each of its leaves replaced."""
        if not self.members:
            return change(path, self)
        members = (each.changed(change, (*path, at)) for at, each in enumerate(self.members))
        return Fact(members=tuple(members))


NOTHING = Fact()
