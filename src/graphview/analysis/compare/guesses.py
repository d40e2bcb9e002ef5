"""Guesses the old values behind a new node's results. `matching` checks each guess."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...ir import COPIES, Node, Value, scalar_constant
from .kernels import Kernels, is_conversion
from .matches import does_the_same
from .names import Names
from .pairing import Pairing
from .wrapping import Wrapping, is_call

_PASSED_OVER = (*COPIES, "dropout", "dequantize")
_GATES = ("erf", "tanh", "sigmoid")


class Guess(NamedTuple):
    ends: dict[Value, Value]
    is_named: bool = False


class Guesses:
    def __init__(self, pairing: Pairing, names: Names, kernels: Kernels) -> None:
        self._pairing, self._names, self._kernels = pairing, names, kernels
        self.wrapping = Wrapping(pairing)
        self._old, self._new = pairing.old, pairing.new

    def of(self, node: Node, arguments: list[Value], *, is_altered: bool) -> Iterator[Guess]:
        """Likeliest first. Where added nodes altered its arguments, only a twin looks alike."""
        if not node.outputs:
            return
        if named := self.namesakes(node):
            yield Guess(named, is_named=True)
        is_single = len(node.outputs) == 1 and node not in self._new.static
        is_layer = is_single and not is_conversion(node)
        if is_single and is_call(node) and not is_altered:
            sources = list(filter(None, map(self._pairing.matches.behind, arguments)))
            if end := self.wrapping.end(node, sources):
                yield Guess({node.outputs[0]: end})
        if is_layer and (end := self._named_ahead(node)):
            yield Guess({node.outputs[0]: end})
        for first in self._pairing.cores.by_node.get(node, ())[-1:]:
            yield self._extended(node, first)
        if is_layer and (named_after := self._names.behind_node(node)) and named_after.producer:
            yield self._extended(node, named_after.producer)
        alike = self._lookalike(node, arguments)
        if alike and (not is_altered or self._pairing.is_twin(node, alike)):
            yield self._extended(node, alike)
        if is_layer and not is_altered:
            for end in filter(None, (self._read_ahead(node), self._gated(node, arguments))):
                yield Guess({node.outputs[0]: end})

    def namesakes(self, node: Node) -> dict[Value, Value]:
        named = ((value, self._names.value(value)) for value in node.outputs)
        found = ((a, b and self._kernels.unclamped(a, b)) for a, b in named)
        survivors = self._pairing.matches.survivors
        return {a: b for a, b in found if b and b.producer and b not in survivors}

    def _extended(self, node: Node, first: Node) -> Guess:
        last = self._kernels.last_part(node, first)
        return Guess(dict(zip(node.outputs, last.outputs, strict=False)))

    def _named_ahead(self, node: Node) -> Value | None:
        """A result in another layout has a new name, and the old one once it is converted back."""
        for reader in self._kernels.following(node):
            if is_conversion(reader) and (named := self.namesakes(reader)):
                return self._unconverted(next(iter(named.values())))
        return None

    def _read_ahead(self, node: Node) -> Value | None:
        """What the next layer read in the old graph."""
        for reader in self._kernels.following(node):
            cores = self._pairing.cores.by_node.get(reader, [])
            if cores and len(self._new.data(reader)) == 1 == len(self._old.data(cores[0])):
                return self._unconverted(self._old.data(cores[0])[0])
        return None

    def _gated(self, node: Node, arguments: list[Value]) -> Value | None:
        """The end of an activation that was spelled out as its input times a gate."""
        source = self._pairing.matches.behind(arguments[0]) if len(arguments) == 1 else None
        if source is None or node.spec.meaning not in ("gelu", "swish", "silu"):
            return None
        is_bent = {source: False}
        pending = list(self._pairing.readers_of([source]))
        for old in pending:
            data, meaning = self._old.data(old), old.spec.meaning
            is_light = old.spec.category in ("math", "activation") and len(old.outputs) == 1
            if not is_light or old.outputs[0] in is_bent or not is_bent.keys() >= set(data):
                continue
            (result,) = old.outputs
            is_bent[result] = meaning in _GATES or any(is_bent[value] for value in data)
            readers = self._pairing.readers_of([result])
            if meaning == "mul" and len(set(data)) == 2 and is_bent[result]:
                is_halved = len(readers) == 1 and self._halves(readers[0])
                is_halved &= node.spec.meaning == "gelu"
                return readers[0].outputs[0] if is_halved else result
            pending += readers
        return None

    def _halves(self, old: Node) -> bool:
        factors = (scalar_constant(value, self._old.types) for value in old.inputs if value)
        return old.spec.meaning == "mul" and bool(old.outputs) and 0.5 in factors

    def _unconverted(self, value: Value) -> Value | None:
        seen = {value}
        while (maker := value.producer) and maker in self._old.position:
            is_passed = is_conversion(maker) or maker.spec.meaning in ("pad", "dropout")
            if not is_passed or maker.spec.meaning == "quantize":
                return None if value in self._pairing.matches.survivors else value
            if not maker.inputs or (source := maker.inputs[0]) is None or source in seen:
                break
            seen.add(value := source)
        return None

    def _lookalike(self, node: Node, arguments: list[Value]) -> Node | None:
        """The one free old node of its type that reads the same values."""
        pairing, behind = self._pairing, self._pairing.matches.behind
        reads = arguments or [value for value in self._new.reads[node] if behind(value)]
        sources = [source for value in reads if (source := behind(value))]
        if not sources or len(sources) < len(reads):
            return None
        if node.spec.category == "conv":  # A second argument is a residual, which a sum reads.
            sources = sources[:1]
        can_pad = node.spec.category in ("conv", "pool")
        passed_over = (*_PASSED_OVER, "pad") if can_pad else _PASSED_OVER
        other_meaning = "batch_norm" if self._kernels.scales_channels(node) else ""
        candidates = [
            old
            for old in self._readers_of(sources, passed_over)
            if old.op == node.op or does_the_same(old, node) or old.spec.meaning == other_meaning
            if pairing.may_pair(node, old, as_part=True)
        ]
        hints = pairing.is_twin, pairing.cores.shares_weights, _is_named_after, self._inherits_names
        for is_likelier in hints:
            if len(candidates) > 1:
                candidates = [old for old in candidates if is_likelier(node, old)] or candidates
        return candidates[0] if len(candidates) == 1 else None

    def _inherits_names(self, new: Node, old: Node) -> bool:
        """Whether its weights are named after the old node's, as those that hold a norm are."""
        endings = tuple(f"_{weight.name}" for weight in self._old.weights(old))
        return any(weight.name.endswith(endings) for weight in self._new.weights(new))

    def _readers_of(self, sources: list[Value], passed_over: tuple[str, ...]) -> list[Node]:
        """The old nodes whose data are these values, or copies of them that the new graph lacks."""
        originals = {value: value for value in sources}
        readers = [node for value in originals for node in self._pairing.readers_of([value])]
        for reader in readers:
            if reader.spec.meaning in passed_over and reader.outputs and reader.inputs[0]:
                source, copy = originals.get(reader.inputs[0]), reader.outputs[0]
                is_kept = copy in self._pairing.matches.survivors and reader.spec.meaning == "pad"
                if source and copy not in originals and not is_kept:
                    originals[copy] = source
                    readers += self._pairing.readers_of([copy])
        return [
            old
            for old in dict.fromkeys(readers)
            if all(value in originals for value in self._old.data(old))
            if set(sources) <= set(map(originals.get, self._old.reads[old]))
        ]


def _is_named_after(new: Node, old: Node) -> bool:
    """As `sum_quantized` is after `sum`."""
    pairs = zip(new.outputs, old.outputs, strict=False)
    return any(re.match(f"{re.escape(b.name)}_[A-Za-z]", a.name) for a, b in pairs)
