"""Turns a model's saved config into layers and calls. It imports and runs nothing that it names."""

from __future__ import annotations

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ...ir import UNKNOWN, Type
from ..common.limits import MAX_NESTING, check_operator_count, too_deep
from .network import Layer, LayerCall, LayerNetwork, LayerTensor, leaves

Entry = dict[str, Any]
CallKey = tuple[str, int]
_MAX_OUTPUTS = 100_000
_KERAS_2_OPERATIONS = ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer")


class BrokenConfig(ValueError):
    """The message is the cause."""


class ConfigReader:
    def __init__(self) -> None:
        self.members: dict[Layer, list[Layer]] = {}
        """The layers of each model in the config's order, which the saved weights follow."""
        self._shared: dict[int, Layer] = {}

    def layer(self, entry: Entry, depth: int = 0) -> Layer:
        if depth > MAX_NESTING:
            raise too_deep("models", MAX_NESTING)
        if (identity := entry.get("shared_object_id")) in self._shared:
            return self._shared[identity]
        op, config = str(entry["class_name"]), entry["config"]
        if isinstance(config, list):  # A Sequential before Keras 2.2.3.
            config = {"layers": config}
        module = str(entry.get("module") or "keras").split(".")
        layer = Layer(
            str(config.get("name") or entry.get("name") or op),
            op.rpartition(">")[2],
            config,
            is_custom=module[0] not in ("keras", "tf_keras") or ">" in op,
            is_operation=op in _KERAS_2_OPERATIONS
            or ("ops" in module if "module" in entry else "trainable" not in config),
        )
        if "input_layers" in config or (op == "Sequential" and "layers" in config):
            check_operator_count(len(config["layers"]))
            members = [self.layer(member, depth + 1) for member in config["layers"]]
            self.members[layer] = members
            if "input_layers" in config:
                layer.network = _ConfigWiring(layer, members).network
            else:
                layer.network = _sequence(layer, members, entry)
            layer.config, layer.weights, layer.is_operation = {}, [], False
        if identity is not None:
            self._shared[identity] = layer
        return layer


def _type(dtype: Any, shape: Any) -> Type:
    if isinstance(shape, dict):
        shape = shape.get("items", shape.get("config", {}).get("value"))
    known = isinstance(shape, list) and all(dim is None or type(dim) is int for dim in shape)
    return Type(dtype if isinstance(dtype, str) else None, tuple(shape) if known else None)


def _input_type(layer: Layer) -> Type:
    config = layer.config
    return _type(config.get("dtype"), config.get("batch_shape", config.get("batch_input_shape")))


def _sequence(model: Layer, members: list[Layer], entry: Entry) -> LayerNetwork:
    flow = LayerTensor(_input_type(members[0]) if members else UNKNOWN)
    if flow.recorded.shape is None:
        built = (entry.get("build_config") or {}).get("input_shape")
        flow.recorded = _type(None, model.config.get("build_input_shape") or built)
    has_input = bool(members) and members[0].op == "InputLayer"
    return chain(model.name, flow, members[0].name if has_input else "input", members[has_input:])


def chain(name: str, flow: LayerTensor, input_name: str, layers: list[Layer]) -> LayerNetwork:
    network = LayerNetwork(name, {flow: input_name})
    for layer in layers:
        network.calls.append(LayerCall(layer, [flow], {}, [flow := LayerTensor()], layer.network))
    network.outputs = [flow]
    return network


def _is_reference(item: Any) -> bool:
    """`[layer, call, output]`, which Keras 2 follows with the call's keywords."""
    return (
        isinstance(item, list)
        and len(item) in (3, 4)
        and [type(part) for part in item[:3]] == [str, int, int]
    )


class _ConfigWiring:
    """Joins the calls of a functional model."""

    def __init__(self, model: Layer, members: list[Layer]) -> None:
        self.network = LayerNetwork(model.name)
        self._flows: defaultdict[CallKey, dict[int, LayerTensor]] = defaultdict(dict)
        entries = model.config["layers"]
        names = [entry.get("name", x.name) for entry, x in zip(entries, members, strict=True)]
        self._layers = dict(zip(names, members, strict=True))
        nodes = {name: e.get("inbound_nodes") or [] for name, e in zip(names, entries, strict=True)}
        is_keras_3 = any(isinstance(n, dict) and "args" in n for ns in nodes.values() for n in ns)
        outputs = list(leaves(model.config["output_layers"], _is_reference))
        self._first: dict[str, int] = {}
        if not is_keras_3:
            self._find_first_calls([*nodes.values(), outputs])
        for reference in leaves(model.config["input_layers"], _is_reference):
            flow = self._flow(reference)
            flow.recorded = _input_type(self._layers[reference[0]])
            self.network.inputs[flow] = reference[0]
        calls = {
            (name, index): self._call(self._layers[name], node, is_keras_3)
            for name in names
            for index, node in enumerate(nodes[name])
        }
        for name, index, output, *_ in outputs:
            # Here, but not between layers, Keras 3 counts a functional model's own first call.
            nested = self._layers.get(name)
            skips = is_keras_3 and nested and nested.network and nested.op != "Sequential"
            self.network.outputs.append(self._flow([name, max(index - bool(skips), 0), output]))
        self._order(calls)

    def _find_first_calls(self, nest: Any) -> None:
        """Keras 2 numbers the calls of some nested models from 1. Every saved call is read."""
        for item in filter(_is_reference, leaves(nest, _is_reference)):
            if item[0] in self._layers and self._layers[item[0]].network:
                self._first[item[0]] = min(item[1], self._first.get(item[0], 1))
            self._find_first_calls(item[3:])

    def _flow(self, reference: list[Any]) -> LayerTensor:
        name, index, output = reference[:3]
        if name not in self._layers or not 0 <= output < _MAX_OUTPUTS:
            raise BrokenConfig(f"it refers to an output of {name!r} that it does not define")
        return self._flows[name, index - self._first.get(name, 0)].setdefault(output, LayerTensor())

    def _call(self, layer: Layer, node: Any, is_keras_3: bool) -> LayerCall:
        if is_keras_3:
            args, kwargs = node["args"], node.get("kwargs", {})
        else:
            first: list[Any] = next(filter(_is_reference, leaves(node, _is_reference)), [])
            args, kwargs = [node], first[3] if len(first) == 4 else {}
        arguments = [self._decoded(arg, is_keras_3) for arg in args]
        keywords = {key: self._decoded(arg, is_keras_3) for key, arg in (kwargs or {}).items()}
        return LayerCall(layer, arguments, keywords, [], layer.network)

    def _decoded(self, item: Any, is_keras_3: bool) -> Any:
        if not is_keras_3 and _is_reference(item):
            return item[2] if item[0] == "_CONSTANT_VALUE" else self._flow(item)
        if isinstance(item, list):
            if item[:2] == ["_CONSTANT_VALUE", -1]:
                return item[2]
            return [self._decoded(part, is_keras_3) for part in item]
        if not isinstance(item, dict):
            return item
        if item.get("class_name") != "__keras_tensor__":
            return {key: self._decoded(part, is_keras_3) for key, part in item.items()}
        config = item["config"]
        flow = self._flow(config["keras_history"])
        flow.recorded = _type(config.get("dtype"), config.get("shape"))
        return flow

    def _order(self, calls: dict[CallKey, LayerCall]) -> None:
        for key, call in calls.items():
            used = self._flows[key]
            count = max(max(used, default=0) + 1, len(call.body.outputs) if call.body else 0)
            call.outputs = [used.get(index) or LayerTensor() for index in range(count)]
        producers = {flow: call for call in calls.values() for flow in call.outputs}
        for (name, _), flows in self._flows.items():
            if any(f not in producers and f not in self.network.inputs for f in flows.values()):
                raise BrokenConfig(f"it refers to a call of {name!r} that it does not define")
        reads = {c: [producers[f] for f in c.flows() if f in producers] for c in calls.values()}
        try:
            self.network.calls = list(TopologicalSorter(reads).static_order())
        except CycleError:
            raise BrokenConfig("its layers form a cycle") from None
