"""Turns a module's computations into graphs."""

from __future__ import annotations

from ...ir import Binding, Graph, GraphBuilder, GraphKind, ModelBuilder, Node, Value, ValueRole
from ..common.limits import MAX_NESTING, too_deep
from .catalogue import spec_of
from .module import Computation, Instruction, Module
from .naming import argument_name, describe, scopes_of, title_of

BODY_KINDS: dict[str, GraphKind] = {"fusion": "fusion", "while": "loop", "conditional": "branch"}


def add_graphs(model: ModelBuilder, module: Module) -> None:
    kinds = {
        callee: BODY_KINDS.get(instruction.opcode, "function")
        for computation in module.computations
        for instruction in computation.instructions
        for callee in instruction.called.values()
    }
    kinds[module.entry] = "main"
    graphs: dict[Computation, Graph] = {}
    depths: dict[Computation, int] = {}
    for computation in module.computations:
        callees = (c for each in computation.instructions for c in each.called.values())
        depths[computation] = max((depths[callee] + 1 for callee in callees), default=0)
        if depths[computation] > MAX_NESTING:
            raise too_deep("computations", MAX_NESTING)
        builder = model.graph(computation.name, kinds.get(computation, "function"))
        _fill(builder, computation, graphs)
        graphs[computation] = builder.graph


def _fill(
    builder: GraphBuilder, computation: Computation, graphs: dict[Computation, Graph]
) -> None:
    kind = builder.graph.kind
    # A fusion cuts across the author's scopes, and is small enough to read without them.
    scopes = {} if kind == "fusion" else scopes_of(computation)
    nodes: dict[Instruction, Node] = {}
    for each in computation.instructions:
        is_argument = kind == "main" and each.opcode == "parameter"
        metadata = describe(each.origin)
        if each.called:
            metadata["calls"] = ", ".join(callee.name for callee in each.called.values())
        if each.opcode == "fusion" and (sources := _fused_sources(each)):
            metadata["fused from"] = "\n".join(sources)
        node = nodes[each] = builder.node(
            each.opcode,
            [nodes[operand].outputs[0] for operand in each.operands],
            [_result(builder, each)],
            name=each.name,
            attrs=each.attrs,
            scope=scopes.get(each, ()),
            spec=spec_of(each),
            bodies={role: graphs[callee] for role, callee in each.called.items()},
            bindings=bindings_of(each),
            metadata=metadata,
            title=argument_name(each) if is_argument else title_of(each),
        )
        builder.run_after(node, (nodes[earlier] for earlier in each.after))
    builder.inputs += [nodes[each].outputs[0] for each in _parameters(computation)]
    builder.outputs.append(nodes[computation.root].outputs[0])


def _fused_sources(fusion: Instruction) -> list[str]:
    inner = (each for callee in fusion.called.values() for each in callee.instructions)
    origins = (each.origin for each in inner if each.opcode != "parameter")
    return list(dict.fromkeys(filter(None, (o.op_name or o.op_type for o in origins))))


def _parameters(computation: Computation) -> list[Instruction]:
    found = (each for each in computation.instructions if each.opcode == "parameter")
    return sorted(found, key=lambda each: each.attrs["parameter_number"])


def _result(builder: GraphBuilder, instruction: Instruction) -> Value:
    shape = instruction.shape
    role: ValueRole = "activation"
    if instruction.opcode == "constant":
        role = "weight" if shape.dims and "float" in shape.element else "constant"
    attrs = {"minor_to_major": list(shape.minor_to_major)} if len(shape.minor_to_major) > 1 else {}
    return builder.value(
        instruction.name, shape.type, role=role, data=instruction.literal, attrs=attrs
    )


def bindings_of(instruction: Instruction) -> dict[str, Binding]:
    opcode, called = instruction.opcode, instruction.called
    if opcode in ("fusion", "call"):
        return {}
    if opcode == "while":
        return {"condition": Binding((0,), (None,)), "body": Binding((0,), (0,), ((0, 0),))}
    if opcode == "conditional":
        roles = ["true", "false"] if "true" in called else list(called)
        return {role: Binding((index + 1,), (0,)) for index, role in enumerate(roles)}
    # A reducer or comparator takes single elements, so none of the node's ports is its own.
    return {
        role: Binding((None,) * len(_parameters(callee)), (None,))
        for role, callee in called.items()
    }
