"""A place is one box at one call. Places are made on demand, because calls can multiply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from ..analysis.axes import AxisNames
from ..analysis.tracing import CallPath
from ..ir import CallTypes, Graph, Node, Value
from ..ir.calls import PARTS, arguments, insides
from ..outline import Group, Leaf, Outline, Outliner, Part, part_key
from .findings import Findings, ObservedTypes
from .wire.levels import BoxKind


class GraphCall:
    """One call of a graph. The main graph has a single call, without a caller."""

    def __init__(
        self, outliner: Outliner, outline: Outline, caller: Place | None = None, role: str = ""
    ) -> None:
        self.outliner = outliner
        self.outline = outline
        self.caller = caller
        """The box of the calling node."""
        self.role = role
        self.frame = Place("", self, outline.root, None)
        """The box that it is drawn in."""
        self.findings: Findings | None = None
        """Set on the main graph's call, whose types lead to all others."""
        self.axis_names: AxisNames | None = None
        """Kept from the first heat map that needed them."""
        self._places: dict[Part, Place] = {}
        self._types: dict[bool, CallTypes] = {}

    @cached_property
    def path(self) -> CallPath:
        if self.caller is None or self.caller.node is None:
            return ()
        return (*self.caller.call.path, (self.caller.node, self.role))

    @cached_property
    def arguments(self) -> dict[Value, Value]:
        return arguments(*self.path[-1]) if self.path else {}

    def types(self, final: bool) -> CallTypes:
        if final not in self._types:
            table = self.outline.graph.types
            if self.caller is None:
                types = table.final() if final else table.fast()
                if self.findings and self.findings.run is not None:
                    types = ObservedTypes(types, self.findings)
                self._types[final] = types
            elif self.role == PARTS:
                self._types[final] = CallTypes()
            else:
                self._types[final] = self.caller.call.types(final).enter(*self.path[-1])
        return self._types[final]

    def origin(self, value: Value) -> Value:
        """The outermost value behind an argument that has no link, such as a weight."""
        call = self
        while call.caller is not None and value in call.outline.hidden:
            if value.graph is call.outline.graph and value not in call.arguments:
                break
            value = call.arguments.get(value, value)
            call = call.caller.call
        return value

    def place(self, part: Part) -> Place:
        if part.parent is None:
            return self.frame
        if part not in self._places:
            prefix = f"{self.frame.id}>" if self.caller else ""
            made = Place(prefix + part.key, self, part, self.place(part.parent))
            self._places.setdefault(part, made)
        return self._places[part]

    def is_within(self, graph: Graph) -> bool:
        return self.outline.graph is graph or bool(
            self.caller and self.caller.call.is_within(graph)
        )


class Place:
    """A part of an outline, or one of a node's several bodies, as drawn at one call."""

    __slots__ = ("_children", "_inner", "call", "id", "parent", "part", "role")

    def __init__(
        self, id: str, call: GraphCall, part: Part, parent: Place | None, role: str | None = None
    ) -> None:
        self.id = id
        self.call = call
        self.part = part
        self.parent = parent
        self.role = role
        """Set on the box of one body among several. Its part is then the calling leaf."""
        self._children: list[Place] | None = None
        self._inner: GraphCall | None = None

    @property
    def node(self) -> Node | None:
        return self.part.node if isinstance(self.part, Leaf) and self.role is None else None

    @property
    def bodies(self) -> dict[str, Graph]:
        """The graphs that it opens into."""
        node = self.part.node if isinstance(self.part, Leaf) else None
        if node is None or not (node.bodies or node.parts):
            return {}
        return {r: body for r, body in insides(node).items() if self.role in (None, r)}

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.part.nodes if self.role is None else self.bodies[self.role].nodes

    @property
    def kind(self) -> BoxKind:
        if isinstance(self.part, Group):
            return "repeat" if self.part.repeat > 1 else "group"
        for body in self.bodies.values():
            return "function" if body.kind == "main" else body.kind
        return self.part.kind

    @property
    def is_recursive(self) -> bool:
        return any(self.call.is_within(body) for body in self.bodies.values())

    @property
    def can_open(self) -> bool:
        return isinstance(self.part, Group) or (bool(self.bodies) and not self.is_recursive)

    @property
    def inner(self) -> GraphCall | None:
        """The call that is drawn directly inside it."""
        if self._inner is None and len(self.bodies) == 1 and not self.is_recursive:
            caller = self if self.role is None else self.parent
            assert caller is not None and caller.node is not None
            (role,) = self.bodies
            outliner = self.call.outliner
            outline = outliner.of_body(self.call.outline, caller.node, role)
            call = GraphCall(outliner, outline, caller, role)
            call.frame = self
            self._inner = call
        return self._inner

    @property
    def children(self) -> list[Place]:
        if self._children is None:
            if isinstance(self.part, Group):
                self._children = [self.call.place(child) for child in self.part.children]
            elif inner := self.inner:
                self._children = [inner.place(child) for child in inner.outline.root.children]
            else:
                self._children = [
                    Place(f"{self.id}>{part_key('b', role)}", self.call, self.part, self, role)
                    for role in (self.bodies if self.can_open else ())
                ]
        return self._children

    def inner_calls(self) -> list[GraphCall]:
        frames = self.children if len(self.bodies) > 1 else [self]
        return [frame.inner for frame in frames if frame.inner]

    def ancestors(self) -> Iterator[Place]:
        """The boxes around it, innermost first."""
        place = self.parent
        while place is not None and place.parent is not None:
            yield place
            place = place.parent

    def way(self) -> list[Place]:
        """The boxes around it, outermost first."""
        return list(self.ancestors())[::-1]


def way_to(places: Iterable[Place]) -> list[Place]:
    """The boxes to open so that those come into view, each after the ones around it."""
    return list(dict.fromkeys(frame for place in places for frame in place.way()))
