"""Works out which old nodes each node of a new graph stands for.

What stayed as it was is paired first. One sweep, from the inputs on, then guesses the old value
behind each remaining result: from its name, else its node's weights, else its node's type and
arguments. A guess counts only if walking back from that old value ends exactly at the old values
behind the node's arguments, and the nodes passed do the kind of work that the new node does.
"""

from __future__ import annotations

from itertools import dropwhile

from ...ir import COPIES, Node, Value
from .anchors import Anchors
from .guesses import Guesses
from .kernels import Kernels, is_conversion
from .matches import PRODUCTS, does_the_same, is_same_op
from .names import Names, is_serial
from .pairing import Pairing
from .sides import may_be_equal
from .wrapping import is_call

LARGEST_FUSION = 500
# These read a mask or positions in a form of their own, which added nodes compute.
_WITH_NEW_ARGUMENTS = ("attention", "embedding", "recurrent", "other")


def match_graphs(pairing: Pairing) -> None:
    anchors = Anchors(pairing)
    anchors.find()
    _Sweep(pairing).run()
    anchors.match_backward(is_strict=False)


class _Sweep:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._old, self._new = pairing.old, pairing.new
        self._matches, self._cores = pairing.matches, pairing.cores
        self._behind = pairing.matches.behind
        self._kernels = Kernels(pairing)
        self._names = Names(pairing.old, pairing.new, pairing.matches.values)
        self._guesses = Guesses(pairing, self._names, self._kernels)
        self._by_name = {node.name: node for node in pairing.old.order if node.name}
        self._rescaling: set[Node] = set()
        """Added nodes that finish the work of a product of integers."""
        self._scales: set[Value] = set()
        """What added quantisers choose as they run. It depends on the data, but carries none."""
        self._rearranged: set[Value] = set()
        """The relayed values whose layout added nodes have changed."""

    def run(self) -> None:
        for node in self._new.order:
            if self._pairing.is_matched(node) or node in self._rescaling:
                continue
            if not self._data(node) and not self._scales.isdisjoint(self._new.reads[node]):
                self._scales.update(node.outputs)
                continue
            guesses = self._guesses.of(node, self._data(node), is_altered=self._is_altered(node))
            is_matched = any(self._try(node, *guess) for guess in guesses)
            if not is_matched and not self._match_loosely(node):
                self._relay(node)

    def _data(self, node: Node) -> list[Value]:
        return [value for value in self._new.data(node) if value not in self._scales]

    def _is_altered(self, node: Node) -> bool:
        """Whether added nodes have computed with its arguments, or those are of unknown origin."""
        return not all(map(self._is_known, self._data(node)))

    def _is_known(self, value: Value) -> bool:
        return value in self._matches.values or value in self._matches.converted

    def _try(self, node: Node, ends: dict[Value, Value], is_named: bool) -> bool:
        region = self._own_part(node, self._walk_back(node, ends))
        if not region:
            return False
        data = [member for member in region if member not in self._old.static] or region[-1:]
        twin = next((member for member in data if self._pairing.is_twin(node, member)), None)
        # Where the operator is as it was, its neighbours were dropped and not taken in.
        is_wrapped = is_call(node) and not data[0].bodies
        if (len(region) == 1 and not is_wrapped) or (twin and len(data) > 1):
            original = twin or data[-1]
            is_alike = is_same_op(node, original) or self._kernels.is_plausible(node, [original])
            products = [each.spec.category in PRODUCTS for each in (node, original)]
            is_replacement = is_named and not is_conversion(node) and sum(products) != 1
            if not (is_alike or is_replacement) or not self._may_pair(node, original):
                return False
            dropped = data[data.index(original) + 1 :]
            if any(member.spec.category == "activation" for member in dropped):
                ends = {}  # It only inherited the name of the activation's result.
            self._pair(node, original, ends)
            return True
        is_lenient = node.spec.category in (*PRODUCTS, *_WITH_NEW_ARGUMENTS)
        if self._is_altered(node) and not is_lenient:
            return False
        if is_call(node) and not self._guesses.wrapping.holds(node, data, is_named=is_named):
            return False
        if not is_call(node) and not self._kernels.is_plausible(node, data):
            return False
        is_unfinished = self._kernels.rescaling(node, data[-1]) is not None
        if is_unfinished or not self._cores.allow(node, region):
            return False
        for ours, theirs in ends.items():
            self._pairing.link(ours, theirs)
        self._matches.fused[node] = region
        self._pairing.taken.update(region)
        return True

    def _may_pair(self, node: Node, old: Node) -> bool:
        if node in self._new.constant:  # Its scope is wherever the constant was first needed.
            return old not in self._pairing.taken
        return self._pairing.may_pair(node, old)

    def _pair(self, node: Node, old: Node, ends: dict[Value, Value]) -> None:
        steps = self._kernels.rescaling(node, old)
        if steps:
            self._rescaling.update(steps)
            ends = self._guesses.namesakes(steps[-1]) or {steps[-1].outputs[0]: old.outputs[0]}
        is_whole = steps is None and not self._falls_short(node, old)
        for ours, theirs in ends.items() if steps or is_whole else ():
            self._pairing.link(ours, theirs)
        self._pairing.pair(node, old, links_results=is_whole)

    def _falls_short(self, node: Node, old: Node) -> bool:
        """Whether the old node was a fusion, whose result only a later new node gives."""
        holder = self._new.graph.values.get(old.outputs[0].name) if old.outputs else None
        later = holder.producer if holder and self._names.value(holder) else None
        is_finished_later = later is not None and later is not node and not is_conversion(later)
        return is_finished_later or self._kernels.does_less(node, old)

    def _walk_back(self, node: Node, ends: dict[Value, Value]) -> list[Node]:
        """The old nodes between the node's arguments and `ends`, or none if they do not meet."""
        old = self._old
        arguments = [self._behind(value) for value in self._data(node)]
        sources = set(arguments)
        names = {value.name for value in node.inputs if value and value.is_constant}
        region = {value.producer for value in ends.values() if value.producer}
        if None in sources and node.spec.category not in (*PRODUCTS, *_WITH_NEW_ARGUMENTS):
            return []
        is_cut_off = node.spec.category in PRODUCTS and self._is_altered(node)
        pending, reached = list(region), set()
        while pending:
            member = pending.pop()
            is_other = member in self._pairing.paired or self._cores.is_of_another(member, node)
            if is_other or len(region) > LARGEST_FUSION:
                return []
            if is_cut_off and member.spec.category in PRODUCTS:
                continue
            for read in old.reads[member]:
                value = self._pairing.equal_among(read, sources) or read
                maker = value.producer
                is_known = value in self._matches.survivors or value in sources
                if is_known or maker is None or maker.graph is not old.graph:
                    reached.add(value)
                    is_read = not old.is_static(value) and member not in old.static
                    # An argument of unknown origin may account for what the walk did not expect.
                    if is_read and value not in sources and None not in sources:
                        return []
                elif maker not in region and (maker not in old.constant or _prepares(maker, names)):
                    region.add(maker)
                    pending.append(maker)
        if is_cut_off:  # A name or its weights vouch for it, but nothing for a second argument.
            if len(arguments) > 1:
                return []
        elif arguments and node not in self._new.static:
            # A result that is new, such as a mask's index, may need arguments of its own.
            is_whole = sources <= {None, *reached} or len(ends) < len(node.outputs)
            if sources.isdisjoint(reached) or not is_whole:
                return []
        return sorted(region, key=old.position.__getitem__)

    def _own_part(self, node: Node, region: list[Node]) -> list[Node]:
        """The region without the nodes at its start that were dropped, or that others replace."""
        if node in self._new.static:  # What it merely measures is no part of it.
            return region[-1:]
        arguments = self._data(node)
        is_rearranged = not self._rearranged.isdisjoint(arguments)
        dropped = (*COPIES, "dropout", *(("transpose", "reshape") if is_rearranged else ()))
        region = list(dropwhile(lambda old: old.spec.meaning in dropped, region)) or region[-1:]
        if node.spec.category not in PRODUCTS or node.bodies:
            return region
        own: set[Node | None] = set()
        for member in region:
            makers = (value.producer for value in self._old.reads[member])
            if member.spec.category in PRODUCTS or not own.isdisjoint(makers):
                own.add(member)
        leading = [n for n in region if n not in own and n not in self._old.static]
        if own and not all(self._may_lead(n, is_rearranged) for n in leading):
            return [member for member in region if member in own]
        return region

    def _may_lead(self, old: Node, is_rearranged: bool) -> bool:
        """Whether a product's kernel can apply it to an argument, as it can a pad or a factor."""
        if old.spec.meaning in ("transpose", "reshape"):
            return not is_rearranged
        if old.spec.meaning in ("mul", "div"):
            return len(self._old.data(old)) == 1 and not self._old.weights(old)
        return old.spec.category in ("layout", "quantize") or old.spec.meaning == "dropout"

    def _match_loosely(self, node: Node) -> bool:
        """A node that was rewired keeps its type, and its name or its weights."""
        named = self._guesses.namesakes(node)
        candidates = [value.producer for value in named.values()]
        if any(is_serial(value.name) for value in node.outputs):
            known = {self._behind(value) for value in self._new.reads[node]}
            candidates = [
                c
                for c in candidates
                if c and (not known.isdisjoint(self._old.reads[c]) or _is_named_alike(node, c))
            ]
        cores = self._cores.by_node.get(node, [])
        is_end = not (node.inputs and node.outputs)
        namesake = self._names.node(node) or (self._by_name.get(node.name) if is_end else None)
        for old in filter(None, (*cores, namesake, *candidates)):
            if not self._may_pair(node, old):
                continue
            is_twin = self._pairing.is_twin(node, old)
            if old is namesake and is_serial(node.name) and not is_twin:
                continue
            if is_same_op(node, old) or (old in cores and does_the_same(node, old)):
                is_own = is_same_op(node, old) and all(v.producer is old for v in named.values())
                if is_twin or is_own or self._kernels.rescaling(node, old) is not None:
                    self._pair(node, old, {})
                    return True
        return False

    def _relay(self, node: Node) -> None:
        """Says what is behind the results of a node that has no counterpart."""
        arguments = self._data(node)
        if not arguments and is_conversion(node):  # Such as of a table's rows at each position.
            arguments = [value for value in node.inputs[:1] if value and self._is_known(value)]
        named = self._guesses.namesakes(node)
        sources = {self._behind(value) for value in arguments}
        source = sources.pop() if len(sources) == 1 else None
        if node.spec.meaning == "quantize" and node.outputs:
            self._scales.update(node.outputs[1:])
            source = source and self._kernels.clamped(node, source)
        elif len(node.outputs) != 1:
            source = None
        for ours, theirs in named.items():
            is_alike = may_be_equal(self._new.types.of(ours), self._old.types.of(theirs))
            if is_alike and theirs is not source:
                self._pairing.link(ours, theirs)
        if source and (result := node.outputs[0]) not in self._matches.values:
            if not self._is_altered(node) and (twin := self._repeated(node, source)):
                self._pairing.link(result, twin.outputs[0])
                return
            self._matches.relayed[result] = source
            if is_conversion(node) and not self._is_altered(node):
                self._matches.converted.add(result)
            is_moved = node.spec.meaning in ("transpose", "reshape")
            if is_moved or not self._rearranged.isdisjoint(arguments):
                self._rearranged.add(result)

    def _repeated(self, node: Node, source: Value) -> Node | None:
        """The old node that it computes a second time, as runtimes do with a dequantiser."""
        twins = (
            old
            for old in self._pairing.readers_of([source])
            if node.spec.category == "quantize" and self._pairing.is_twin(node, old)
        )
        return next(twins, None)


def _is_named_alike(new: Node, old: Node) -> bool:
    """Serial names are unlikely to coincide for both a node and its first argument."""
    ours, theirs = ([value and value.name for value in node.inputs[:1]] for node in (new, old))
    return bool(new.name) and (new.name, ours) == (old.name, theirs)


def _prepares(node: Node, names: set[str]) -> bool:
    """Whether it works on a constant that the new node reads itself, as a dequantiser does."""
    first = node.inputs[0] if node.inputs else None
    return first is not None and first.name in names and node.spec.meaning not in COPIES
