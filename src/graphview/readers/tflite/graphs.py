"""Makes the values and nodes of one subgraph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...ir import Graph, GraphBuilder, ModelBuilder, Value
from .operators import Operator
from .scopes import origin_of
from .specs import builtin_spec
from .tables import FlatbufferDamage, check_index
from .tensors import TensorFacts

_FUSED = "fused_activation_function"


class Subgraph(NamedTuple):
    name: str
    tensors: list[TensorFacts]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    operators: list[Operator]


def fill_graph(
    model: ModelBuilder, index: int, subgraphs: Sequence[Subgraph], graphs: Sequence[GraphBuilder]
) -> None:
    subgraph, graph = subgraphs[index], graphs[index]
    values = _values(subgraph, graph)

    def value(tensor: int) -> Value:
        return values[check_index(tensor, len(values), "tensor")]

    graph.inputs += map(value, subgraph.inputs)
    graph.outputs += map(value, subgraph.outputs)
    for position, operator in enumerate(subgraph.operators):
        op = operator.type.op
        inputs = [None if tensor == -1 else value(tensor) for tensor in operator.inputs]
        outputs = [value(tensor) for tensor in operator.outputs if tensor != -1]
        origin = origin_of(op, outputs[0].name if outputs else "")
        for depth, name in enumerate(origin.classes, 1):
            graph.scope_classes[origin.scope[:depth]] = name
        metadata = {"operator index": str(position), "version": str(operator.type.version)}
        if len(origin.sources) > 1:
            metadata["fused from"] = "\n".join(origin.sources)
        graph.node(
            op,
            inputs,
            outputs,
            name=origin.name,
            domain=operator.type.domain,
            attrs=operator.attrs,
            scope=origin.scope,
            spec=operator.type.spec,
            bodies={role: graphs[at].graph for role, at in operator.bodies.items()},
            bindings={
                role: operator.bind(role, len(subgraphs[at].inputs), len(subgraphs[at].outputs))
                for role, at in operator.bodies.items()
            },
            parts=_parts(model, operator, origin.name, inputs, outputs),
            metadata=metadata,
            title=_title(operator, graphs),
            omitted_outputs=tuple(at for at, t in enumerate(operator.outputs) if t == -1),
        )


def _title(operator: Operator, graphs: Sequence[GraphBuilder]) -> str | None:
    if operator.body_kind != "function" or not operator.bodies:
        return None
    if operator.type.op == "CALL_ONCE":  # The converter names its subgraph "NoOp".
        return "initialisation"
    callee = graphs[next(iter(operator.bodies.values()))].graph
    return str(operator.attrs.get("name") or callee.name)


def _values(subgraph: Subgraph, graph: GraphBuilder) -> list[Value]:
    computed = set(subgraph.inputs)
    biases: set[int] = set()
    for operator in subgraph.operators:
        for tensor in operator.outputs:
            if tensor in computed and tensor != -1:
                raise FlatbufferDamage(f"tensor {tensor} of {subgraph.name} has two sources")
            computed.add(tensor)
        ports = zip(operator.type.spec.input_names, operator.inputs, strict=False)
        biases.update(tensor for port, tensor in ports if port.endswith("bias"))
    return [
        graph.value(tensor.name, tensor.type, attrs=tensor.attrs, quantization=tensor.quantization)
        if index in computed
        else graph.value(
            tensor.name,
            tensor.type,
            role=tensor.role_as_constant(index in biases),
            data=tensor.data,
            attrs=tensor.attrs,
            quantization=tensor.quantization,
        )
        for index, tensor in enumerate(subgraph.tensors)
    ]


def _parts(
    model: ModelBuilder,
    operator: Operator,
    name: str,
    inputs: list[Value | None],
    outputs: list[Value],
) -> Graph | None:
    """The plain operator, then its activation."""
    op, spec = operator.type.op, operator.type.spec
    activation = operator.attrs.get(_FUSED, "NONE")
    if activation == "NONE" or operator.type.domain or len(outputs) != 1:
        return None
    if spec.category == "recurrent" and op != "SVDF":
        return None  # The activation is within the cell, at every step, and not after it.
    (output,) = outputs
    parts = model.parts(output.id)
    parts.inputs += (
        parts.value(outer.name, outer.declared, attrs=outer.attrs) if outer else parts.value("")
        for outer in inputs
    )
    between = output.declared
    if output.quantization:  # The kernel clamps a wider accumulator that the file omits.
        between = between._replace(dtype=None)
    plain = parts.value(f"{name} before {activation}", between)
    parts.outputs.append(parts.value(output.name, output.declared, attrs=output.attrs))
    given = [inner if outer else None for inner, outer in zip(parts.inputs, inputs, strict=True)]
    attrs = {key: value for key, value in operator.attrs.items() if key != _FUSED}
    parts.node(op, given, [plain], name=op, attrs=attrs, spec=spec)
    last = activation if isinstance(activation, str) else f"ACTIVATION_{activation}"
    parts.node(last, [plain], parts.outputs, name=last, spec=builtin_spec(last))
    return parts.graph
