"""Turns parsed functions into the IR."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import takewhile
from textwrap import dedent

from ...ir import Binding, Graph, GraphBuilder, GraphKind, ModelBuilder, OpSpec, Value
from ...ir.operators import port_names
from .literals import tensor_of
from .naming import name_results
from .program import Branch, Constant, Function, Operand, Statement
from .specs import argument_names, spec_of, variant_of

_CALL_OPS = {"fn": "Function", "fusion": "Fusion", "prim_wrapper": "PrimFunctionWrapper"}
_WEIGHT_DTYPES = ("float16", "bfloat16", "float32", "float64", "int8", "uint8")
_SETTING_PORTS = ("fused_clamp", "range", "roi", "min", "max", "value", "values")
_PRIMITIVE_NAME = re.compile(r'T\.PrimFunc\("([^"]*)"')

_Place = tuple[Branch, ...]
"""The branches around a statement, outermost first."""


def _place(function: Function) -> dict[_Place, list[Statement]]:
    """The IL prints an expression once, in the first branch that reads it. One that is also
    read outside that branch belongs to the innermost block around all of its readers."""
    places: dict[Statement, _Place] = {}
    readers: dict[Operand, list[_Place]] = defaultdict(list)
    blocks: dict[_Place, list[Statement]] = defaultdict(list)
    for statement in reversed(function.statements):
        branch = statement.printed_in
        place = (*places[branch[0]], branch) if branch else ()
        for other in readers[statement]:
            shared = takewhile(lambda pair: pair[0] == pair[1], zip(place, other, strict=False))
            place = tuple(step for step, _ in shared)
        places[statement] = place
        for operand in statement.operands:
            readers[operand].append(place)
    for statement in function.statements:
        blocks[places[statement]].append(statement)
    return blocks


class Graphs:
    def __init__(self, model: ModelBuilder) -> None:
        self._model = model
        self._bodies: dict[Function, Graph] = {}
        self._values: dict[Operand, Value] = {}
        self._names: dict[Statement, str] = {}

    def main(self, function: Function) -> None:
        self._names = name_results(function)
        self._fill(self._model.graph(function.name, "main"), function)

    def _body(self, function: Function) -> Graph | None:
        if not (function.statements or function.script):
            self._model.warn(f"The dump leaves out the body of {function.name}.")
            return None
        if function.script:  # Instructions are no operators of the model, so these are parts.
            return self._fill(self._model.parts(function.name), function)
        if function not in self._bodies:
            kind: GraphKind = "fusion" if function.kind == "fusion" else "function"
            self._bodies[function] = self._fill(self._model.graph(function.name, kind), function)
        return self._bodies[function]

    def _fill(self, graph: GraphBuilder, function: Function) -> Graph:
        for parameter in function.parameters:
            self._values[parameter] = graph.value(parameter.name, parameter.type)
            graph.inputs.append(self._values[parameter])
        if function.statements:
            self._block(graph, _place(function), ())
            graph.outputs.append(self._values[function.statements[-1]])
        elif function.script:
            _primitive(graph, function)
        else:
            self._model.warn(f"The dump has no statements for {function.name}.")
        return graph.graph

    def _block(
        self, graph: GraphBuilder, blocks: dict[_Place, list[Statement]], place: _Place
    ) -> None:
        for statement in blocks[place]:
            self._values[statement] = graph.value(self._names[statement], statement.type)
            bodies = {}
            for role, result in statement.branches.items():
                key = f"{self._names[statement]}/{role}"
                branch = self._model.graph(role, "branch", key=key)
                self._block(branch, blocks, (*place, (statement, role)))
                if result:
                    branch.outputs.append(self._values[result])
                else:
                    self._model.warn(
                        f"The dump omits the result of a branch of the if on line {statement.line}."
                    )
                bodies[role] = branch.graph
            if statement.callee:
                self._call(graph, statement, statement.callee)
            else:
                self._operator(graph, statement, bodies)

    def _operator(
        self, graph: GraphBuilder, statement: Statement, branches: dict[str, Graph]
    ) -> None:
        op, ports = statement.op, statement.ports or argument_names(statement.op)
        if len(ports) != len(statement.operands):  # Another version's operator.
            ports = ()
        variant = variant_of(op, statement.properties)
        graph.node(
            op,
            self._inputs(graph, statement, ports),
            [self._values[statement]],
            attrs=statement.properties,
            spec=spec_of(op, statement.properties, ports),
            bodies=branches,
            bindings={role: Binding((), (0,)) for role in branches},
            metadata=_source_of(statement),
            title=_title(statement, variant),
        )

    def _call(self, graph: GraphBuilder, statement: Statement, callee: Function) -> None:
        ports = statement.ports or tuple(parameter.name for parameter in callee.parameters)
        body = self._body(callee)
        graph.node(
            _CALL_OPS.get(callee.kind, "Call"),
            self._inputs(graph, statement, ports),
            [self._values[statement]],
            name=callee.name,
            attrs={"module_kind": callee.target} if callee.target else None,
            spec=OpSpec(input_names=ports),
            bodies={"body": body} if body and not callee.script else None,
            parts=body if callee.script else None,
            metadata=_source_of(statement),
            title=callee.name,
        )

    def _inputs(
        self, graph: GraphBuilder, statement: Statement, ports: tuple[str, ...]
    ) -> list[Value | None]:
        names = port_names(ports, len(statement.operands))
        return [
            _constant(graph, operand, self._names[statement], port)
            if isinstance(operand, Constant)
            else self._values.get(operand)
            for operand, port in zip(statement.operands, names, strict=True)
        ]


def _source_of(statement: Statement) -> dict[str, str]:
    return {"In the dump": f"{statement.name}, line {statement.line}"}


def _title(statement: Statement, variant: str) -> str | None:
    match statement.op, statement.operands:
        case "marker", [_, Constant() as bounds] if bounds.type.shape == (2,):
            data = tensor_of(bounds)
            return "range [{:.3g}, {:.3g}]".format(*data.numpy().tolist()) if data else None
        case "Reduce", _:
            return f"Reduce{variant}"
    return variant or None


def _constant(graph: GraphBuilder, constant: Constant, reader: str, port: str) -> Value:
    dtype, shape, _ = constant.type
    is_weight = dtype in _WEIGHT_DTYPES and shape and port not in _SETTING_PORTS
    data = tensor_of(constant)
    return graph.value(
        f"{reader}.{port}",
        constant.type,
        role="weight" if is_weight else "constant",
        data=data,
        attrs={"value": constant.text} if constant.text and data is None else None,
    )


def _primitive(graph: GraphBuilder, wrapper: Function) -> None:
    script = dedent("\n".join(wrapper.script))
    name = _PRIMITIVE_NAME.match(script)
    graph.outputs.append(graph.value("result", wrapper.result))
    graph.node(
        "PrimFunc",
        graph.inputs,
        graph.outputs,
        attrs={"script": script},
        spec=OpSpec(input_names=tuple(value.name for value in graph.inputs)),
        title=name[1] if name else None,
    )
