"""Reads an attention's sizes, mask and scale from the graph at one call. Unknown is None."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..analysis.masks import Mask, read_mask
from ..ir import CallTypes, Dim, Node, Value, meaning_of, settings_of
from ..ir.constants import small_constant
from ..ir.settings import (
    Attention,
    Binary,
    Contraction,
    Convolution,
    Repeat,
    Settings,
    Transposition,
)
from .blocks import AttentionAnatomy, Side
from .folding import is_lookup

_LONGEST_WAY = 64
"""The most operators between a projection and the scores, with a norm and a rotation."""
_REPEATS = ("broadcast", "repeat", "tile")
_KEEP_SCALE = ("reshape", "transpose", "cast", "identity", "slice", "split", "gather", *_REPEATS)


@dataclass
class AttentionFacts:
    anatomy: AttentionAnatomy
    types: CallTypes
    _described: dict[Node, Settings | None] = field(default_factory=dict)

    @classmethod
    def of(cls, anatomy: AttentionAnatomy, types: CallTypes) -> AttentionFacts:
        return anatomy.facts.setdefault(types, cls(anatomy, types))

    @cached_property
    def head_size(self) -> int | None:
        """The length of one head's queries and keys."""
        if self._fused:
            return self._fused.head_size
        scores = self._contraction(self.anatomy.scores)
        return (scores.in_features if scores else None) or self._stated_head_size()

    def _stated_head_size(self) -> int | None:
        """Before shapes are inferred: the last size in the reshape that splits the queries."""
        way = self._way("query")
        reshapes = [node for node in way if node.spec.meaning == "reshape"]
        if len(reshapes) != 1 or any(node.spec.meaning in ("split", "slice") for node in way):
            return None
        target = reshapes[0].input_at(1) if len(reshapes[0].inputs) == 2 else None
        joined = target.producer if target else None
        if not joined or joined.spec.meaning != "concat" or len(joined.inputs) != 4:
            return None
        size = small_constant(last, self.types) if (last := joined.inputs[-1]) else None
        return int(size[0]) if size and size[0] > 0 and _keeps_last_axis(way, self.types) else None

    @cached_property
    def heads(self) -> int | None:
        """From the fused operator, or else from the scores' shape and the output's width."""
        if self._one_copy:
            return self._one_copy.heads and self._one_copy.heads * self.anatomy.copies
        if self._fused and self._fused.heads:
            return self._fused.heads
        shape = self._shape(self.anatomy.softmax.outputs[0]) if self.anatomy.softmax else ()
        by_shape = shape[1] if len(shape) == 4 and isinstance(shape[1], int) else None
        by_width = _whole_ratio(self.features("output")[0], self._value_head_size)
        if by_shape and by_width and by_shape != by_width:
            return None
        return by_shape or by_width or _whole_ratio(self._own_width("query"), self.head_size)

    @cached_property
    def key_value_heads(self) -> int | None:
        """How many heads the keys have before they are repeated."""
        if self._one_copy:
            each = self._one_copy.key_value_heads
            return each and each * self.anatomy.copies
        repeats = [n for n in self._way("key") if n.spec.meaning in _REPEATS]
        by_width = _whole_ratio(self._own_width("key"), self.head_size)
        if by_width and self.heads and not self.heads % by_width:
            return by_width
        after = self._fused.key_value_heads if self._fused else self._heads_of_keys()
        factors = [self._growth(node) for node in repeats]
        if None in factors:
            return None
        return _whole_ratio(after, math.prod(filter(None, factors)))

    @cached_property
    def mask(self) -> Mask | None:
        """Which positions a query may see."""
        fused, anatomy = self._fused, self.anatomy
        if fused:
            given = anatomy.mix.input_at(fused.mask)
            found = read_mask(given, self.types) if given else Mask(False, None)
            if fused.is_causal:
                return Mask(True, fused.window or (found.window if found else None))
            return found if fused.is_causal is not None or (found and found.is_causal) else None
        if not (anatomy.softmax and anatomy.scores and (logits := anatomy.softmax.input_at(0))):
            return None
        return read_mask(logits, self.types, anatomy.scores.outputs[0])

    @property
    def is_causal(self) -> bool | None:
        return self.mask.is_causal if self.mask else None

    @cached_property
    def has_position_bias(self) -> bool:
        """Whether learned numbers are looked up and added to the scores."""
        start = self._masked_scores
        return start is not None and any(map(is_lookup, _upstream(start)))

    @cached_property
    def applied_to_scores(self) -> set[Value]:
        """The nearest values behind the mask, or behind the scores once it is applied."""
        if (start := self._masked_scores) is None:
            return set()
        nodes = (node for node in _upstream(start) if node.spec.category != "linear")
        return {start, *(value for node in nodes for value in node.inputs if value)}

    @cached_property
    def _masked_scores(self) -> Value | None:
        """What enters the softmax. Of a fused operator, its mask."""
        fused, anatomy = self._fused, self.anatomy
        if fused and fused.mask is not None:
            return anatomy.mix.input_at(fused.mask)
        return anatomy.softmax.input_at(0) if anatomy.softmax else None

    @cached_property
    def scale(self) -> float | None:
        """What the scores are multiplied by in all, wherever the exporter put the factors."""
        anatomy = self.anatomy
        factors = [
            self._factor(anatomy.operands[side], anatomy.projections.get(side))
            for side in ("query", "key")
        ]
        if self._fused:
            factors.append(self._fused.scale)
        elif anatomy.softmax and (logits := anatomy.softmax.input_at(0)):
            product = self._contraction(anatomy.scores)
            factors += [self._factor(logits, anatomy.scores), product.scale if product else None]
        return None if None in factors else math.prod(filter(None, factors))

    @cached_property
    def sides(self) -> dict[Value, Side]:
        """The values that lead to the query, the key or the value, and to no other of them."""
        found: dict[Value, list[Side]] = {}
        for side, operand in self.anatomy.operands.items():
            nodes = self._way(side)
            read = (
                node.input_at(0) for node in nodes if node.inputs and node.spec.meaning != "split"
            )
            for value in {operand, *filter(None, read)}:
                found.setdefault(value, []).append(side)
        return {value: sides[0] for value, sides in found.items() if len(sides) == 1}

    def cached(self) -> Iterator[Value]:
        """The keys and values after their projections, and what is joined to them on the way."""
        mix = self.anatomy.mix
        if self._fused and self._fused.past is not None:
            yield from filter(None, mix.inputs[self._fused.past : self._fused.past + 2])
            yield from mix.outputs[1:3]
        for side in ("key", "value") if "query" in self.anatomy.projections else ():
            yield self.anatomy.operands[side]
            for node in self._way(side):
                yield from node.outputs
                yield from filter(None, node.inputs if node.spec.meaning == "concat" else ())

    def features(self, side: Side) -> tuple[int | None, int | None]:
        """The widths into and out of a side's projection."""
        node = self.anatomy.projections.get(side)
        found = self._settings(node)
        if isinstance(found, Convolution):
            return found.in_channels, found.out_channels
        if isinstance(found, Contraction):
            return found.in_features, found.out_features
        return None, None

    @cached_property
    def value_width(self) -> int | None:
        """How many numbers a position's value has, over all key-value heads."""
        size, heads = self._value_head_size, self.key_value_heads
        return size * heads if size and heads else None

    @cached_property
    def _one_copy(self) -> AttentionFacts | None:
        """The facts of the first head, where each has its own operators."""
        if self.anatomy.copies == 1:
            return None
        own = dict(self.anatomy.projections)
        own.pop("output", None)
        return AttentionFacts(replace(self.anatomy, projections=own, copies=1), self.types)

    @cached_property
    def _fused(self) -> Attention | None:
        found = settings_of(self.anatomy.mix, self.types)
        return found if isinstance(found, Attention) else None

    @cached_property
    def _value_head_size(self) -> int | None:
        if self._fused:
            return self._fused.value_head_size
        value, mixed = self._shape(self.anatomy.operands["value"]), self.anatomy.mix.outputs[0]
        mix = self._contraction(self.anatomy.mix)
        is_right = (
            mix and self.anatomy.mix.input_at(mix.right.input) is self.anatomy.operands["value"]
        )
        if mix and is_right and mix.out_features:
            return mix.out_features
        last = value[-1:] if value[-1:] == self._shape(mixed)[-1:] else ()
        return last[0] if last and isinstance(last[0], int) else None

    def _own_width(self, side: Side) -> int | None:
        """The width out of a projection that serves this side alone."""
        projections = self.anatomy.projections
        is_own = (
            list(projections.values()).count(projections[side]) == 1 if side in projections else 0
        )
        is_cut = any(node.spec.meaning == "split" for node in self._way(side))
        return self.features(side)[1] if is_own and not is_cut else None

    def _heads_of_keys(self) -> int | None:
        """A product broadcasts one key head to all the query heads."""
        query, key = (self._shape(self.anatomy.operands[side]) for side in ("query", "key"))
        is_shared = len(key) == len(query) == 4 and key[1] == 1 and query[1] == self.heads
        return 1 if is_shared else self.heads if len(key) == len(query) <= 4 else None

    def _growth(self, node: Node) -> int | None:
        """By what factor an operator repeats its input."""
        if isinstance(found := settings_of(node, self.types), Repeat):
            return found.count
        before = self._shape(source) if (source := node.input_at(0)) else ()
        after = self._shape(node.outputs[0])
        if not after or len(before) != len(after):
            return None
        changed = [(a, b) for a, b in zip(before, after, strict=True) if a != b or a is None]
        known = [b // a for a, b in changed if isinstance(a, int) and isinstance(b, int) and a]
        return math.prod(known) if len(known) == len(changed) else None

    def _way(self, side: Side) -> list[Node]:
        """The operators that a side passes through after its projection, last first."""
        way: list[Node] = []
        value: Value | None = self.anatomy.operands[side]
        while value and (node := value.producer) and len(way) < _LONGEST_WAY:
            if node.spec.category in ("linear", "conv") or node.bodies:
                break
            way.append(node)
            computed = (v for v in node.inputs if v and v.producer and not v.is_constant)
            value = node.input_at(0) if node.spec.category == "layout" else next(computed, None)
            if node.spec.meaning == "concat":  # After a cache, the new keys come last.
                value = next((v for v in node.inputs if v and v.producer), None)
        return way if side in self.anatomy.projections else way[:1]

    def _factor(self, value: Value | None, product: Node | None) -> float | None:
        """The constants that scale a value since that product, through masks and rotations."""
        total = 1.0
        for _ in range(_LONGEST_WAY):
            node = value.producer if value else None
            if node is None or node.spec.category in ("linear", "conv", "norm"):
                return total
            meaning, found = meaning_of(node, self.types), settings_of(node, self.types)
            if meaning in _KEEP_SCALE or meaning == "concat":
                value = node.input_at(0)
            elif meaning in ("mul", "div") and isinstance(found, Binary):
                if found.right.number:
                    total *= found.right.number ** (1 if meaning == "mul" else -1)
                    value = node.input_at(found.left.input)
                elif found.left.number and meaning == "mul" and found.right.input is not None:
                    total, value = total * found.left.number, node.input_at(found.right.input)
                elif (
                    self.anatomy.is_rotary
                    and meaning == "mul"
                    and product is not self.anatomy.scores
                ):
                    value = _input_from(product, node)
                else:
                    return None
            elif meaning in ("add", "sub", "select"):
                value = _input_from(product, node)
            else:
                return None
        return None

    def _contraction(self, node: Node | None) -> Contraction | None:
        found = self._settings(node)
        return found if isinstance(found, Contraction) else None

    def _settings(self, node: Node | None) -> Settings | None:
        if node and node not in self._described:
            self._described[node] = settings_of(node, self.types)
        return self._described[node] if node else None

    def _shape(self, value: Value) -> tuple[Dim, ...]:
        return self.types.of(value).shape or ()


def _input_from(product: Node | None, node: Node) -> Value | None:
    """The input of a node that was computed from that product."""
    return next((v for v in node.inputs if v and product in set(_upstream(v, product))), None)


def _keeps_last_axis(nodes: list[Node], types: CallTypes) -> bool:
    found = (settings_of(node, types) for node in nodes)
    orders = (each.permutation for each in found if isinstance(each, Transposition))
    return all(order and order[-1] == len(order) - 1 for order in orders)


def _whole_ratio(whole: int | None, part: int | None) -> int | None:
    return whole // part if whole and part and not whole % part else None


def _upstream(value: Value, last: Node | None = None) -> Iterator[Node]:
    """The nearest operators behind a value, up to the products and never through a shape query."""
    pending, seen = [value], {value}
    for each in pending:
        if (node := each.producer) is None or len(seen) > _LONGEST_WAY:
            continue
        if node.spec.category == "embedding" and each is not node.outputs[0]:
            continue  # A fused embedding also hands the mask on.
        yield node
        if node is not last and node.spec.category != "linear" and node.spec.meaning != "shape":
            inputs = (
                node.inputs[:1] if node.spec.meaning in ("reshape", "broadcast") else node.inputs
            )
            pending += [v for v in inputs if v and v not in seen]
            seen.update(filter(None, inputs))
