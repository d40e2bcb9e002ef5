"""The types within one call of a network: what the source records, completed by the rules."""

from __future__ import annotations

from ...ir import UNKNOWN, ModelError, Type
from ..common.limits import MAX_OPERATORS
from .attributes import holds_tensor, plain, settings
from .network import LayerCall, LayerNetwork, LayerTensor, Weight, leaves
from .operations import derive_operation, operation_name
from .rules import Derived, Dims, derive
from .specs import category_of

Types = dict[LayerTensor, Type]
_NOT_UNDERSTOOD = (LookupError, TypeError, ValueError, ArithmeticError, AttributeError)
_WEIGHTLESS = ("Lambda", "TextVectorization", "CategoryEncoding", "Discretization", "Hashing")
_CHANGES_WEIGHTS = ("lora_rank", "quantization_config", "renorm", "use_gate")


class LayerInference:
    """Also gives each layer whose weights are unknown those that its first call implies."""

    def __init__(self) -> None:
        self._known: dict[tuple[LayerNetwork, tuple[Type, ...]], Types] = {}
        self._steps = 0

    def types(self, network: LayerNetwork, given: tuple[Type, ...] = ()) -> Types:
        if len(given) != len(network.inputs):
            given = (UNKNOWN,) * len(network.inputs)
        if (network, given) not in self._known:
            self._known[network, given] = self._infer(network, given)
        return self._known[network, given]

    def inside(self, call: LayerCall, outer: Types) -> Types:
        assert call.body
        return self.types(call.body, tuple(outer[f] for f in call.flows()[: len(call.body.inputs)]))

    def _infer(self, network: LayerNetwork, given: tuple[Type, ...]) -> Types:
        self._steps += len(network.calls)
        if self._steps > MAX_OPERATORS:
            raise ModelError(
                f"The model makes more than the limit of {MAX_OPERATORS:,} layer calls. "
                "Save a part of it and open that."
            )
        pairs = list(zip(network.inputs, given, strict=True))
        types = {flow: _merged(actual, flow.recorded) for flow, actual in pairs}
        # What was recorded for other input shapes says nothing about this call.
        fits = all(
            _merged(flow.recorded, actual).shape == types[flow].shape for flow, actual in pairs
        )
        for call in network.calls:
            if call.body:
                inner = self.inside(call, types)
                results = [inner[flow] for flow in call.body.outputs]
            else:
                results = _results(call, types)
            call.outputs += [LayerTensor() for _ in results[len(call.outputs) :]]
            results += [UNKNOWN] * (len(call.outputs) - len(results))
            for flow, result in zip(call.outputs, results, strict=True):
                types[flow] = _merged(flow.recorded, result) if fits else result
        # A later call may add an output to a layer that an earlier one could not derive.
        return _Complete(types)


class _Complete(dict[LayerTensor, Type]):
    def __missing__(self, flow: LayerTensor) -> Type:
        return UNKNOWN


def _merged(trusted: Type, other: Type) -> Type:
    shape = other.shape if trusted.shape is None else trusted.shape
    if shape and other.shape and len(shape) == len(other.shape):
        shape = tuple(b if a is None else a for a, b in zip(shape, other.shape, strict=True))
    return Type(trusted.dtype or other.dtype, shape)


def _results(call: LayerCall, types: Types) -> list[Type]:
    layer, config = call.layer, settings(call)
    if layer.is_custom or call.has_failed:
        return []
    operands = [x for _, x in call.operands()]
    if layer.op.endswith(("HeadAttention", "QueryAttention")):
        named = (call.kwargs.get(name) for name in ("query", "value", "key"))
        operands = [x for x in (*leaves(call.args), *named) if isinstance(x, LayerTensor)]
    inputs = [types[x] if isinstance(x, LayerTensor) else x.type for x in operands]
    policy = config.get("dtype") if isinstance(config.get("dtype"), str) else None
    try:
        shapes, weights = _derived(call, config, [x.shape for x in inputs])  # type: ignore[misc]
    except _NOT_UNDERSTOOD:
        weightless = layer.op in _WEIGHTLESS or category_of(layer) in ("pool", "layout", "math")
        if layer.weights is None and weightless:
            layer.weights = []
        return []
    if layer.weights is None and not any(map(config.get, _CHANGES_WEIGHTS)):
        stored = "float32" if policy and policy.startswith("mixed_") else policy
        layer.weights = [Weight(name, Type(stored, _checked(d))) for name, d in weights.items()]
    dtype = inputs[0].dtype if inputs else None
    if layer.is_operation:
        keeps = (
            category_of(layer) in ("layout", "activation") or len({x.dtype for x in inputs}) == 1
        )
        changes = operation_name(layer.op, config) in ("cast", "equal", "greater", "less")
        dtype = dtype if keeps and not changes and "float" in (dtype or "") else None
    elif weights or "float" in (dtype or "") or layer.op == "Rescaling":
        dtype = policy and policy.removeprefix("mixed_")
    return [Type(dtype, _checked(shape)) for shape in shapes]


def _derived(call: LayerCall, config: dict[str, object], shapes: list[Dims]) -> Derived:
    if not call.layer.is_operation:
        return derive(call.layer.op, config, shapes)
    operands = [*call.args, *(call.kwargs.get(name) for name in ("y", "x1", "x2"))]
    constants = [plain(x) for x in operands if not holds_tensor(x)]
    return derive_operation(operation_name(call.layer.op, config), config, shapes, constants), {}


def _checked(dims: Dims | None) -> Dims | None:
    return dims and tuple(dim if type(dim) is int and dim >= 0 else None for dim in dims)
