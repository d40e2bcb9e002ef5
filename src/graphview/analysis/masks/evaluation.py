"""Turns the operators behind a value into a lazy tensor, by their meanings and settings."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...ir import CallTypes, Graph, Meaning, ModelError, Node, Type, Value, meaning_of, settings_of
from ...ir import settings as s
from ...ir.constants import MAX_ELEMENTS as MAX_SETTING_LENGTH
from ..dims import byte_size
from ..elementwise import FUNCTIONS
from . import arithmetic, layout
from .segments import compares_segments
from .sizes import EXAMPLE_SIZE, ExampleSizes
from .tensors import Index, Lazy, Origin, Sizes, Unsure, arbitrary, derived, stored, uniform

FAILURES = (Unsure, ModelError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)
"""What evaluation raises, as a damaged model may hold any ports, ranks and indices."""

_MAX_DEPTH = 100  # The deepest real mask is about 40 operators from its inputs.
_MAX_STORED = 2**26  # Elements of one constant. A stored mask may be 8,192 by 8,192.
_MAX_FILE_BYTES = 2**22  # GPT-2's stored mask, 1,024 by 1,024, as floats.
_FILE_BUDGET = 16 * _MAX_FILE_BYTES  # Each layer may have its own copy.
_REDUCTIONS: dict[Meaning | None, Callable[..., Any]] = {
    "sum": np.sum,
    "max": np.max,
    "min": np.min,
    "any": np.any,
    "all": np.all,
}
_MOVES = (s.Reshape, s.Broadcast, s.Transposition, s.Slice, s.Tile, s.Repeat, s.Reduction, s.Pad)
_Known = TypeVar("_Known")


class Evaluation(CallTypes):
    """The values of one graph on an example, each worked out once.

    It is also the graph's types on that example, so that settings which depend on computed values,
    such as the bounds of a slice, come out as numbers.
    """

    def __init__(self, graph: Graph, types: CallTypes, unpadded: int) -> None:
        """`unpadded` is the number that an input is taken to hold where nothing is padded."""
        self._types, self._unpadded = types, unpadded
        self._sizes = ExampleSizes(graph, types)
        self._found: dict[Value, Lazy | None] = {}
        self._depth = 0
        self._bytes_read = 0

    def of(self, value: Value) -> Type:
        found = self._found.get(value)
        shape = found.shape if found and found.is_shape_exact else self._sizes.of(value)
        return Type(self._types.of(value).dtype, shape)

    def attrs(self, node: Node) -> Mapping[str, Any]:
        return self._types.attrs(node)

    def computed(self, value: Value) -> NDArray[Any] | None:
        found = self.attempt(value) if value.data is None else None
        if not found or found.is_arbitrary or found.size > MAX_SETTING_LENGTH:
            return None
        try:
            return None if Origin.INPUT in found.origin else found.block(found.shape)
        except FAILURES:
            return None

    def take_as_scores(self, scores: Value) -> None:
        """Cuts the evaluation at a product of queries and keys, keeping what the product adds."""
        found, node = self._arbitrary(scores), scores.producer
        product = settings_of(node, self._types) if node and len(node.inputs) > 2 else None
        self._found[scores] = None
        if node and isinstance(product, s.Contraction) and product.bias is not None:
            found = arithmetic.apply("add", [found, self.get(node.inputs[product.bias])], None)
        self._found[scores] = found

    def get(self, value: Value | None) -> Lazy:
        return _known(self.attempt(_known(value)))

    def attempt(self, value: Value) -> Lazy | None:
        if value not in self._found and self._depth < _MAX_DEPTH:
            self._found[value] = None  # Ends a cycle, and stays if it fails.
            self._depth += 1
            try:
                self._found[value] = self._checked(value, self._evaluate(value))
            except FAILURES:
                pass
            finally:
                self._depth -= 1
        return self._found.get(value)

    def _checked(self, value: Value, found: Lazy) -> Lazy:
        """Refuses a shape that contradicts the value's type, as the operator was misread."""
        stated = self._types.of(value).shape
        if stated is not None and found.is_shape_exact:
            pairs = zip(stated, found.shape, strict=True)
            if any(isinstance(dim, int) and dim != size for dim, size in pairs):
                raise Unsure
        return found

    def _evaluate(self, value: Value) -> Lazy:
        node = value.producer
        if value.data is not None or node is None or node.spec.meaning == "input":
            return self._constant(value) if value.is_constant else self._input(value)
        if node.control_inputs:  # Something may have written into its input.
            raise Unsure
        meaning: Meaning | None = node.spec.meaning
        dtype = self._types.of(value).dtype
        if meaning in ("matmul", "conv") and "float" in (dtype or "float"):
            return self._arbitrary(value)
        if meaning in ("cast", "dropout"):
            meaning = meaning_of(node, self._types)
        if value is not node.outputs[0] or meaning is None:
            raise Unsure
        if meaning in ("identity", "detach"):
            return self.get(node.inputs[0])
        if meaning in FUNCTIONS:
            return self._elementwise(node, dtype)
        if meaning in ("range", "fill", "shape"):
            return self._make(node, value)
        if meaning in ("gather", "gather_points", "concat"):
            return self._combine(node, value)
        return self._move(node, value)

    def _arbitrary(self, value: Value) -> Lazy:
        shape = self._sizes.of(value)
        sizes = tuple(size if isinstance(size, int) else 1 for size in shape or ())
        return arbitrary(sizes, is_shape_exact=sizes == shape)

    def _constant(self, value: Value) -> Lazy:
        data, sizes = value.data, self._result_sizes(value)
        is_readable = data and not value.quantization and math.prod(sizes) <= _MAX_STORED
        if data and is_readable and (data.in_memory or self._spend_on_reading(data.dtype, sizes)):
            return stored((data.borrow or data.read)().reshape(sizes))
        # An exporter may have folded a mask into what looks like a matrix of weights.
        if value.role != "weight" or (len(sizes) > 1 and min(sizes[-2:]) > 1):
            raise Unsure
        return self._arbitrary(value)

    def _spend_on_reading(self, dtype: str | None, sizes: Sizes) -> bool:
        """A file is read only for a small tensor that may be a mask or a list of positions."""
        is_square = len(sizes) > 1 and sizes[-2] == sizes[-1]
        size = byte_size(dtype, sizes, None)
        if size is None or not (is_square or dtype in ("bool", "int32", "int64")):
            return False
        if size > min(_MAX_FILE_BYTES, _FILE_BUDGET - self._bytes_read):
            return False
        self._bytes_read += size
        return True

    def _input(self, value: Value) -> Lazy:
        """An input can only be a padding mask if one row of it serves all the queries."""
        shape = tuple(EXAMPLE_SIZE if n is None else int(n) for n in _known(self._sizes.of(value)))
        if value.graph.kind != "main" or shape[-1] == 1:
            raise Unsure
        dtype = self._types.of(value).dtype
        held = arithmetic.apply("cast", [uniform(self._unpadded)], dtype).number

        def first_row(index: Index) -> Any:
            if any(np.any(places) for places in index[:-1]):
                raise Unsure
            return held

        return derived(shape, first_row, origin=Origin.INPUT)

    def _operand(self, node: Node, operand: s.Operand) -> Lazy:
        if operand.input is None:
            return uniform(_known(operand.number))
        return self.get(node.inputs[operand.input])

    def _elementwise(self, node: Node, dtype: str | None) -> Lazy:
        meaning = node.spec.meaning
        match settings_of(node, self._types):
            case s.Binary(left, right, None):
                operands = [left, right]
            case s.Select(condition, if_true, if_false):
                operands = [s.Operand(condition), if_true, if_false]
            case s.Clip(source, low, high):
                operands = [s.Operand(source), low, high]
            case None if meaning in arithmetic.UNARY:
                operands = [s.Operand(0)]
            case _:
                raise Unsure
        try:
            return arithmetic.apply(meaning, [self._operand(node, x) for x in operands], dtype)
        except Unsure:
            if not compares_segments(node, self._types):
                raise
        whole = self._arbitrary(node.outputs[0])
        return uniform(meaning == "equal", whole.shape)._replace(
            is_shape_exact=whole.is_shape_exact
        )

    def _make(self, node: Node, value: Value) -> Lazy:
        """For operators that read no elements but those of their settings."""
        if node.spec.meaning == "shape" and None in (
            self.of(_known(node.inputs[0])).shape or [None]
        ):
            self.attempt(_known(node.inputs[0]))
        match settings_of(node, self):
            case s.Fill(filler, sizes):
                return uniform(self._number(node, filler), self._result_sizes(value, sizes))
            case s.ShapeQuery(axes, is_scalar):
                shape = _known(self.of(_known(node.inputs[0])).shape)
                listed = [EXAMPLE_SIZE if shape[at] is None else shape[at] for at in _known(axes)]
                return stored(np.array(np.array(listed, int).prod() if is_scalar else listed, int))
            case s.Range(first, last, stride, axis):
                start, stop, step = (self._number(node, x) for x in (first, last, stride))
                sizes = (max(math.ceil((stop - start) / step), 0),)
                if len(self._sizes.of(value) or ()) > 1:
                    sizes = self._result_sizes(value)
                counted = derived(sizes, lambda index: start + step * index[axis])
                if sizes == (1,):
                    counted = uniform(start, sizes)
                return arithmetic.apply("cast", [counted], self._types.of(value).dtype)
        raise Unsure

    def _number(self, node: Node, operand: s.Operand) -> Any:
        found = self._operand(node, operand)
        if found.is_arbitrary or Origin.INPUT in found.origin:
            raise Unsure
        return found.block(found.shape).reshape(())[()]

    def _combine(self, node: Node, value: Value) -> Lazy:
        settings = settings_of(node, self)
        if isinstance(settings, s.Lookup) and self._is_learned(node, settings):
            return self._arbitrary(value)
        operands = [self.get(each) for each in node.inputs if each]
        if not all(each.is_shape_exact for each in operands):
            raise Unsure
        match settings:
            case s.Lookup(table, int(indices), int(axis), (), False):
                if operands[table].is_arbitrary:
                    return self._arbitrary(value)
                axis %= len(operands[table].shape)
                return layout.gather(operands[table], [operands[indices]], axis)
            case s.Points(coordinates, is_stacked) if not operands[0].is_arbitrary:
                given = [operands[at] for at in coordinates]
                return layout.gather(
                    operands[0], layout.unstack(given[0]) if is_stacked else given, 0
                )
            case s.Concatenation() if all(each.is_arbitrary for each in operands):
                return self._arbitrary(value)
            case s.Concatenation(int(axis), is_stacked):
                rank = max(len(each.shape) for each in operands)
                axis %= rank + is_stacked
                pieces = [each for each in operands if len(each.shape) == rank]  # Not the axis.
                if is_stacked:
                    sizes = (*pieces[0].shape[:axis], 1, *pieces[0].shape[axis:])
                    pieces = [layout.reshape(each, sizes) for each in pieces]
                return layout.concatenate(pieces, axis)
        raise Unsure

    def _is_learned(self, node: Node, lookup: s.Lookup) -> bool:
        """Whether a lookup reads a table of biases, rather than rows of a stored mask."""
        table = _known(node.inputs[lookup.table])
        sizes = self._sizes.of(table) or ()
        if table.role != "weight" or len(sizes) != 2:
            return False
        indices = self._sizes.of(_known(node.inputs[_known(lookup.indices)])) or ()
        return sizes[0] != sizes[1] or sum(size != 1 for size in indices) > 1

    def _move(self, node: Node, value: Value) -> Lazy:
        """For operators on one tensor whose other inputs are settings."""
        if node.spec.category not in ("layout", "reduce") and node.spec.meaning != "triangle":
            raise Unsure
        source = self.get(node.inputs[0])
        settings = settings_of(node, self)
        if source.is_arbitrary and (isinstance(settings, _MOVES) or node.spec.meaning == "reshape"):
            return self._arbitrary(value)
        if source.is_arbitrary or not source.is_shape_exact:
            raise Unsure
        match settings:
            case s.Reshape(tuple(sizes)):
                return layout.reshape(source, sizes)
            case s.Reshape() | None if node.spec.meaning == "reshape":
                return self._fit(source, value)
            case s.Broadcast(sizes, axes):
                return layout.broadcast(source, self._result_sizes(value, sizes), axes)
            case s.Transposition(tuple(permutation)):
                return layout.transpose(source, permutation)
            case s.Slice(tuple(spans)):
                return self._fit(layout.cut(source, spans), value, only_rank=True)
            case s.Tile(counts):
                return layout.tile(source, counts or self._counts(source, value))
            case s.Repeat(int(axis), int(count)):
                return layout.repeat(source, axis, count)
            case s.Triangle(bool(is_upper), int(diagonal), width):
                return layout.triangle(source, diagonal, width, is_upper=is_upper)
            case s.Reduction((axis,)) if node.spec.meaning == "cumsum":
                return layout.running_total(source, axis)
            case s.Reduction(tuple(axes)) if axes and node.spec.meaning in _REDUCTIONS:
                return self._fit(layout.reduce(source, axes, _REDUCTIONS[node.spec.meaning]), value)
        raise Unsure

    def _fit(self, found: Lazy, value: Value, *, only_rank: bool = False) -> Lazy:
        """Reshapes to the value's type, which may leave one size open."""
        shape = self._sizes.of(value)
        if only_rank and (shape is None or len(shape) == len(found.shape)):
            return found
        if _known(shape).count(None) > 1:
            raise Unsure
        return layout.reshape(found, tuple(-1 if n is None else int(n) for n in shape or ()))

    def _counts(self, source: Lazy, value: Value) -> Sizes:
        sizes = self._result_sizes(value)
        before = (1,) * (len(sizes) - len(source.shape)) + source.shape
        return tuple(new // old for new, old in zip(sizes, before, strict=True))

    def _result_sizes(self, value: Value, stated: Sizes | None = None) -> Sizes:
        if stated is not None:
            return stated
        return tuple(int(_known(size)) for size in _known(self._sizes.of(value)))


def _known(given: _Known | None) -> _Known:
    if given is None:
        raise Unsure
    return given
