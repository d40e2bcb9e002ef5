"""Works out which old nodes each node of a new graph stands for.

One sweep, from the inputs on, guesses the old value behind each new one: from its name, else its
node's weights, else its node's type and arguments. A guess counts only if walking back from that
old value ends exactly at the old values behind the node's arguments. The nodes passed are what it
replaced.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...ir import COPIES, Node, Value
from .cores import find_cores, is_renumbered, is_serial
from .matches import Matches, does_the_same, is_same_op
from .sides import Fingerprints, Side, may_be_equal

LARGEST_FUSION = 500
_MOST_SIBLINGS = 64
_HEAVY = ("linear", "conv", "attention", "recurrent")
_LIGHT = ("math", "activation", "layout", "quantize")


class Matcher:
    def __init__(self, old: Side, new: Side, matches: Matches, prints: Fingerprints) -> None:
        self._old, self._new = old, new
        self._matches = matches
        self._prints = prints
        self._cores = find_cores(old, new, prints)
        self._core_of = {core: node for node, own in self._cores.items() for core in own}
        self._by_name = {node.name: node for node in old.order if node.name}
        self._survivors = matches.survivors
        self._behind = matches.behind
        matches.graphs[new.graph] = old.graph
        self._taken: set[Node] = set()
        self._old_ops = {node.op for node in old.order}
        self._is_renumbered = is_renumbered(old, new)

    def run(self) -> None:
        self._match_inputs()
        for node in self._new.order:
            if not any(self._try(node, ends) for ends in self._guesses(node)):
                self._match_loosely(node)
        self._match_backward()

    def _link(self, new: Value, old: Value) -> None:
        self._matches.values[new] = old
        self._survivors.add(old)

    def _pair(self, new: Node, old: Node) -> None:
        self._matches.pairs[new] = old
        self._taken.add(old)
        for ours, theirs in zip(new.outputs, old.outputs, strict=False):
            if ours not in self._matches.values:
                self._link(ours, theirs)

    def _match_inputs(self) -> None:
        old, new = self._old.graph.inputs, self._new.graph.inputs
        by_name = {value.name: value for value in old}
        pairs = [(value, by_name[value.name]) for value in new if value.name in by_name]
        if len(pairs) < len(new) == len(old):
            pairs = [(a, b) for a, b in zip(new, old, strict=True) if self._is_typed_alike(a, b)]
        for ours, theirs in pairs:
            self._link(ours, theirs)
            if ours.producer and theirs.producer:
                self._pair(ours.producer, theirs.producer)

    def _is_typed_alike(self, new: Value, old: Value) -> bool:
        return may_be_equal(self._new.types.of(new), self._old.types.of(old))

    def _namesakes(self, node: Node) -> dict[Value, Value]:
        found = ((value, self._old.graph.values.get(value.name)) for value in node.outputs)
        free = {a: b for a, b in found if b and b.producer and b not in self._survivors}
        return {a: b for a, b in free.items() if not (self._is_renumbered and is_serial(a.name))}

    def _guesses(self, node: Node) -> Iterator[dict[Value, Value]]:
        """The old values that the node's results may be, likeliest first."""
        if node in self._matches.pairs:
            return
        named = self._namesakes(node)
        is_doubtful = any(is_serial(value.name) for value in named)
        makers = [value.producer for value in named.values() if value.producer]
        if named and (not is_doubtful or all(self._is_in_place(node, maker) for maker in makers)):
            yield named
        if cores := self._cores.get(node):
            yield dict(zip(node.outputs, self._extend(node, cores[-1]).outputs, strict=False))
        if lookalike := self._lookalike(node):
            yield dict(zip(node.outputs, self._extend(node, lookalike).outputs, strict=False))
        if is_doubtful and all(self._has_same_readers(a, b) for a, b in named.items()):
            yield named

    def _is_in_place(self, new: Node, old: Node) -> bool:
        """Whether it is a twin, or the same operator feeding results of the same names."""
        ours, theirs = (
            {v.name for own in node.outputs for n in side.readers.get(own, ()) for v in n.outputs}
            for side, node in ((self._new, new), (self._old, old))
        )
        return self._is_twin(new, old) or (is_same_op(new, old) and bool(ours) and ours == theirs)

    def _has_same_readers(self, new: Value, old: Value) -> bool:
        """Whether a serial name is borne out by the names of what is made from it."""
        ours, theirs = (
            {value.name for node in side.readers.get(value, ()) for value in node.outputs}
            for side, value in ((self._new, new), (self._old, old))
        )
        ops = ({node.op for node in value.consumers} for value in (new, old))
        return self._is_typed_alike(new, old) and (ours != theirs or next(ops) == next(ops))

    def _is_twin(self, new: Node, old: Node) -> bool:
        """The same operator, attributes and constants."""
        if not is_same_op(new, old) or len(new.inputs) != len(old.inputs):
            return False
        constants = (
            (a, b)
            for a, b in zip(old.inputs, new.inputs, strict=True)
            if a and b and a.is_constant and b.is_constant
        )
        return self._prints.has_same_attrs(old, new) and not any(
            self._prints.differ(a, b) for a, b in constants
        )

    def _lookalike(self, node: Node) -> Node | None:
        """The one free old node of its type that reads the same values."""
        reads = self._new.data(node) or [v for v in self._new.reads[node] if self._behind(v)]
        sources = [self._behind(value) for value in reads]
        if not sources or None in sources:
            return None
        readers = min((self._old.readers.get(s, []) for s in sources if s), key=len)
        candidates = [
            old
            for old in (readers if len(readers) <= _MOST_SIBLINGS else ())
            if old not in self._taken
            and self._core_of.get(old, node) is node
            and (old.op == node.op or does_the_same(old, node))
            and set(self._old.data(old)) <= set(sources) <= set(self._old.reads[old])
        ]
        if len(candidates) > 1:
            candidates = [old for old in candidates if self._is_twin(node, old)]
        return candidates[0] if len(candidates) == 1 else None

    def _extend(self, node: Node, last: Node) -> Node:
        """Follows the light operators after `last` that a fused kernel takes in."""
        if is_same_op(node, last) and len(node.inputs) == len(last.inputs):
            return last
        sources = {self._behind(value) for value in self._new.data(node)}
        following = self._following_ops(node)
        while len(last.outputs) == 1 and last.outputs[0].name not in self._new.graph.values:
            readers = self._old.readers.get(last.outputs[0], [])
            if len(readers) != 1 or last.outputs[0] in self._old.graph.outputs:
                break
            (reader,) = readers
            is_fed = set(self._old.data(reader)) <= {*sources, *last.outputs}
            is_spoken_for = reader.op in following or reader in self._core_of
            if not is_fed or is_spoken_for or reader.spec.category not in _LIGHT:
                break
            if node.spec.category == reader.spec.category == "math":
                break  # An arithmetic kernel takes in an activation, but no further arithmetic.
            last = reader
            if reader.spec.meaning == "quantize":
                break
        return last

    def _following_ops(self, node: Node) -> set[str]:
        """What reads its results, looking through conversions that the old graph lacks."""

        def readers(node: Node) -> list[Node]:
            return [n for value in node.outputs for n in self._new.readers.get(value, ())]

        direct = readers(node)
        added = [n for n in direct if n.op not in self._old_ops and len(n.inputs) == 1]
        return {n.op for n in direct} | {n.op for between in added for n in readers(between)}

    def _try(self, node: Node, ends: dict[Value, Value]) -> bool:
        region = self._walk_back(node, ends)
        if not region:
            return False
        old = self._old
        if node in self._new.static:  # What it merely measures is no part of it.
            region = region[-1:]
        elif node.spec.category in ("conv", "linear") and not node.bodies:
            region = _without_leading_activations(region)
        data = [member for member in region if member not in old.static] or region[-1:]
        twin = next((member for member in data if self._is_twin(node, member)), None)
        # Where the operator is as it was, its neighbours were dropped and not taken in.
        if len(region) == 1 or (twin and len(data) > 1):
            original = twin or data[-1]
            if original in self._taken:
                return False
            self._link_all(ends)
            self._pair(node, original)
        elif self._is_plausible(node, data):
            self._link_all(ends)
            self._matches.fused[node] = region
            self._taken.update(region)
        else:
            return False
        return True

    def _link_all(self, ends: dict[Value, Value]) -> None:
        for ours, theirs in ends.items():
            self._link(ours, theirs)

    def _walk_back(self, node: Node, ends: dict[Value, Value]) -> list[Node]:
        """The old nodes between the node's arguments and `ends`, or none if they do not meet."""
        old = self._old
        arguments = [self._behind(value) for value in self._new.data(node)]
        sources = set(arguments)
        names = {value.name for value in node.inputs if value and value.is_constant}
        region = {value.producer for value in ends.values() if value.producer}
        pending, reached = list(region), set()
        while pending:
            member = pending.pop()
            if self._core_of.get(member, node) is not node or len(region) > LARGEST_FUSION:
                return []
            for value in old.reads[member]:
                maker = value.producer
                if value in self._survivors or maker is None or maker.graph is not old.graph:
                    reached.add(value)
                    is_read = not old.is_static(value) and member not in old.static
                    # An argument of unknown origin may account for what the walk did not expect.
                    if is_read and value not in sources and None not in sources:
                        return []
                elif maker not in region and (maker not in old.constant or _prepares(maker, names)):
                    region.add(maker)
                    pending.append(maker)
        if arguments and node not in self._new.static:
            # A result that is new, such as a mask's index, may need arguments of its own.
            is_whole = sources <= {None, *reached} or len(ends) < len(node.outputs)
            if sources.isdisjoint(reached) or not is_whole:
                return []
        return sorted(region, key=old.position.__getitem__)

    def _is_plausible(self, node: Node, data: list[Node]) -> bool:
        heavy = sum(member.spec.category in _HEAVY for member in data)
        if node.spec.category in ("conv", "linear") and not node.bodies and heavy != 1:
            return False
        if heavy and node.spec.category in ("activation", "layout", "pool"):
            return False
        # Past added nodes, only weights or a surviving name vouch for a fusion.
        is_guessed = any(value not in self._matches.values for value in self._new.data(node))
        is_named = not any(value in self._new.graph.outputs for value in node.outputs)
        return not is_guessed or node in self._cores or is_named

    def _match_loosely(self, node: Node) -> None:
        """A node that was rewired keeps its type, and its name or its weights."""
        if node in self._matches.pairs:
            return
        candidates = [value.producer for value in self._namesakes(node).values()]
        if any(is_serial(value.name) for value in node.outputs):
            known = {self._behind(value) for value in self._new.reads[node]}
            candidates = [
                c
                for c in candidates
                if c and (not known.isdisjoint(self._old.reads[c]) or _is_named_alike(node, c))
            ]
        if not is_serial(node.name):
            candidates.insert(0, self._by_name.get(node.name))
        for old in (*self._cores.get(node, ()), *candidates):
            if old and old not in self._taken and is_same_op(node, old):
                self._pair(node, old)
                return
        for old in self._cores.get(node, ()):
            if old not in self._taken and does_the_same(old, node):
                # An integer product takes over the weights, but its result is still to be scaled.
                self._matches.pairs[node] = old
                self._taken.add(old)
                return
        sources = {self._behind(value) for value in self._new.data(node)}
        if len(sources) == 1 == len(node.outputs) and (source := sources.pop()):
            self._matches.relayed[node.outputs[0]] = source

    def _match_backward(self) -> None:
        """Pairs what is left by the arguments of paired nodes, from the outputs back."""
        old, new = self._old, self._new
        pairs = self._matches.pairs

        def pair_producers(ours: Value | None, theirs: Value | None) -> None:
            node, maker = ours and ours.producer, theirs and theirs.producer
            is_free = node in new.position and maker in old.position and maker not in self._taken
            if not (node and maker and is_free) or node in pairs or node in self._matches.fused:
                return
            if self._is_twin(node, maker) or (is_same_op(node, maker) and not node.inputs):
                self._pair(node, maker)

        if len(old.graph.outputs) == len(new.graph.outputs):
            for ours, theirs in zip(new.graph.outputs, old.graph.outputs, strict=True):
                pair_producers(ours, theirs)
        for node in reversed(new.order):
            is_free = node not in pairs and node not in self._matches.fused
            is_end = not (node.inputs and node.outputs)
            namesake = self._by_name.get(node.name) if is_free and is_end else None
            if namesake and namesake not in self._taken and self._is_twin(node, namesake):
                self._pair(node, namesake)
            if node in pairs:
                for given, before in zip(node.inputs, pairs[node].inputs, strict=False):
                    pair_producers(given, before)


def _without_leading_activations(region: list[Node]) -> list[Node]:
    """A product's kernel applies an activation after it. One before it was dropped."""
    first = next((i for i, node in enumerate(region) if node.spec.category in _HEAVY), 0)
    return [n for i, n in enumerate(region) if i >= first or n.spec.category != "activation"]


def _is_named_alike(new: Node, old: Node) -> bool:
    """Serial names are unlikely to coincide for both a node and its first argument."""
    ours, theirs = ([value and value.name for value in node.inputs[:1]] for node in (new, old))
    return bool(new.name) and (new.name, ours) == (old.name, theirs)


def _prepares(node: Node, names: set[str]) -> bool:
    """Whether it works on a constant that the new node reads itself, as a dequantiser does."""
    first = node.inputs[0] if node.inputs else None
    return first is not None and first.name in names and node.spec.meaning not in COPIES
