"""What a format's module to train with is given, and what it reports."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ...analysis.dims import byte_size
from ...analysis.tracing import CallPath
from ...ir import Model, Node, Type, Value
from ..contract import Feeds, Record
from ..held import Held

if TYPE_CHECKING:
    from .watcher import Watcher

Loss = Callable[[Any], Any]


class Site(NamedTuple):
    """An operator at one call."""

    path: CallPath
    node: Node


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    """As its framework spells it."""
    value: Value | None
    """None if no operator that is drawn reads it."""
    type: Type
    is_trainable: bool
    live: Any
    is_registered: bool = True
    """Whether the model lists it, so that an optimiser of the model's parameters gets it."""

    @property
    def shape(self) -> tuple[int, ...]:
        """A lazy layer's parameter has no elements yet."""
        shape = (0,) if self.type.shape is None else self.type.shape
        return tuple(size if isinstance(size, int) else 0 for size in shape)

    @property
    def nbytes(self) -> int:
        return byte_size(self.type.dtype, self.shape, None) or 0

    @property
    def layer(self) -> str:
        """Its name without the last part, as in `fc1` for `fc1.weight`."""
        return self.name[: max(self.name.rfind("."), self.name.rfind("/"), 0)] or self.name


@dataclass(frozen=True)
class NonFiniteGradient:
    """The operator whose backward step makes a NaN or an infinity of finite gradients."""

    site: Site
    is_nan: bool
    reaches_parameters: bool
    author: str = ""
    """The name of the user's own backward function, if that did it."""


@dataclass
class BackwardPass:
    loss: float | None
    ends: Sequence[Value]
    """The values of the main graph that the pass started from."""
    parameters: Sequence[Parameter]
    gradients: Mapping[str, Held]
    """By name, those of the parameters that got one."""
    weight_norms: Mapping[str, float]
    non_finite: NonFiniteGradient | None = None
    barriers: Mapping[Node, str] = field(default_factory=dict)
    """The operators that pass no gradient, beyond those whose meaning says so, each in words."""
    exits: Mapping[Node, str] = field(default_factory=dict)
    """The operators that hand values to Python, which may feed them back in, each in words."""
    caveat: str = ""
    """Why the sizes of these gradients say little about training."""


class Trainer(Protocol):
    def parameters_of(self, model: Model) -> list[Parameter]:
        """The live model's parameters, as they are now."""

    def with_loss(self, model: Model, inputs: Any, loss: Loss) -> tuple[Model, Feeds]:
        """Draws a training call with its loss, and returns it with its checked inputs.

        Nodes keep the names that they have in `model`. A call that fails is drawn up to there.
        """

    def execute_backward(
        self, model: Model, feeds: Feeds, record: Record, record_gradient: Record
    ) -> BackwardPass:
        """Runs a model from `with_loss` forward as a `Runner` does, and then backward."""

    def watching(self, model: Model, watcher: Watcher) -> AbstractContextManager[object]:
        """Reports the user's own backward passes to the watcher until the block ends."""

    def saved_bytes(self, model: Model) -> tuple[int, str] | None:
        """What a training call keeps for its backward pass, with a note. None if not measurable."""
