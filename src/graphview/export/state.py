"""All that an export needs to know of a view."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..scene.packing import pack
from ..scene.scene import Scene
from ..scene.wire.decorations import Decorations
from ..scene.wire.levels import Level
from ..scene.wire.messages import PageMaps, PageValue
from ..scene.wire.traits import Traits


@dataclass(frozen=True)
class ViewState:
    scene: Scene
    levels: Mapping[str, Level]
    """The levels written so far, which include all that are open to view."""
    final: bool
    """Whether their shapes come from the final pass."""
    decorations: Decorations
    traits: Traits
    """What is open, the direction, the colouring and the trace are read from here."""
    versions: Callable[[], Iterable[ViewState]] | None = None
    """Builds the state of every version in turn, if the view steps through some."""
    values: Sequence[PageValue] = ()
    """The results of a run that a page is to hold."""
    maps: Sequence[PageMaps] = ()
    """The heads and channels that it is to hold."""
    files: Sequence[Path] = ()
    """The files and folders that the view's models were read from."""
    unfocused: Mapping[str, Level] | None = None
    """The whole view's levels, if `levels` shows only a part of it."""

    def with_decorations(self, decorations: Decorations) -> ViewState:
        """A copy with other decorations, in its traits too."""
        traits: Traits = {**self.traits, "_decorations": pack(decorations)}
        return replace(self, decorations=decorations, traits=traits)
