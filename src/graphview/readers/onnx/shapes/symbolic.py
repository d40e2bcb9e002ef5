"""The final engine: onnx-shape-inference, which follows arithmetic on named dimensions.

It is driven an operator at a time, so that one which it rejects costs only its own results, and
onnx's inference fills each gap before the next operator needs it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import onnx
import onnx_ir as ir
from onnx import AttributeProto, NodeProto
from onnx_shape_inference import ShapeInferenceContext, registry  # type: ignore[import-untyped]

from ....ir import UNKNOWN, Dim, Node, Type, Value, element_count
from ....ir.shapes import stop_if_unwanted
from ..specs import find_schema
from ..types import CODES, DTYPES, own_name, text
from . import quick
from .corrections import CORRECTIONS, Guess
from .facts import MAX_ELEMENTS, Elements, Fact, Facts, Step, refine

# Nobody reads a longer formula in a shape, and each step on one takes SymPy longer.
_MAX_FORMULA_LENGTH = 48

# The library has no right rule for these. Each borrows a standard operator's, on its first inputs.
_STAND_INS = {
    "FusedConv": ("Conv", 2),
    "FusedGemm": ("Gemm", 2),
    "QLinearAveragePool": ("AveragePool", 1),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", 1),
    "QLinearReduceMean": ("ReduceMean", 1),
}
_STAND_IN_OPSET = 13
_QGEMM_ZERO_POINT = 8

registry.collect()


def infer(steps: Sequence[Step], opsets: Mapping[str, int], facts: Facts) -> None:
    quick.infer(steps, opsets, facts)
    stretch = _Stretch(opsets, facts)
    with np.errstate(all="ignore"):
        for node, proto in steps:
            stop_if_unwanted()
            if not node.outputs[0].data:
                stretch.step(node, proto)


class _Stretch:
    def __init__(self, opsets: Mapping[str, int], facts: Facts) -> None:
        self._opsets = opsets
        self._facts = facts
        self._context = ShapeInferenceContext(opsets)
        self._values: dict[Value, ir.Value] = {}

    def step(self, node: Node, proto: NodeProto) -> None:
        facts = self._facts
        try:
            results = self._apply(node, proto)
        except Exception:  # It raises whatever an operator's rule runs into.
            results = {}
        if any(v not in results or results[v].shape is None for v in node.outputs):
            before = {value: facts.type(value) for value in node.outputs}
            quick.infer([(node, proto)], self._opsets, facts)
            for value, type_ in before.items():
                facts.types[value] = refine(type_, facts.type(value))
        for value, result in results.items():
            self._record(value, result)

    def _apply(self, node: Node, proto: NodeProto) -> dict[Value, ir.Value]:
        version = self._opsets.get(node.domain, 1)
        if not node.domain and not find_schema(node.op, "", version):
            # ONNX Runtime writes some operators into opsets that predate them.
            version = onnx.defs.onnx_opset_version()
        rule = registry.get(node.domain, node.op, version=version)
        inputs = node.inputs
        if node.op in _STAND_INS:
            if node.attrs.get("channels_last"):
                return {}
            standard, count = _STAND_INS[node.op]
            rule = registry.get("", standard, version=_STAND_IN_OPSET)
            inputs = inputs[:count]
        ports = filter(None, (*node.inputs, *node.outputs))
        if rule is None or any(self._facts.type(value).container for value in ports):
            return {}
        applied = ir.Node(
            node.domain,
            node.op,
            [self._argument(value) if value else None for value in inputs],
            [_attribute(attribute) for attribute in proto.attribute],
            num_outputs=len(proto.output),
        )
        rule(self._context, applied)
        if node.op == "QGemm" and (zero_point := inputs[_QGEMM_ZERO_POINT:]) and zero_point[0]:
            # The library takes the type of the scale instead.
            applied.outputs[0].type = self._argument(zero_point[0]).type
        present = (v for v, name in zip(applied.outputs, proto.output, strict=True) if name)
        return {
            value: self._corrected(node, applied, result)
            for value, result in zip(node.outputs, present, strict=True)
            if result.type is None or isinstance(result.type, ir.TensorType)
        }

    def _corrected(self, node: Node, applied: ir.Node, result: ir.Value) -> ir.Value:
        """A new value if the rule assumed too much, so that its elements are forgotten too."""
        if node.op not in CORRECTIONS or result.shape is None:
            return result
        attrs = {name: attribute.value for name, attribute in applied.attributes.items()}
        inputs = {at: self._facts.fact(value) for at, value in enumerate(node.inputs) if value}
        guessed = tuple(map(_read_size, result.shape))
        shape = CORRECTIONS[node.op](Guess(attrs, inputs, result.index() or 0, guessed))
        if shape == guessed:
            return result
        made = self._from_fact("", Fact(Type(DTYPES.get(result.dtype or 0), shape)))
        if made.shape is not None and len(made.shape) == len(guessed):
            pairs = zip(result.shape, made.shape, guessed, shape or (), strict=True)
            made.shape = ir.Shape([old if was == now else new for old, new, was, now in pairs])
        return made

    def _argument(self, value: Value) -> ir.Value:
        if value not in self._values:
            self._values[value] = self._from_fact(value.name, self._facts.fact(value))
        return self._values[value]

    def _from_fact(self, name: str, fact: Fact) -> ir.Value:
        (dtype, shape, _), elements = fact
        made = ir.Value(name=name)
        if dtype:
            made.dtype = ir.DataType(CODES[dtype])
        if shape is not None:
            made.shape = ir.Shape([self._dim(dim) for dim in shape])
        if elements is None or not dtype or element_count(shape) != len(elements):
            return made
        if all(isinstance(element, int | float) for element in elements):
            made.const_value = ir.Tensor(np.array(elements if shape else elements[0], dtype))
        else:
            dims = [self._dim(None if isinstance(e, float) else e) for e in elements]
            self._context.set_symbolic_value(made, dims)
        return made

    def _dim(self, dim: Dim) -> int | ir.SymbolicDim:
        if isinstance(dim, int):
            return dim
        # Names are parsed as formulas, and a tower of powers would never finish.
        if dim is None or "**" in dim or len(dim) > _MAX_FORMULA_LENGTH:
            return cast(ir.SymbolicDim, self._context.new_symbolic_dim())
        return ir.SymbolicDim(dim)

    def _record(self, value: Value, result: ir.Value) -> None:
        """Shares what each engine found with the other."""
        known = self._facts.type(value)
        found = UNKNOWN._replace(dtype=DTYPES.get(result.dtype or 0))
        if result.shape is not None:
            found = found._replace(shape=tuple(map(_read_size, result.shape)))
        both = refine(known, found)
        if found.shape is not None and len(found.shape) != len(both.shape or ()):
            return  # They disagree, so later operators start from the facts alone.
        self._facts.types[value] = both
        if both.dtype:
            result.dtype = ir.DataType(CODES[both.dtype])
        if both.shape is not None:
            own = list(result.shape) if result.shape is not None else [None] * len(both.shape)
            result.shape = ir.Shape(list(map(self._best_dim, own, both.shape)))
        self._facts.elements[value] = self._elements(result, both)
        self._values[value] = result

    def _best_dim(self, own: int | ir.SymbolicDim | None, both: Dim) -> int | ir.SymbolicDim:
        """Keeps the engine's symbol where it can, as that tells which sizes are equal."""
        if isinstance(own, ir.SymbolicDim) and not isinstance(both, int):
            usable = own.value and len(own.value) <= _MAX_FORMULA_LENGTH
            if usable and (both is None or own_name(own.value)):
                return own
        return self._dim(both)

    def _elements(self, result: ir.Value, type_: Type) -> Elements | None:
        count = element_count(type_.shape)
        if type_.dtype not in ("int64", "int32") or count is None or count > MAX_ELEMENTS:
            return None
        data = self._context.get_symbolic_value(result)
        return None if data is None or len(data) != count else tuple(map(_read_dim, data))


def _read_dim(dim: int | ir.SymbolicDim) -> Dim:
    if not isinstance(dim, ir.SymbolicDim):
        return int(dim)
    name = own_name(dim.value)
    if name and name.removeprefix("-").isdecimal():
        return int(name)
    return name if name and len(name) <= _MAX_FORMULA_LENGTH else None


def _read_size(dim: int | ir.SymbolicDim) -> Dim:
    size = _read_dim(dim)
    return None if isinstance(size, int) and not 0 <= size < 2**63 else size


def _attribute(proto: AttributeProto) -> ir.Attr:
    if proto.type == AttributeProto.STRING:
        # Its own decoding logs a warning about bytes that are not text.
        return ir.AttrString(proto.name, text(proto.s))
    return ir.serde.deserialize_attribute(proto)
