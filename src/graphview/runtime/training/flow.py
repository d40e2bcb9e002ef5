"""Follows each parameter through the graph, to tell whether and how it reaches the loss."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ...analysis.tracing import CallPath
from ...ir import Graph, Model, Node, Value
from ...ir.calls import Captures, results
from ...ir.order import running_order
from ..observations import source_of
from .contract import Site

_Tensor = tuple[CallPath, Value]
_READ_NO_ELEMENTS = ("shape", "fill")
_STAIRS = ("round", "floor", "ceil", "sign")
_FLAT = "whose gradient is zero everywhere"


class Flow:
    """A model's operators in running order, with each function opened at its calls."""

    def __init__(self, model: Model) -> None:
        self.sites: list[Site] = []
        self._readers: defaultdict[_Tensor, list[Site]] = defaultdict(list)
        self._sources: dict[Site, list[Site]] = {}
        self._makers: dict[_Tensor, Site] = {}
        self._returned: dict[_Tensor, _Tensor] = {}
        self._captures = Captures()
        self._add(model.main, ())

    def _add(self, graph: Graph, path: CallPath) -> None:
        for node in running_order(graph, self._captures):
            if len(node.bodies) == 1 and next(iter(node.bodies.values())).kind == "function":
                ((role, body),) = node.bodies.items()
                inner = (*path, (node, role))
                self._add(body, inner)
                for outer, value in results(node, role).items():
                    self._returned[path, outer] = self._tensor(inner, value)
                continue
            site = Site(path, node)
            is_blind = node.spec.meaning in _READ_NO_ELEMENTS
            reads = [self._tensor(path, v) for v in self._captures.reads(node) if not is_blind]
            for tensor in reads:
                self._readers[tensor].append(site)
            # A write through a view is a control edge to those that read the whole.
            writers = [Site(path, other) for other in node.control_inputs]
            self._sources[site] = [*filter(None, map(self._makers.get, reads)), *writers]
            self._makers.update(((path, value), site) for value in node.outputs)
            self.sites.append(site)

    def _tensor(self, path: CallPath, value: Value) -> _Tensor:
        path, value = source_of(path, value)
        at = ((), value) if value.is_constant and not value.producer else (path, value)
        return self._returned.get(at, at)

    def readers(self, weight: Value | None) -> Sequence[Site]:
        return self._readers.get(((), weight), ()) if weight else ()

    def makers(self, values: Iterable[Value]) -> list[Site]:
        """The operators behind values of the main graph."""
        return list(filter(None, (self._makers.get(self._tensor((), v)) for v in values)))

    def upstream(
        self, ends: Iterable[Site], passes: Callable[[Site], object] = lambda _: True
    ) -> set[Site]:
        """The operators from which one of `ends` is reached, by way of only those that pass."""
        return set(_reached(ends, self._sources, passes))

    def downstream(self, starts: Iterable[Site], passes: Callable[[Site], object]) -> set[Site]:
        return set(_reached(starts, self._followers, passes))

    def followers(self, site: Site) -> Sequence[Site]:
        return self._followers.get(site, ())

    @cached_property
    def _followers(self) -> Mapping[Site, list[Site]]:
        followers = defaultdict(list)
        for site, sources in self._sources.items():
            for source in sources:
                followers[source].append(site)
        return followers

    def depths(self, weights: Iterable[Value]) -> dict[Value, int]:
        """For each weight, the most layers with such weights that lie before its first use."""
        first = {weight: sites[0] for weight in weights if (sites := self.readers(weight))}
        layers = set(first.values())
        through: dict[Site, int] = {}
        for site in self.sites:
            before = max((through.get(source, 0) for source in self._sources[site]), default=0)
            through[site] = before + (site in layers)
        return {weight: through[site] - 1 for weight, site in first.items()}


def _reached(
    starts: Iterable[Site], links: Mapping[Site, Sequence[Site]], passes: Callable[[Site], object]
) -> Iterator[Site]:
    seen: set[Site] = set()
    pending = list(starts)
    while pending:
        if (site := pending.pop()) not in seen and passes(site):
            seen.add(site)
            pending += links.get(site, ())
            yield site


def barrier_in(node: Node) -> str:
    """What keeps any gradient from passing an operator of this kind, in words, or ""."""
    if node.spec.meaning == "detach":
        return f"{node.op.rstrip('_')}()"
    if node.spec.meaning in _STAIRS:
        return f"{node.op}, {_FLAT},"
    dtypes = [value.declared.dtype for value in node.outputs]
    if dtypes and all(dtype and not dtype.startswith(("float", "bf", "comp")) for dtype in dtypes):
        return (
            f"{node.op}, whose results are {'true or false' if 'bool' in dtypes else 'integers'},"
        )
    return ""
