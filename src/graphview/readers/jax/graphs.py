"""Draws a module's lowered call, with its variables as weights and its submodules as scopes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ...ir import (
    Binding,
    Graph,
    GraphBuilder,
    GraphKind,
    IdleLayer,
    ModelBuilder,
    ModelError,
    OpSpec,
    Tensor,
    Value,
)
from ...ir import settings as s
from ..common.arguments import describer
from ..hlo.catalogue import applied_operator, spec_of
from ..hlo.describing import RULES
from ..hlo.graphs import BODY_KINDS, bindings_of
from ..hlo.module import Computation, Instruction
from ..hlo.naming import describe
from .inlining import FlatBody, flattened, flattened_step
from .libraries import Library, Variable
from .rewriting import rewrite
from .scopes import Mark

_REDUCTION = describer(RULES["reduce"])
_SPECS = {
    "softmax": OpSpec(
        "activation", "softmax", describe=describer(lambda a: s.Softmax(a.axes("dimensions")))
    ),
    "mean": OpSpec("reduce", "mean", describe=_REDUCTION),
    "var": OpSpec("reduce", "variance", describe=_REDUCTION),
    "average-pool": OpSpec("pool", "average_pool", describe=describer(RULES["reduce-window"])),
    "take": OpSpec(
        "layout",
        "gather",
        ("operand", "indices"),
        describe=describer(lambda a: s.Lookup(0, 1, a.axis("axis"))),
    ),
    "dropout": OpSpec(
        "other", "dropout", describe=describer(lambda a: s.Dropout(a.number("rate"), True))
    ),
    "random": OpSpec("other", "random"),
}
"""The operators that inlining and rewriting make, which HLO does not have."""


def draw(
    model: ModelBuilder,
    entry: Computation,
    library: Library,
    input_names: Sequence[str],
    output_names: Sequence[str],
) -> None:
    body, variables = flattened(entry), library.variables
    # Side effects, such as printing, add tokens before the arguments and the results.
    given = body.parameters[len(body.parameters) - len(variables) - len(input_names) :]
    stored = dict(zip(given, variables, strict=False))
    (root,) = body.results
    body.results = (root.operands if root.opcode == "tuple" else [root])[-len(output_names) :]
    rewrite(body, stored)
    drawing = _Drawing(model, model.graph(model.name, "main"), (), Counter())
    for parameter, variable in stored.items():
        drawing.add_variable(parameter, variable)
    for parameter, name in zip(given[len(stored) :], input_names, strict=True):
        drawing.add_input(parameter, name)
    drawing.fill(body, dict(zip(body.results, output_names, strict=True)))
    read = {*body.results, *(operand for each in body.instructions for operand in each.operands)}
    used = {variable.name for parameter, variable in stored.items() if parameter in read}
    model.idle_layers += _idle_layers(library, used)


class _Drawing:
    def __init__(
        self,
        model: ModelBuilder,
        builder: GraphBuilder,
        around: tuple[Mark, ...],
        counts: Counter[str],
    ) -> None:
        self._model, self._builder, self._around, self._counts = model, builder, around, counts
        self._values: dict[Instruction, Value] = {}
        self._calls: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)

    def add_variable(self, parameter: Instruction, variable: Variable) -> None:
        declared, data = parameter.shape.type, None
        if not isinstance(variable.array, jax.ShapeDtypeStruct):
            data = Tensor(declared.dtype, declared.shape, partial(_read, variable), in_memory=True)
        self._values[parameter] = self._builder.value(
            variable.name,
            declared,
            role="weight" if variable.is_parameter else "constant",
            data=data,
        )

    def add_input(self, parameter: Instruction, name: str) -> None:
        self._values[parameter] = self._builder.value(name, parameter.shape.type)
        self._builder.inputs.append(self._values[parameter])

    def fill(self, body: FlatBody, names: dict[Instruction, str]) -> Graph:
        states: dict[Instruction, list[Value]] = {}
        for each in body.instructions:
            if each.opcode == "get-tuple-element" and each.operands[0] in states:
                self._values[each] = states[each.operands[0]][each.attrs["index"]]
                continue
            name = self._numbered(each.opcode)
            if each in body.loops:
                returned = (member for member in names if member.operands == [each])
                own = {member.attrs["index"]: names[member] for member in returned}
                states[each] = self._add_loop(each, name, body.marks[each], own)
                continue
            self._values[each] = self._builder.value(
                names.get(each, name),
                each.shape.type,
                role="activation" if each.opcode not in ("constant", "iota") else "constant",
                data=each.literal,
            )
            if each.opcode != "constant":
                self._add_node(each, name, body.marks[each])
        results = [self._values[each] for each in body.results]
        is_main = self._builder.graph.kind == "main"
        self._builder.outputs += dict.fromkeys(results) if is_main else results
        return self._builder.graph

    def _numbered(self, opcode: str) -> str:
        earlier = self._counts[opcode]
        self._counts[opcode] += 1
        return f"{opcode}_{earlier}" if earlier else opcode

    def _add_node(self, each: Instruction, name: str, marks: tuple[Mark, ...]) -> None:
        applied = applied_operator(each)
        called = {} if applied else each.called
        self._builder.node(
            each.opcode,
            [self._values.get(operand) for operand in each.operands],
            [self._values[each]],
            name=name,
            attrs=each.attrs | ({"to_apply": applied} if applied else {}),
            scope=self._scope(marks),
            spec=_SPECS.get(each.opcode) or spec_of(each),
            bodies={role: self._body(each, name, role, marks) for role in called},
            bindings=bindings_of(each) if called else {},
            metadata=describe(replace(each.origin, op_name="", op_type="")),
        )

    def _add_loop(
        self, loop: Instruction, name: str, marks: tuple[Mark, ...], names: dict[int, str]
    ) -> list[Value]:
        """Returns the final state. What no pass changes, such as a weight, is read from outside."""
        bodies = {role: flattened_step(callee, loop.shape) for role, callee in loop.called.items()}
        step, state = bodies["body"], [self._values[operand] for operand in loop.operands]
        changing = [at for at, each in enumerate(step.results) if each is not step.parameters[at]]
        step.results = [step.results[at] for at in changing]
        graphs = {}
        for role, body in bodies.items():
            drawing = self._inside(f"{name}.{role}", "loop", marks)
            drawing._values.update(zip(body.parameters, state, strict=True))
            for at in changing:
                drawing.add_input(body.parameters[at], self._numbered("state"))
            rewrite(body, {p for p, value in drawing._values.items() if value.role == "weight"})
            graphs[role] = drawing.fill(body, {})
        given, ports = [state[at] for at in changing], tuple(range(len(changing)))
        for at in changing:
            declared = loop.shape.members[at].type
            state[at] = self._builder.value(names.get(at, f"{name}.{at}"), declared)
        self._builder.node(
            loop.opcode,
            given,
            [state[at] for at in changing],
            name=name,
            scope=self._scope(marks),
            spec=spec_of(loop),
            bodies=graphs,
            bindings={
                "condition": Binding(ports, (None,) * len(ports)),
                "body": Binding(ports, ports, tuple(zip(ports, ports, strict=True))),
            },
        )
        return state

    def _inside(self, name: str, kind: GraphKind, marks: tuple[Mark, ...]) -> _Drawing:
        builder = self._model.graph(name, kind)
        return _Drawing(self._model, builder, (*self._around, *marks), self._counts)

    def _body(self, caller: Instruction, name: str, role: str, marks: tuple[Mark, ...]) -> Graph:
        body = flattened(caller.called[role])
        rewrite(body, ())
        drawing = self._inside(f"{name}.{role}", BODY_KINDS.get(caller.opcode, "function"), marks)
        for parameter in body.parameters:
            drawing.add_input(parameter, self._numbered("argument"))
        return drawing.fill(body, {})

    def _scope(self, marks: tuple[Mark, ...]) -> tuple[str, ...]:
        """A module's second call is a scope of its own, such as `dropout@1`."""
        scope: tuple[str, ...] = ()
        for mark in marks:
            if mark not in self._around:
                serials = self._calls[(*scope, mark.name)]
                if mark.serial not in serials:
                    serials.append(mark.serial)
                earlier = serials.index(mark.serial)
                scope += (f"{mark.name}@{earlier}" if earlier else mark.name,)
                self._builder.scope_classes.setdefault(scope, mark.kind)
        return scope


def _read(variable: Variable) -> NDArray[Any]:
    array = variable.array
    if isinstance(array, jax.Array) and array.is_deleted():
        raise ModelError(
            f"JAX has since reused the memory of {variable.name!r}. Call view.update(model, ...)."
        )
    is_key = jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
    return np.array(jax.random.key_data(array) if is_key else array)


def _idle_layers(library: Library, used: set[str]) -> list[IdleLayer]:
    """The outermost modules that have parameters, and of whose variables none was read."""
    busy = {owner for name in used for owner in _owners(name)}
    sizes: Counter[str] = Counter()
    for variable in library.variables:
        idle = (o for o in _owners(variable.name) if o in library.classes and o not in busy)
        if variable.is_parameter and (owner := next(idle, None)):
            sizes[owner] += variable.size
    return [IdleLayer((path,), library.classes[path], "", size) for path, size in sizes.items()]


def _owners(name: str) -> list[str]:
    """`a` and `a.b` for `a.b.c`."""
    return [name[:at] for at, character in enumerate(name) if character == "."]
