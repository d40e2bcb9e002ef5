"""Turns each kind of live object into a program, and the program into a model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch
from torch import fx
from torch.export import ExportedProgram

from ....ir import Model, ModelBuilder, ModelError, Type
from ...common.source import Source
from .calling import ways_to_call
from .capturing import capture
from .crashes import described
from .evaluating import Evaluator
from .exporting import of_export
from .graphs import draw
from .idle import idle_layers
from .internals import flattens_arguments, pytree, uncompiled
from .modules import ModuleTree
from .program import TracedProgram
from .stacks import class_name
from .tensors import type_of


def read(source: Source) -> Model:
    live = source.live
    if not isinstance(live, ExportedProgram | torch.nn.Module):
        raise ModelError(f"{source.label} is no live PyTorch model. Leave format= out.")
    version = torch.__version__.partition("+")[0]
    builder = ModelBuilder(type(live).__name__, f"PyTorch {version}")
    if isinstance(live, ExportedProgram):
        program = of_export(live)
        builder.name = _root_class(program.graph) or builder.name
        draw(program, builder, {})
        # An exported program lists tied weights under each of their names.
        parameters = sum(weight.numel() for weight in set(live.parameters()))
    elif graph := _of_graph_module(live, source.inputs):
        program = graph[0]
        draw(program, builder, graph[1])
        parameters = ModuleTree(live).parameter_count
    else:
        program = _draw_module(uncompiled(live), source.inputs, builder)
        assert program.call
        parameters = program.call.tree.parameter_count
    trainable = program.call.tree.trainable_count if program.call else None
    model = builder.finish(native=program)
    return replace(model, registered_parameters=parameters, trainable_parameters=trainable)


def _root_class(graph: fx.Graph) -> str | None:
    entries = (entry for n in graph.nodes for entry in n.meta.get("nn_module_stack", {}).values())
    return next((str(kind).rpartition(".")[2] for path, kind in entries if not path), None)


def _draw_module(module: torch.nn.Module, inputs: Any, builder: ModelBuilder) -> TracedProgram:
    name = builder.name = class_name(module)
    if inputs is None:
        raise ModelError(
            f"{name} is a PyTorch module, which has no graph until it is called. "
            "Pass example inputs or their shape, as in GraphView(model, inputs=(1, 3, 224, 224))."
        )
    program = capture(module, inputs)
    draw_capture(program, builder)
    return program


def draw_capture(program: TracedProgram, builder: ModelBuilder) -> None:
    """Draws what was captured of a module, with the layers that never ran and any failure."""
    assert program.call
    name, tree = builder.name, program.call.tree
    draw(program, builder, {})
    builder.idle_layers += idle_layers(program, tree)
    if program.crash:
        builder.failure = described(program, program.crash)
        program.crash = None  # Its frames hold the call's tensors.
    elif program.reads_values:
        builder.description += ", the path that ran"
        builder.warn(
            "This is only the path that ran on the example inputs, and others may take another, "
            f"because {name} depends on its tensors' values in Python."
        )
    if program.reads_values and tree.is_on_meta:
        builder.warn("It has no weights, so zeros stood in for the values that depend on them.")


def _of_graph_module(
    module: torch.nn.Module, inputs: Any
) -> tuple[TracedProgram, dict[fx.Node, Any]] | None:
    """An FX graph and its types. One that fails is called as a module, which shows where."""
    if not isinstance(module, fx.GraphModule):
        return None
    program = TracedProgram(module.graph)
    types = {} if inputs is None else _observed_types(module, program, inputs)
    return None if types is None else (program, types)


def _observed_types(
    module: fx.GraphModule, program: TracedProgram, inputs: Any
) -> dict[fx.Node, Any] | None:
    """None if the graph cannot be evaluated on these inputs."""
    types: dict[fx.Node, Any] = {}

    def watch(_: object, node: fx.Node, result: Any) -> None:
        is_many = isinstance(result, list | tuple) and not isinstance(result, torch.Size)
        found: Type | list[Type] = list(map(type_of, result)) if is_many else type_of(result)
        types[node] = found

    call = ways_to_call(module, inputs)[0]
    args, kwargs = call.arguments(call.tensors())
    placeholders = module.graph.find_nodes(op="placeholder")
    if len(placeholders) > len(args) + len(kwargs) and flattens_arguments(module):
        args, kwargs = pytree.tree_leaves((args, kwargs)), {}
    given = dict(zip(placeholders, args, strict=False))
    given |= {node: kwargs[node.target] for node in placeholders if node.target in kwargs}
    try:
        Evaluator(program, watch).run(given)
    except Exception:
        return None
    return types
