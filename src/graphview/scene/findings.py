"""What running the model has shown, looked up at one call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ..analysis.tracing import CallPath
from ..ir import CallTypes, Node, Value
from ..ir.calls import arguments, insides
from ..ir.types import Type
from .wire.decorations import Sprite

if TYPE_CHECKING:
    from ..runtime.drift import Drift
    from ..runtime.held import Held
    from ..runtime.observations import Observed
    from ..runtime.run import Run

PathIds = tuple[tuple[str, str], ...]


def path_ids(path: CallPath) -> PathIds:
    return tuple((node.id, role) for node, role in path)


@dataclass(eq=False)
class Findings:
    """Scenes that draw the same model with other options share one."""

    run: Run | None = None
    drift: Drift | None = None
    is_replay: bool = False
    """Whether the run repeats a step of a watched loop, which speaks for it."""
    id: str = field(default_factory=lambda: uuid4().hex)
    sprites: dict[str, Sprite | None] = field(default_factory=dict, init=False)
    """By box, the pictures that have been painted."""
    last_heads: object = field(default=None, init=False)
    """The attention that was worked out last, since a reader steps through its heads."""

    def observed(self, path: CallPath, value: Value) -> Observed | None:
        """A captured value, or a call's argument, is found where it was computed."""
        while self.run is not None:
            body = insides(path[-1][0])[path[-1][1]] if path else None
            if body is None or body is value.graph:
                found = self.run.observed.get((path_ids(path), value.id))
                # A loop's argument is what came in only on the first round.
                if found or body is None or body.kind == "loop":
                    return found
                if (outer := arguments(*path[-1]).get(value)) is None:
                    return None
                value = outer
            path = path[:-1]
        return None

    def gradient(self, path: CallPath, value: Value) -> Held | None:
        """The gradient at a parameter, or at a value that `observed` finds."""
        gradients = self.run.gradients if self.run else None
        if gradients is None:
            return None
        if value.role == "weight":
            found = (p.name for p in gradients.backward.parameters if p.value is value)
            return gradients.backward.gradients.get(next(found, ""))
        seen = self.observed(path, value)
        arrived = seen and gradients.of_values.get((path_ids(seen.path), seen.value.id))
        return arrived.held if arrived else None

    def release(self) -> None:
        """Scenes hold cycles, so the tensors would otherwise wait for the collector."""
        self.run = self.drift = self.last_heads = None


class ObservedTypes(CallTypes):
    """Real shapes where the run saw them, and inferred ones elsewhere."""

    def __init__(self, inferred: CallTypes, findings: Findings, path: CallPath = ()) -> None:
        self.inferred = inferred
        self._findings = findings
        self._path = path

    def of(self, value: Value) -> Type:
        type_ = self.inferred.of(value)
        seen = None if type_.container else self._findings.observed(self._path, value)
        return Type(type_.dtype or str(seen.dtype), tuple(seen.shape)) if seen else type_

    def attrs(self, node: Node) -> Mapping[str, Any]:
        return self.inferred.attrs(node)

    def enter(self, node: Node, role: str) -> CallTypes:
        inner = self.inferred.enter(node, role)
        return ObservedTypes(inner, self._findings, (*self._path, (node, role)))

    @property
    def without_run(self) -> CallTypes:
        return self.inferred

    def definition(self, value: Value) -> Type:
        return self.inferred.definition(value)
