"""The edits. Each changes a private copy of a model's structure, or refuses."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, helper, numpy_helper

from ...analysis.dataflow import Dataflow
from ...ir import Model, Node, Tensor, Value
from ...ir.calls import Captures
from ...ir.operators import port_names
from ...readers.onnx.protos import Body, all_bodies, nested
from ...readers.onnx.types import write_type
from ..errors import EditError
from .checking import check_operator, check_reachable, makers_of, retype, schema_of, title
from .protos import Locator, names_read, output_names, sort_nodes


class Draft:
    """The structure after one more edit. `model` is the version that it starts from."""

    def __init__(self, model: Model, before: ModelProto, fixed: ModelProto) -> None:
        self._model, self._before, self._fixed = model, before, fixed
        self._after = ModelProto()
        self._after.CopyFrom(before)
        self._locator = Locator(model, self._after)
        self._touched: list[Node] = []

    def connect(self, value: Value, node: Node, port: int | str) -> None:
        self._connect(value, node, port, makers_of(value))

    def objections(self, value: Value, ports: list[tuple[Node, int]]) -> list[str]:
        """Returns why each port cannot take the value, or "" for one that can.

        It checks only the operator itself. The draft must be thrown away afterwards.
        """
        makers, reasons = makers_of(value), []
        for node, index in ports:
            try:
                self._connect(value, node, index, makers)
                reasons.append("")
            except EditError as error:
                reasons.append(str(error))
        return reasons

    def _connect(self, value: Value, node: Node, port: int | str, makers: set[Node | None]) -> None:
        message = self._message(node)
        index = self.port_index(node, port)
        check_reachable(value, node, self._locator, makers)
        arguments = [*node.inputs, *[None] * (index + 1 - len(node.inputs))]
        arguments[index] = value
        message.input[:] = [argument.name if argument else "" for argument in arguments]
        check_operator(node, message, arguments, self._fixed)
        self._touched.append(node)

    @staticmethod
    def port_index(node: Node, port: int | str) -> int:
        count = max(len(node.inputs), len(node.spec.input_names))
        names = port_names(node.spec.input_names, count)
        if port in names:
            return names.index(str(port))
        if isinstance(port, int) and 0 <= port < count:
            return port
        listed = ", ".join(f"{index} ({name})" for index, name in enumerate(names)) or "none"
        raise EditError(f"{title(node)} has no input {port!r}. Its inputs are: {listed}.")

    def set_attribute(self, node: Node, name: str, value: Any) -> None:
        """Sets an attribute. None removes it, so that its default applies."""
        message = self._message(node)
        existing = {attribute.name: attribute for attribute in message.attribute}
        if name in node.bodies:
            raise EditError(f"{name!r} is a body. Open it and edit its operators.")
        if value is None:
            if name in existing:
                message.attribute.remove(existing[name])
        else:
            kind = self._attribute_kind(node, name, existing.get(name))
            old = node.attrs.get(name)
            if isinstance(old, Tensor) and not isinstance(value, np.ndarray):
                value = _array_like(old, value)
            (existing.get(name) or message.attribute.add()).CopyFrom(_attribute(name, value, kind))
        check_operator(node, message, list(node.inputs), self._fixed)
        self._touched.append(node)

    def _attribute_kind(self, node: Node, name: str, existing: AttributeProto | None) -> int | None:
        schema = schema_of(node, self._fixed)
        if existing is not None or schema is None:
            return existing.type if existing is not None else None
        if name not in schema.attributes:
            listed = ", ".join(sorted(schema.attributes)) or "none"
            raise EditError(f"{node.op} has no attribute {name!r}. Its attributes are: {listed}.")
        return cast(int, schema.attributes[name].type)

    def add_output(self, value: Value) -> None:
        main = self._model.main
        if value.graph is not main:
            raise EditError(f"{value.name!r} exists only inside {value.graph.name!r}.")
        if value in main.outputs:
            raise EditError(f"{value.name!r} is an output already.")
        type_ = main.types.definition(value)
        if not type_.container and (type_.dtype is None or type_.shape is None):
            raise EditError(f"The type of {value.name!r} is not known, and an output needs one.")
        self._after.graph.output.add(name=value.name, type=write_type(type_))

    def remove(self, nodes: list[Node]) -> None:
        nodes = _with_dequantizers(nodes)
        going = set(nodes)
        if len({node.graph for node in going}) != 1:
            raise EditError("Remove operators of one body at a time.")
        graph = nodes[0].graph
        messages = [self._message(node) for node in nodes]
        body = self._locator.bodies[graph]
        flow = Dataflow(graph, Captures())
        # A result that only shape queries read is not needed: they may be removed as well.
        idle = going | flow.static
        made = [value for node in nodes for value in node.outputs]
        needed = [v for v in made if v in graph.outputs or not idle.issuperset(v.consumers)]
        for message in messages:
            body.node.remove(message)
        if needed:
            result = _only(needed, nodes, "results")
            sources = [*{v: None for n in nodes for v in flow.data(n) if v.producer not in going}]
            # A block may read a mask too, so prefer the input that has the result's type.
            alike = [v for v in sources if (v.dtype, v.shape) == (result.dtype, result.shape)]
            is_block = len(nodes) > 1 and result.shape is not None and alike
            self._bypass(body, result, _only(alike if is_block else sources, nodes, "inputs"))
        _drop_unread(body, {v.name for n in nodes for v in flow.reads[n] if flow.is_static(v)})
        gone = {value.name for value in made if value not in needed}
        if wanted := gone & set().union(*map(names_read, body.node)):
            raise EditError(f"Other operators still need the shape of {min(wanted)!r}.")
        for info in [info for info in body.value_info if info.name in gone]:
            body.value_info.remove(info)

    def _bypass(self, body: Body, result: Value, source: Value) -> None:
        for reader in result.consumers:
            if reader in self._locator.nodes:
                arguments = [source if value is result else value for value in reader.inputs]
                message = self._locator.nodes[reader]
                message.input[:] = [value.name if value else "" for value in arguments]
                check_operator(reader, message, arguments, self._fixed)
        if any(result.name in output_names(inner) for inner in nested(body)):
            # An output keeps its name, on which callers rely.
            body.node.append(helper.make_node("Identity", [source.name], [result.name]))

    def _message(self, node: Node) -> NodeProto:
        if node not in self._locator.nodes:
            raise EditError(f"{title(node)} is not an operator of the model that can be edited.")
        return self._locator.nodes[node]

    def finish(self) -> ModelProto:
        for body in reversed(all_bodies(self._after)):
            sort_nodes(body)
        retype(self._before, self._after, self._fixed, self._model)
        return self._after


def _with_dequantizers(nodes: list[Node]) -> list[Node]:
    """Adds what only undoes a quantiser among them, since it could not take floats."""
    results = (v for node in nodes if node.spec.meaning == "quantize" for v in node.outputs[:1])
    undoing = [
        reader
        for value in results
        if all(reader.spec.meaning == "dequantize" for reader in value.consumers)
        for reader in value.consumers
    ]
    return list(dict.fromkeys([*nodes, *undoing]))


def _only(values: list[Value], nodes: list[Node], what: str) -> Value:
    if len(values) == 1:
        return values[0]
    subject = title(nodes[0]) if len(nodes) == 1 else "That part"
    listed = f" ({', '.join(repr(value.name) for value in values[:4])})" if values else ""
    raise EditError(
        f"{subject} cannot be bypassed, as it has {len(values)} {what}{listed}. "
        "Connect its readers to something else first, then remove it."
    )


def _drop_unread(body: Body, names: set[str]) -> None:
    """Removes the constants and shape arithmetic that served only what was removed."""
    while names:
        read = {*output_names(body)}.union(*map(names_read, body.node))
        idle = [n for n in body.node if names & {*n.output} and read.isdisjoint(n.output)]
        names = {name for node in idle for name in node.input}
        for node in idle:
            body.node.remove(node)


def _array_like(old: Tensor, value: Any) -> Any:
    """Converts plain numbers to the old tensor's element type. Floats never become integers."""
    try:
        plain = np.asarray(value)
        return plain.astype(old.numpy().dtype, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise EditError(f"That tensor holds {old.dtype}, and {value!r} is not.") from error


def _attribute(name: str, value: Any, kind: int | None) -> AttributeProto:
    try:
        if kind == AttributeProto.TENSOR:
            value = numpy_helper.from_array(np.asarray(value))
        elif kind in (AttributeProto.FLOAT, AttributeProto.FLOATS):
            value = np.asarray(value, float).tolist()
        elif isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, GraphProto):
            raise TypeError
        made = helper.make_attribute(name, value, attr_type=kind if value == [] else None)
        if kind not in (None, made.type):
            raise TypeError
    except (TypeError, ValueError) as error:
        wanted = AttributeProto.AttributeType.Name(kind).lower() if kind else "a number or text"
        raise EditError(f"The attribute {name!r} takes {wanted}, not {value!r}.") from error
    return made
