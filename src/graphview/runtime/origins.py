"""Follows every NaN and infinity of a run, element by element, from where it arises."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.statistics import Statistics, statistics_of
from ..analysis.tracing import CallPath
from ..ir import COPIES, CallTypes, Graph, Node, Value
from ..ir.calls import Captures, insides, results
from ..ir.order import running_order
from ..ir.settings import Binary
from .contract import Key, key
from .discarding import are_discarded
from .flaws import FIRST_MASK_LABEL, Flaws, Marks, Origin, Site, carried, united
from .observations import Observed, RunTypes, source_of
from .spreading import UNLABELLED, Step

# These keep a mask's infinity or drop it, and never make one of their own from it.
_PASSING_ON = (*COPIES, "add", "sub", "select", "min", "max", "minimum", "maximum", "log_softmax")
_VIEWS = ("slice", "split", "reshape", "transpose", *COPIES)
_ABSORBING = ("softmax", "attention")
_MAKING_INTEGERS = ("argmax", "argmin", "top_k", "sort", "cast", "quantize")


class OriginSearch:
    """Walks a run once. `found` then lists the origins in running order."""

    def __init__(self, main: Graph, observed: Mapping[Key, Observed]) -> None:
        self.found: list[Origin] = []
        self.flaws: dict[Key, Flaws] = {}
        self._inputs = set(main.inputs)
        self._observed = observed
        self._paths = {path[:end] for path, _ in observed for end in range(len(path) + 1)}
        self._captures = Captures()
        self._writes: defaultdict[Value, dict[Node, Flaws]] = defaultdict(dict)
        self._walk((), main, main.types.fast())
        for value in main.outputs:
            self._revisit_output(value)

    def entered_roles(self, path: CallPath, node: Node) -> list[str]:
        """The roles of the node's bodies in which something was observed."""
        here = tuple((caller.id, role) for caller, role in path)
        return [role for role in insides(node) if (*here, (node.id, role)) in self._paths]

    def _walk(self, path: CallPath, graph: Graph, inferred: CallTypes) -> None:
        types = RunTypes(inferred, self._observed, path)
        uses = Counter([*graph.outputs, *(v for n in graph.nodes for v in self._captures.reads(n))])
        for node in running_order(graph, self._captures):
            returned: dict[Value, list[tuple[CallPath, Value]]] = {}
            for role in self.entered_roles(path, node):
                inside = (*path, (node, role))
                self._walk(inside, insides(node)[role], inferred.enter(node, role))
                for outer, inner in results(node, role).items():
                    returned.setdefault(outer, []).append(source_of(inside, inner))
            for value in node.outputs:
                if not value.is_constant and value not in self._inputs:
                    sources = returned.get(value)
                    self.flaws[key(path, value)] = self._explain(path, node, value, types, sources)
            self._note_write(path, node)
            for value in self._captures.reads(node):
                uses[value] -= 1
                if not uses[value] and value.producer and value.graph is graph:
                    self.flaws.pop(key(path, value), None)  # Labels take as much room as tensors.

    def _note_write(self, path: CallPath, node: Node) -> None:
        """An operator whose result nothing reads may write it into its first input: `x[0] = y`."""
        target, result = next(iter(node.inputs), None), next(iter(node.outputs), None)
        if target and result and not result.consumers and result not in node.graph.outputs:
            self._writes[_viewed(target)][node] = self.flaws.get(key(path, result), Flaws())

    def _revisit_output(self, value: Value) -> None:
        """Accounts for what was written into an output after it was computed."""
        at = key((), value)
        if not ((seen := self._observed.get(at)) and seen.before_writes and value.producer):
            return
        types = RunTypes(CallTypes(), self._observed, ())
        step = None if seen.array is None else Step(value.producer, value, seen.array, types)
        written = list(self._writes[_viewed(value)].values())
        site = Site((), value.producer, value, step, [(None, self.flaws.get(at, Flaws()))], written)
        self.flaws[at] = self._trace(site, seen.statistics)

    def _explain(
        self,
        path: CallPath,
        node: Node,
        value: Value,
        types: RunTypes,
        returned: list[tuple[CallPath, Value]] | None,
    ) -> Flaws:
        ports = [
            *node.inputs,
            *(v for b in node.bodies.values() for v in self._captures.of_graph(b)),
        ]
        reads: list[tuple[int | None, tuple[CallPath, Value]]] = [
            (index, source_of(path, port)) for index, port in enumerate(ports) if port
        ]
        known = [self.flaws.get(key(*source), Flaws()) for source in returned or ()]
        if returned and any(flaws.origins for flaws in known):
            reads = [(None, source) for source in returned]
        seen = self._observed.get(key(path, value))
        seen = seen and (seen.before_writes or seen)
        if seen is None or seen.held.is_finite:
            known = [self.flaws.get(key(*source), Flaws()) for _, source in reads]
            if seen is None:
                return Flaws(*(Marks(united(kind)) for kind in zip(*known, strict=True)))
            _note_absorbed(node, seen, known, types)
            return Flaws()
        step = None if seen.array is None else Step(node, value, seen.array, types)
        site = Site(path, node, value, step)
        site.reads = [(index, self._flaws_of(*source, site)) for index, source in reads]
        for writes in (self._writes.get(_viewed(port), {}) for port in node.inputs if port):
            if not writes.keys().isdisjoint(node.control_inputs):
                site.written += writes.values()
        count = len(self.found)
        flaws = self._trace(site, seen.statistics)
        is_whole = all(v.is_constant or key(p, v) in self._observed for _, (p, v) in reads)
        for origin in self.found[count:]:
            origin.has_unseen_inputs = not is_whole
        return flaws

    def _trace(self, site: Site, statistics: Statistics) -> Flaws:
        return Flaws(
            self._trace_nans(site) if statistics.nans else Marks(),
            self._trace_infinities(site) if statistics.infinities else Marks(),
        )

    def _trace_nans(self, site: Site) -> Marks:
        """A NaN comes from an earlier NaN, else from an infinity, else it arises here."""
        is_nan = np.isnan(site.step.array) if site.step else np.array(True)
        labels, origins = carried(site, is_nan, from_nans=True)
        if (rest := is_nan & (labels == UNLABELLED)).any():
            infinite, causes = carried(site, rest, from_nans=False)
            is_absorbing = site.node.spec.meaning in (*_ABSORBING, "log_softmax")
            for cause in causes:
                if not (cause.is_mask or (cause.is_log_of_mask and is_absorbing)):
                    cause.becomes_nan = cause.becomes_nan or site.node
                    labels = np.where(infinite == cause.label, infinite, labels)
                    origins.append(cause)
            if (rest := is_nan & (labels == UNLABELLED)).any():
                own = Origin(site.node, site.path, site.value, is_nan=True)
                own.uses_mask = bool((rest & (infinite != UNLABELLED)).any())
                labels = np.where(rest, self._add(own), labels)
                origins.append(own)
        return Marks(tuple(origins), labels if site.step else None)

    def _trace_infinities(self, site: Site) -> Marks:
        is_infinite = np.isinf(site.step.array) if site.step else np.array(True)
        labels, origins = carried(site, is_infinite, from_nans=False)
        masks = [origin for origin in origins if origin.is_mask]
        if masks and not _only_passes_on(site.node):  # Once computed with, it is no proper output.
            scaled = Origin(site.node, site.path, site.value, False, is_mask=True, is_excused=True)
            is_masked = np.isin(labels, [origin.label for origin in masks])
            labels = np.where(is_masked, self._add(scaled), labels)
            origins = [*(origin for origin in origins if not origin.is_mask), scaled]
        if (rest := is_infinite & (labels == UNLABELLED)).any():
            own = Origin(site.node, site.path, site.value, is_nan=False)
            own.is_mask = own.is_excused = own.may_be_output = _states_an_infinity(site)
            own.is_log_of_mask = _is_log_of_mask(site)
            labels = np.where(rest, self._add(own), labels)
            origins.append(own)
        return Marks(tuple(origins), labels if site.step else None)

    def _add(self, origin: Origin) -> np.int32:
        """Lists an origin, and returns the label that it is given."""
        origin.label = len(self.found) + FIRST_MASK_LABEL * (
            origin.is_mask or origin.is_log_of_mask
        )
        self.found.append(origin)
        return np.int32(origin.label)

    def _flaws_of(self, home: CallPath, value: Value, reader: Site) -> Flaws:
        """Constants are read only here, once their reader's result is known to be non-finite."""
        at = key(home, value)
        if at not in self.flaws and (value.is_constant or value in self._inputs):
            array = RunTypes(CallTypes(), self._observed, home).array_of(value)
            self.flaws[at] = Flaws() if array is None else self._given(value, array, reader)
        return self.flaws.get(at, Flaws())

    def _given(self, value: Value, array: NDArray[Any], reader: Site) -> Flaws:
        def marks(origin: Origin, is_flawed: NDArray[np.bool_]) -> Marks:
            return Marks((origin,), np.where(is_flawed, self._add(origin), UNLABELLED))

        found, flaws = statistics_of(array), Flaws()
        given = partial(Origin, reader.node, reader.path, value, is_given=True)
        if found.nans:
            flaws = flaws._replace(nans=marks(given(is_nan=True), np.isnan(array)))
        if found.infinities:
            origin = given(is_nan=False, is_excused=True)
            is_negative = not (array == np.inf).any()
            is_plain = found.zeros + found.infinities == found.size
            origin.is_mask = is_plain and (is_negative or value.is_constant)
            origin.may_be_output = origin.is_mask and is_negative and value.is_constant
            flaws = flaws._replace(infinities=marks(origin, np.isinf(array)))
        return flaws


def _viewed(value: Value) -> Value:
    """The tensor that a value is a view of, or else the value."""
    seen = {value}
    while (node := value.producer) and node.spec.meaning in _VIEWS and node.inputs:
        if (source := node.inputs[0]) is None or source in seen:
            break
        seen.add(value := source)
    return value


def _note_absorbed(node: Node, result: Observed, reads: list[Flaws], types: RunTypes) -> None:
    """Notes what became of the flaws that a node's finite result was computed from."""
    is_integral = "int" in result.dtype and node.spec.meaning in _MAKING_INTEGERS
    for flaws in reads:
        if node.spec.meaning in _ABSORBING:  # Negative infinities become weights of 0.
            for origin in flaws.infinities.origins:
                origin.is_excused = True
        for origin in flaws.origins if is_integral else ():
            if are_discarded(node, types):
                origin.is_excused = not origin.becomes_integers
            else:
                origin.becomes_integers = origin.becomes_integers or node


def _only_passes_on(node: Node) -> bool:
    return (
        node.spec.meaning in _PASSING_ON
        or node.spec.category in ("layout", "control")
        or bool(node.bodies)
    )


def _states_an_infinity(site: Site) -> bool:
    """Whether the infinity is one of the node's attributes, such as a value to fill with."""
    spec = site.node.spec
    if site.step and isinstance(found := site.step.settings, Binary):
        return -np.inf in (found.left.number, found.right.number)
    is_copying = spec.category in ("constant", "layout") and spec.meaning != "cast"
    return is_copying or spec.meaning == "select"


def _is_log_of_mask(site: Site) -> bool:
    with suppress(LookupError):
        if site.step and site.node.spec.meaning == "log":
            return bool(np.isin(site.step.input(0), (0, 1)).all())
    return False
