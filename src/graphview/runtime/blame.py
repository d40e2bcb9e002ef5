"""Finds where a NaN or an infinity that nobody intended first arises.

Each non-finite value is traced to its origins. The first origin that spoils an output is blamed,
or else the first that was not a way of masking.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.statistics import Statistics, statistics_of
from ..analysis.tracing import CallPath
from ..ir import COPIES, Graph, ModelError, Node, Value
from ..ir.calls import Captures, arguments, insides, results
from ..ir.order import running_order
from .contract import Key, key
from .observations import Fault, Observed, input_shapes, title

# These keep a mask's infinity or drop it, and never make one of their own from it.
_PASSING_ON = (*COPIES, "add", "sub", "select", "min", "max", "minimum", "maximum")


@dataclass(eq=False)
class _Origin:
    node: Node
    """What made it, or first let it in from an input or a constant."""
    path: CallPath
    value: Value
    what: str
    is_given: bool = False
    """Whether it was in an input or a constant."""
    is_mask: bool = False
    """A NaN that is made from a mask is the fault of the operator that makes it."""
    may_be_output: bool = False
    is_excused: bool = False
    """Whether it goes unreported unless it spoils an output."""
    detail: str = ""
    becomes_nan: Node | None = None


def first_non_finite(
    main: Graph, observed: Mapping[Key, Observed], *, is_complete: bool
) -> Fault | None:
    if not any(_is_spoilt(seen.statistics) for seen in observed.values()):
        return None
    search = _Search(main, observed)
    search.walk((), main)
    harmful = {
        origin
        for value in main.outputs
        for origin in search.origins.get(key((), value), ())
        if not origin.may_be_output
    }
    blamed = [o for o in search.found if o in harmful] or [
        o for o in search.found if not o.is_excused or o.becomes_nan
    ]
    if not blamed:
        return None
    first = blamed[0]
    node, path = first.node, first.path
    is_hidden = bool(node.bodies) and not first.is_given and not search.is_entered(path, node)
    if first.is_given:
        kind = first.value.role if first.value.is_constant else "input"
        text = f"The {kind} {first.value.name!r} holds {first.what}, which enters at {title(node)}."
    else:
        where = "inside" if is_hidden else "at"
        text = f"{first.what[0].upper()}{first.what[1:]} first arises {where} {title(node)}"
        if path:  # Every call of a block has operators of the same names.
            text += f" in {'/'.join(caller.name or caller.op for caller, _ in path)!r}"
        text += ", whose body cannot be observed." if is_hidden else f".{first.detail}"
    if first.becomes_nan:
        text += f" It turns into NaN at {title(first.becomes_nan)}."
    if is_complete and not harmful:
        text += " It does not reach the outputs."
    shapes = input_shapes(observed, path, node)
    return Fault("non-finite", node, path, text, is_hidden, shapes, first.value)


def _is_spoilt(statistics: Statistics) -> bool:
    return bool(statistics.nans or statistics.infinities)


def _what(statistics: Statistics) -> str:
    return "NaN" if statistics.nans else "an infinity"


def _only_passes_on(node: Node) -> bool:
    return (
        node.spec.meaning in _PASSING_ON
        or node.spec.category in ("layout", "control")
        or bool(node.bodies)
    )


class _Search:
    def __init__(self, main: Graph, observed: Mapping[Key, Observed]) -> None:
        self.origins: dict[Key, list[_Origin]] = {}
        self.found: list[_Origin] = []
        self._inputs = set(main.inputs)
        self._observed = observed
        self._paths = {path[:end] for path, _ in observed for end in range(len(path) + 1)}
        self._captures = Captures()

    def is_entered(self, path: CallPath, node: Node) -> list[str]:
        """The roles of the node's bodies in which something was observed."""
        here = tuple((caller.id, role) for caller, role in path)
        return [role for role in insides(node) if (*here, (node.id, role)) in self._paths]

    def walk(self, path: CallPath, graph: Graph) -> None:
        for node in running_order(graph, self._captures):
            returned: dict[Value, list[_Origin]] = {}
            for role in self.is_entered(path, node):
                inside = (*path, (node, role))
                self.walk(inside, insides(node)[role])
                for outer, inner in results(node, role).items():
                    known = self.origins.get(key(*_source(inside, inner)), [])
                    returned.setdefault(outer, []).extend(known)
            for value in node.outputs:
                if not value.is_constant and value not in self._inputs:
                    origins = returned.get(value) or self._explain(path, node, value)
                    self.origins[key(path, value)] = origins

    def _explain(self, path: CallPath, node: Node, value: Value) -> list[_Origin]:
        seen = self._observed.get(key(path, value))
        reads = [_source(path, read) for read in self._captures.reads(node)]
        if seen is None or not _is_spoilt(seen.statistics):
            known = list(dict.fromkeys(o for r in reads for o in self.origins.get(key(*r), ())))
            if seen and node.spec.meaning in ("softmax", "attention"):
                for origin in known:  # Only negative infinities come through, as weights of 0.
                    origin.is_excused = True
            return [] if seen else known
        inherited = list(dict.fromkeys(o for r in reads for o in self._of(*r, node, path)))
        what = _what(seen.statistics)
        if faults := [origin for origin in inherited if not origin.is_mask]:
            if seen.statistics.nans and not any(o.what == "NaN" or o.becomes_nan for o in faults):
                faults[0].becomes_nan = node
            return faults
        origin = _Origin(node, path, value, what)
        if seen.statistics.nans:
            if inherited and node.spec.meaning == "softmax":
                origin.detail = " A row of its input is masked entirely."
            elif inherited:
                origin.detail = " It computes with the infinity of a mask."
        elif inherited and _only_passes_on(node):
            return inherited
        elif inherited:
            origin.is_mask = origin.is_excused = True
        elif node.spec.category in ("constant", "layout") and node.spec.meaning != "cast":
            # It computes nothing, so the infinity is an attribute, such as a value to fill with.
            origin.is_mask = origin.is_excused = origin.may_be_output = True
        if not all(v.is_constant or key(p, v) in self._observed for p, v in reads):
            origin.detail += " Not all of its inputs could be observed, so it may arise earlier."
        self.found.append(origin)
        return [origin]

    def _of(self, home: CallPath, value: Value, reader: Node, path: CallPath) -> list[_Origin]:
        """Constants are read only here, once their reader's result is known to be non-finite."""
        at = key(home, value)
        if at not in self.origins and (value.is_constant or value in self._inputs):
            self.origins[at] = []
            array = self._data(at, value)
            if array is not None and _is_spoilt(statistics := statistics_of(array)):
                origin = _Origin(reader, path, value, _what(statistics), is_given=True)
                if not statistics.nans:
                    is_negative = not (array == np.inf).any()
                    is_plain = statistics.zeros + statistics.infinities == statistics.size
                    origin.is_excused = True
                    origin.is_mask = is_plain and (is_negative or value.is_constant)
                    origin.may_be_output = origin.is_mask and is_negative and value.is_constant
                self.origins[at].append(origin)
                self.found.append(origin)
        return self.origins.get(at, [])

    def _data(self, at: Key, value: Value) -> NDArray[Any] | None:
        if (seen := self._observed.get(at)) and seen.array is not None:
            return seen.array
        with suppress(ModelError):
            return value.numpy()
        return None


def _source(path: CallPath, value: Value) -> tuple[CallPath, Value]:
    """Follows an argument or a captured value out to the call that defines it."""
    while path:
        node, role = path[-1]
        if value.graph is insides(node)[role]:
            outer = arguments(node, role).get(value)
            if outer is None:
                break
            value = outer
        path = path[:-1]
    return path, value
