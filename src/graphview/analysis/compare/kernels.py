"""What a new operator can have taken in, going by what it is known to compute."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...ir import COPIES, Category, Meaning, Node, Value, meaning_of, settings_of
from ...ir.settings import Clip, Convolution
from ..quantized import is_quantized, real_range
from .matches import HEAVY, PRODUCTS, does_the_same, is_same_op
from .pairing import Pairing
from .sides import Side

_LIGHT = ("math", "activation", "layout", "quantize")
_AFTER_A_SUM = ("norm", "activation")  # Their kernels may first add a bias or a residual.
_NO_OPS = (*COPIES, "dropout")
_AFFINE = ("add", "sub", "mul", "div", "batch_norm")
_CONVERSIONS = (*COPIES, "cast", "reshape", "transpose", None)
_ANYWHERE = ("layout", "quantize", "constant", "other")
# By the category of a fused operator: one of which it must hold, and what else it may.
_PARTS: dict[Category, tuple[tuple[Category, ...], tuple[Category, ...]]] = {
    "linear": (("linear",), ("norm", "math", "activation")),
    "conv": (("conv",), ("norm", "math", "activation")),
    "attention": (("attention", "activation"), ("linear", "math", "reduce", "embedding", "norm")),
    "norm": (("norm", "reduce"), ("math", "activation")),
    "activation": (("activation", "math"), ("reduce",)),
    "math": (("math",), ("activation",)),
    "pool": (("pool", "reduce"), ("activation",)),
    "reduce": (("reduce", "pool"), ("math",)),
    "layout": (("layout",), ()),
    "quantize": (("quantize",), ("math", "reduce", "activation")),
}


class Kernels:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._old, self._new = pairing.old, pairing.new

    def is_plausible(self, node: Node, parts: list[Node]) -> bool:
        """Whether the old nodes, which carry data and are in order, do the new node's work."""
        if any(map(_is_control, (node, *parts))):
            return any(body.kind == "fusion" for body in node.bodies.values())
        kind, kinds = node.spec.category, [part.spec.category for part in parts]
        if node.bodies or kind not in _PARTS:
            return True
        heavy = sum(each in HEAVY for each in kinds)
        if self.scales_channels(node) and not heavy:
            return [part.spec.meaning for part in parts].count("batch_norm") == 1
        if kind in PRODUCTS and heavy != 1:
            return False
        if any(part.bodies for part in parts):  # What a call does is not told by its category.
            return False
        needed, allowed = _PARTS[kind]
        has_unknown = any(p.spec.category == "other" and not p.spec.meaning for p in parts)
        if not has_unknown and not any(each in needed for each in kinds):
            return False
        if any(each not in (*needed, *allowed, *_ANYWHERE) for each in kinds):
            return False
        if kind == "activation":  # A sum with a bias is only its start.
            return any(p.spec.meaning not in _AFFINE and p.spec.category in needed for p in parts)
        shifts = (p.spec.meaning in _AFFINE or _has_bias(self._old, p) for p in parts)
        if kind in PRODUCTS and _has_bias(self._new, node) and not (has_unknown or any(shifts)):
            return False
        found = settings_of(node, self._new.types)
        if kind == "norm" and kinds.count("norm") > 1:
            return False
        if not hasattr(found, "activation") or has_unknown:
            return True
        is_activated = "activation" in kinds or any(_activation(self._old, p) for p in parts)
        if _activation(self._new, node):
            return is_activated or kinds.count("math") > 1  # It may have been spelled out.
        result = node.outputs[0]
        return all(self._clamps(result, p) for p in parts if p.spec.category == "activation")

    def last_part(self, node: Node, first: Node) -> Node:
        """Follows the old operators after `first` that the new node takes in."""
        last, is_twin = first, self._pairing.is_twin(node, first)
        is_known = node.spec.category in _PARTS and not node.bodies
        is_activated = first.spec.category == "activation" or bool(_activation(self._old, first))
        following = self.following(node)
        for reader in self._chain(node, first):
            meaning, category = reader.spec.meaning, reader.spec.category
            if meaning == "quantize" and is_known:
                is_taken_in = is_quantized(node.outputs[0]) and not is_quantized(last.outputs[0])
                return reader if is_taken_in else last
            if is_twin:
                break
            if meaning in _NO_OPS and is_known:
                continue
            is_repeated = any(is_same_op(reader, n) or does_the_same(reader, n) for n in following)
            if not is_known:
                is_taken_in = category in _LIGHT and not is_repeated
            elif last.spec.meaning == "add" and category == node.spec.category in _AFTER_A_SUM:
                is_taken_in = True
            elif category == "activation" and _activation(self._new, node) and not is_activated:
                is_taken_in = is_activated = True
            elif category == "activation":
                is_taken_in = not is_repeated and self._clamps(node.outputs[0], reader)
            elif len(set(self._old.data(reader))) > 1:
                is_taken_in = meaning == "add" and not is_activated and node.spec.category != "math"
            else:
                is_taken_in = not is_activated and self._folds(node, first, reader, is_repeated)
            if not is_taken_in:
                break
            last = reader
        return last

    def scales_channels(self, node: Node) -> bool:
        """Whether it is a convolution that mixes nothing, as a runtime makes of a batch norm."""
        found = settings_of(node, self._new.types)
        if not isinstance(found, Convolution) or not found.kernel or set(found.kernel) != {1}:
            return False
        return found.groups != 1 and found.groups == found.out_channels

    def does_less(self, node: Node, old: Node) -> bool:
        """Whether the old node had an activation or a bias that the new one leaves to others."""
        following = self.following(node) if not self._pairing.is_twin(node, old) else []
        lacks_activation = _activation(self._old, old) and not _activation(self._new, node)
        if lacks_activation and any(n.spec.category == "activation" for n in following):
            return True
        lacks_bias = _has_bias(self._old, old) and not _has_bias(self._new, node)
        return lacks_bias and any(n.spec.meaning in _AFFINE for n in following)

    def clamped(self, quantizer: Node, source: Value) -> Value:
        """The source, or the result of the activation that the quantiser's range stands in for."""
        following, ahead = self.following(quantizer), source
        while (reader := self._sole_reader(ahead)) and reader not in self._pairing.taken:
            ahead = reader.outputs[0]
            if reader.spec.meaning in _NO_OPS:
                continue
            is_repeated = any(does_the_same(reader, node) for node in following)
            if is_repeated or not self._clamps(quantizer.outputs[0], reader):
                break
            source = ahead
        return source

    def unclamped(self, new: Value, namesake: Value) -> Value:
        """Where a quantiser's range replaces an activation, its input takes that result's name."""
        node, maker, readers = new.producer, namesake.producer, self._new.readers.get(new, [])
        if not (node and maker and maker.inputs and maker.spec.category == "activation"):
            return namesake
        if node.spec.category == "activation" or _activation(self._new, node):
            return namesake
        is_clamped = bool(readers) and all(
            reader.spec.meaning == "quantize"
            and any(self._clamps(result, maker) for result in reader.outputs[:1])
            for reader in readers
        )
        return (maker.inputs[0] or namesake) if is_clamped else namesake

    def rescaling(self, node: Node, old: Node) -> list[Node] | None:
        """The new nodes that turn a product of integers into the old node's real result.

        None if it is no such product, and empty if they cannot be told.
        """
        if node.spec.category not in PRODUCTS or not (node.outputs and old.outputs):
            return None
        ours, theirs = self._new.types.of(node.outputs[0]), self._old.types.of(old.outputs[0])
        if ours.dtype != "int32" or is_same_op(node, old) or theirs.dtype == "int32":
            return None
        if self._new.weights(node) and not self._pairing.cores.shares_weights(node, old):
            return []  # A norm may have gone into its weights.
        missing: set[str | None] = {"cast", "mul"}
        if _has_bias(self._old, old) and not _has_bias(self._new, node):
            missing.add("add")
        steps = [node]
        while missing:
            readers = self._new.readers.get(steps[-1].outputs[0], [])
            is_next = len(readers) == 1 and readers[0].spec.meaning in missing
            if not (is_next and readers[0].outputs):
                return []
            missing.remove(readers[0].spec.meaning)
            steps += readers
        return steps[1:]

    def _chain(self, node: Node, first: Node) -> Iterator[Node]:
        """The free old nodes that follow in single file, and read nothing that `node` does not."""
        pairing, last = self._pairing, first
        sources = {pairing.matches.behind(value) for value in self._new.data(node)}
        while len(last.outputs) == 1 and (reader := self._sole_reader(last.outputs[0])):
            is_fed = set(self._old.data(reader)) <= {*sources, *last.outputs}
            if not is_fed or reader in pairing.taken or pairing.cores.is_of_another(reader, node):
                return
            yield reader
            last = reader

    def _sole_reader(self, value: Value) -> Node | None:
        readers = self._old.readers.get(value, [])
        if len(readers) != 1 or not readers[0].outputs or value in self._old.graph.outputs:
            return None
        made = self._old.position.get(value.producer, -1) if value.producer else -1
        is_later = self._old.position[readers[0]] > made
        return readers[0] if is_later else None

    def following(self, node: Node) -> list[Node]:
        """What reads its results, directly or after conversions."""
        found = dict.fromkeys([node])
        pending = [node]
        while pending:
            for value in pending.pop().outputs:
                fresh = [n for n in self._new.readers.get(value, ()) if n not in found]
                found |= dict.fromkeys(fresh)
                pending += filter(is_conversion, fresh)
        return list(found)[1:]

    def _folds(self, node: Node, product: Node, reader: Node, is_repeated: bool) -> bool:
        """Whether a scale or a shift went into the weights. Those would then have changed."""
        if node.spec.category not in PRODUCTS or reader.spec.meaning not in _AFFINE:
            return False
        cores = self._pairing.cores
        kept = [cores.weights.get(weight) for weight in self._new.weights(node)]
        if reader.spec.meaning in ("add", "sub"):
            is_first = product.outputs[0] in reader.inputs
            if is_first and not _has_bias(self._old, product):
                return _has_bias(self._new, node)
            is_changed = _has_bias(self._new, node) and None in kept
        elif reader.spec.meaning != "batch_norm" and not self._old.weights(reader):
            # One number can be an attribute of a product that has become another operator.
            is_changed = node.spec.category == "linear" and not is_same_op(node, product)
            is_changed &= len(node.inputs) == len(product.inputs)
        else:
            is_changed = bool(kept) and not cores.shares_weights(node, product)
        return is_changed and not is_repeated

    def _clamps(self, result: Value, activation: Node) -> bool:
        """Whether a new value is quantised to a range that does the old activation's work."""
        found = settings_of(activation, self._old.types)
        low: float | None
        high: float | None
        if isinstance(found, Clip):
            low, high = found.low.number, found.high.number
        elif (meaning := meaning_of(activation, self._old.types)) in ("relu", "relu6"):
            low, high = 0, 6 if meaning == "relu6" else math.inf
        else:
            return False
        if (held := real_range(result)) is None or low is None or high is None:
            return is_quantized(result)
        return low <= held[0] and held[1] <= high


def is_conversion(node: Node) -> bool:
    """Whether it gives the same numbers in another type or layout."""
    category = node.spec.category
    is_plain = category == "layout" and node.spec.meaning in _CONVERSIONS
    is_plain &= bool(node.spec.meaning) or len(node.inputs) == 1
    return is_plain or category == "quantize"


def _activation(side: Side, node: Node) -> Meaning | None:
    return getattr(settings_of(node, side.types), "activation", None)


def _has_bias(side: Side, node: Node) -> bool:
    return getattr(settings_of(node, side.types), "bias", None) is not None


def _is_control(node: Node) -> bool:
    return any(body.kind in ("branch", "loop") for body in node.bodies.values())
