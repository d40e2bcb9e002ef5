"""Why the call of a live model stopped, and which of its layers never ran."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from .graph import Node


def library_of(file: str) -> str:
    """The installed package that a source file belongs to, or "" for the user's own."""
    steps = pairwise(PurePath(file).parts)
    return next((name for at, name in steps if at in ("site-packages", "dist-packages")), "")


class Argument(NamedTuple):
    """What a failed operator was given at one input, beyond the value's type."""

    device: str | None = None
    """As the framework spells it: `cpu`, `cuda:0`."""
    extremes: tuple[int, int] | None = None
    """The least and the greatest element of a tensor of integers, where they can be read."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Failure:
    """Why a call stopped. Members that docs/api.md does not list are internal.

    A reader does not raise when the model's own code does. It builds the graph of what ran, with
    no outputs, adds one last node, and sets `ModelBuilder.failure` to what
    `readers.common.failures.failure_of` makes of the exception. That node has the scope of the
    layer that was running, and one output of unknown type:

    - If an operator raised, it is that operator, with the `op`, `spec`, attributes and inputs,
      weights included, that it would have had. Its settings and its inputs' types explain it.
    - If plain Python code raised, `failures.raising_node` makes it. Its inputs are the tensors that
      were last computed in the running layer, or else those that the layer was given.

    An exception that the model catches itself is no failure, and neither is one that is not an
    `Exception`, such as `KeyboardInterrupt`, which passes through the reader.
    """

    node: Node
    message: str
    """The exception's own words."""
    file: str | None
    line: int | None
    """The innermost place in the user's code. Both are None if only the framework's code ran."""
    exception: str = "Exception"
    """The name of the exception's class."""
    framework: str = ""
    """Who to quote: `PyTorch`. Empty if the exception is not a framework's."""
    in_operator: bool = True
    """False if plain Python code raised, so that `node` only marks the place."""
    code: tuple[tuple[int, str], ...] = ()
    """The numbered source lines around `line`, as they were at the time."""
    cell: str | None = None
    """What to call `file` if it is a notebook's cell: `cell 3`."""
    arguments: tuple[Argument, ...] = ()
    """One for each of the node's inputs, or none."""
    within: str = ""
    """The path of the layer whose body holds `node`, where that is a graph of its own."""

    @property
    def layer(self) -> str:
        """The path of the layer that was running. Empty for the model's own code."""
        path = ".".join((*self.node.scope, *filter(None, [self.node.title])))
        return self.within + "." * bool(self.within and path) + path

    @property
    def place(self) -> str:
        """`model.py, line 15`, without folders. Empty if there is no such line."""
        return f"{self.cell or PurePath(self.file).name}, line {self.line}" if self.file else ""

    @property
    def sentence(self) -> str:
        """`The call failed in fc1 (model.py, line 15)`, for whatever shows only what ran."""
        layer, place = self.layer and f" in {self.layer}", self.place and f" ({self.place})"
        return f"The call failed{layer}{place}"

    def __repr__(self) -> str:
        where = ", ".join(filter(None, [self.layer or self.node.op, self.place]))
        return f"Failure({where}: {self.message!r})"


@dataclass(frozen=True, slots=True, eq=False)
class IdleLayer:
    """A layer that never ran. It is drawn as a box without edges, and is no `Node`.

    A reader appends to `ModelBuilder.idle_layers`, in the order of their definition, the outermost
    layers that have parameters and of which nothing ran: neither it nor a layer inside it was
    entered, and no operator read a parameter that only it holds. The builder adds the warning.
    """

    path: tuple[str, ...]
    """As `Node.scope` would spell it."""
    kind: str
    """The name of its class: `Linear`."""
    detail: str = ""
    """Its sizes in a few characters, where it is a plain layer: `120 → 84`."""
    parameters: int | None = None
    """With those of `inner`. One that is shared counts once in the model. None if not yet sized."""
    inner: tuple[IdleLayer, ...] = ()
    """The layers with parameters directly inside it, each with its whole path."""

    @property
    def name(self) -> str:
        return ".".join(self.path)
