"""Where the controller writes the state that front ends see."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Protocol

from ...scene.wire.traits import Traits


class TraitSink(Protocol):
    """A widget's traits, without the widget."""

    @property
    def traits(self) -> Traits:
        """Assigning to one sends it. Changing its value in place sends nothing."""

    def together(self) -> AbstractContextManager[object]:
        """Sends all that is assigned inside the block in one message, as the block ends."""

    def resend(self, *names: str) -> None:
        """Sends those traits although they were not assigned."""
