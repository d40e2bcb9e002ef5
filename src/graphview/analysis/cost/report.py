"""What `cost` returns."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from ...ir import Model, Node
from ..dims import Dims
from ..parameters import model_parameters, parameters_read
from .meter import Amounts, Meter

_LISTED = 6


@dataclass(frozen=True)
class NodeCost:
    """A node's cost over all of its calls. None is uncounted."""

    parameters: int | None
    flops: int | None
    activation_bytes: int | None


class Cost:
    """The parameters, FLOPs and activation bytes of one run. The totals leave `unknown` out."""

    def __init__(self, model: Model, dims: Dims) -> None:
        self._model = model
        meter = Meter.of_model(model, dims)
        self._amounts: defaultdict[Node, Amounts] = defaultdict(Amounts)
        self._reasons: dict[Node, str] = {}
        for each, count in _call_counts(meter).items():
            self._reasons |= each.reasons if count else {}
            for node, own in each.amounts.items():
                self._amounts[node] = Amounts.sum([self._amounts[node], own.times(count)])
        self._total = meter.total
        self._by_name = {key: n for n in model.nodes() for key in (n.name, n.id) if key}
        self.parameters = model_parameters(model)
        self.flops = meter.total.flops
        self.activation_bytes = meter.total.bytes
        self.unknown = [node for node in model.nodes() if node in self._reasons]

    def of(self, node: Node | str) -> NodeCost:
        """The cost of a node, given as itself or by name, with everything that it calls."""
        key = node.id if isinstance(node, Node) else node
        if key not in self._by_name:
            raise KeyError(f"{self._model.name} has no node {key!r}. Pick one with model.find().")
        found = self._by_name[key]
        own = self._amounts.get(found, Amounts(uncounted=1, unsized=1))
        return NodeCost(
            parameters_read([found]),
            None if own.uncounted else own.flops,
            None if own.unsized else own.bytes,
        )

    def __repr__(self) -> str:
        total = self._total
        rows = {
            "parameters": "unknown" if self.parameters is None else f"{self.parameters:,}",
            "FLOPs": f"{'at least ' * bool(total.uncounted)}{total.flops:,}",
            "activation bytes": f"{'at least ' * bool(total.unsized)}{total.bytes:,}",
        }
        lines = [f"Cost of {self._model.name}"]
        lines += [f"  {name:<17}{text}" for name, text in rows.items()]
        if failure := self._model.failure:
            lines.append(f"{failure.sentence}, so FLOPs and bytes count only what ran.")
        by_reason: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for node in self.unknown:
            by_reason[self._reasons[node]][node.op] += 1
        for reason, ops in by_reason.items():
            listed = [f"{count} × {op}" for op, count in ops.most_common(_LISTED)]
            lines.append(f"Uncounted, {reason}: {', '.join(listed)}{', …' * (len(ops) > _LISTED)}")
        return "\n".join(lines)


def _call_counts(main: Meter) -> Counter[Meter]:
    callees_first: dict[Meter, None] = {}

    def visit(meter: Meter) -> None:
        for inner, _ in meter.calls.values():
            if inner not in callees_first:
                visit(inner)
        callees_first[meter] = None

    visit(main)
    counts = Counter({main: 1})
    for meter in reversed(callees_first):
        for inner, runs in meter.calls.values():
            counts[inner] += counts[meter] * runs
    return counts
