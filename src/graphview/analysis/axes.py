"""Names the axes of a graph's tensors: batch, head, token, channel, row and column.

Convolutions, lookups and attention name the axes that they work on. Other operators only say which
of their axes are the same. An axis that gets two different names gets none.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..ir import CallTypes, Dim, Graph, Node, Value, settings_of
from ..ir.settings import (
    Attention,
    Contraction,
    Convolution,
    ImageAxes,
    Lookup,
    Pool,
    Transposition,
)

Axis = tuple[Value, int]
ATTENTION_AXES = ("batch", "head", "token", "token")
_OF_HEADS = ("batch", "head", "token", "channel")
_KEEP_AXES = ("activation", "norm", "math", "quantize")
_LAYOUT_KEEPING_AXES = ("concat", "pad", "resize", "slice", "split", "cast", "identity", "dropout")


def keeps_axes(node: Node) -> bool:
    return node.spec.category in _KEEP_AXES or node.spec.meaning in _LAYOUT_KEEPING_AXES


class AxisNames:
    """`known` names the axes of some tensors, such as the probabilities of an attention."""

    def __init__(
        self, graph: Graph, types: CallTypes, known: Iterable[tuple[Value, Sequence[str]]] = ()
    ) -> None:
        self._types = types
        self._same: dict[Axis, Axis] = {}
        self._given: list[tuple[Axis, str]] = []
        for value, names in known:
            self._name(value, names)
        for node in graph.nodes:
            if node.outputs and self._shape(node.outputs[0]):
                self._read(node, node.outputs[0])
        self._names: defaultdict[Axis, set[str]] = defaultdict(set)
        for axis, name in self._given:
            self._names[self._root(axis)].add(name)

    def of(self, value: Value) -> list[str]:
        """An unknown axis has the empty name."""
        found = (self._names.get(self._root((value, at)), ()) for at in range(self._rank(value)))
        return [next(iter(names)) if len(names) == 1 else "" for names in found]

    def _read(self, node: Node, result: Value) -> None:
        found, first = settings_of(node, self._types), node.input_at(0)
        sources = [value for value in node.inputs if value and not value.is_constant]
        if isinstance(found, Convolution):
            self._name_image(node.input_at(found.input), found.input_axes)
            self._name_image(result, found.output_axes)
        elif isinstance(found, Pool):
            self._name_image(first, found.axes)
            self._name_image(result if self._rank(result) == 4 else None, found.axes)
        elif isinstance(found, Lookup) and node.spec.category == "embedding":
            indices = node.input_at(found.indices)
            if indices and self._rank(indices) == 2 and indices in node.graph.inputs:
                self._name(indices, ("batch", "token"))
            self._join(indices, result, [(at, at) for at in range(self._rank(result) - 1)])
            self._given.append(((result, self._rank(result) - 1), "channel"))
        elif isinstance(found, Attention):
            by_layout = {(4, 2): _OF_HEADS, (4, 1): ("batch", "token", "head", "channel")}
            by_layout[3, 1] = ("batch", "token", "channel")  # type: ignore[assignment]
            for value in (
                *(node.input_at(i) for i in (found.query, found.key, found.value)),
                result,
            ):
                self._name(value, by_layout.get((self._rank(value), found.sequence_axis or 0), ()))
        elif isinstance(found, Transposition) and found.permutation:
            rank = self._rank(result)
            self._join(
                first, result, [(old % rank, at) for at, old in enumerate(found.permutation)]
            )
        elif isinstance(found, Contraction) and len(sources) == 1:
            self._join_projected(sources[0], result, found)
        elif node.spec.meaning == "reshape":
            self._join_reshaped(first, result)
        elif keeps_axes(node):
            self._join_broadcast(node, sources)

    def _join_projected(self, source: Value, result: Value, found: Contraction) -> None:
        before, after = self._shape(source), self._shape(result)
        if before[:-1] == after[:-1] and before[-1:] == (found.in_features,):
            # A head's scores are over classes, not channels.
            named = len(after) - (result in result.graph.outputs)
            self._join(source, result, [(at, at) for at in range(named)])

    def _join_broadcast(self, node: Node, sources: Sequence[Value]) -> None:
        is_cut = node.spec.category == "layout"
        for source in sources[:1] if is_cut and node.spec.meaning != "concat" else sources:
            for result in node.outputs if is_cut else node.outputs[:1]:
                before, after = self._shape(source), self._shape(result)
                if len(before) == len(after):
                    same = (at for at in range(len(after)) if is_cut or before[at] == after[at])
                    self._join(source, result, [(at, at) for at in same])

    def _join_reshaped(self, source: Value | None, result: Value) -> None:
        """The axes at either end that keep their sizes. An inner axis of size 1 could be any."""
        before, after = self._shape(source), self._shape(result)
        shortest, left, right = min(len(before), len(after)), 0, 0
        while left < shortest and before[left] == after[left]:
            left += 1
        while left + right < shortest and before[-1 - right] == after[-1 - right]:
            right += 1
        pairs = [(at, at) for at in range(left)]
        pairs += [(len(before) - at, len(after) - at) for at in range(1, right + 1)]
        self._join(source, result, [(a, b) for a, b in pairs if before[a] != 1 or a == b == 0])

    def _name_image(self, value: Value | None, axes: ImageAxes | None) -> None:
        if axes and self._rank(value) == 4 and len(axes.spatial or ()) == 2:
            places = (axes.channels, *(axes.spatial or ()))
            named = dict(zip((at % 4 for at in places), ("channel", "row", "column"), strict=True))
            self._name(value, [named.get(at, "batch") for at in range(4)])

    def _name(self, value: Value | None, names: Sequence[str]) -> None:
        if value and len(names) == self._rank(value):
            self._given += [((value, at), name) for at, name in enumerate(names)]

    def _join(self, one: Value | None, other: Value, pairs: Iterable[tuple[int, int]]) -> None:
        for own, others in pairs if one else ():
            assert one is not None
            if (root := self._root((one, own))) != (joined := self._root((other, others))):
                self._same[joined] = root

    def _root(self, axis: Axis) -> Axis:
        while (next_up := self._same.get(axis)) is not None:
            self._same[axis] = self._same.get(next_up, next_up)
            axis = next_up
        return axis

    def _shape(self, value: Value | None) -> tuple[Dim, ...]:
        return (self._types.of(value).shape if value else None) or ()

    def _rank(self, value: Value | None) -> int:
        return len(self._shape(value))
