"""Turns each kind of live object into a program, and the program into a model."""

from __future__ import annotations

import io
import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from typing import Any

import torch
from torch import fx
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind

from ....ir import Model, ModelBuilder, ModelError, Type
from ...common.source import Source
from .calling import ModuleArguments, state_of, unchanged
from .evaluating import Evaluator
from .graphs import draw
from .internals import flattens_arguments, pytree, uncompiled
from .program import TracedProgram
from .recording import PathRecorder
from .tensors import named_tensors, type_of


def read(source: Source) -> Model:
    live = source.live
    if not isinstance(live, ExportedProgram | torch.nn.Module):
        raise ModelError(f"{source.label} is no live PyTorch model. Leave format= out.")
    version = torch.__version__.partition("+")[0]
    builder = ModelBuilder(type(live).__name__, f"PyTorch {version}")
    types: dict[fx.Node, Any] = {}
    if isinstance(live, ExportedProgram):
        program = _of_export(live)
        builder.name = _root_class(program.graph) or builder.name
    elif isinstance(live, fx.GraphModule):
        program = TracedProgram(live.graph)
        if source.inputs is not None:
            types = _observed_types(live, program, source.inputs)
    else:
        program = _of_module(uncompiled(live), source.inputs, builder)
    draw(program, builder, types)
    return replace(builder.finish(native=program), registered_parameters=_registered(live))


def _registered(live: ExportedProgram | torch.nn.Module) -> int:
    """Tied weights count once. An exported program lists them under each of their names."""
    return sum(weight.numel() for weight in {id(w): w for w in live.parameters()}.values())


def _root_class(graph: fx.Graph) -> str | None:
    entries = (entry for n in graph.nodes for entry in n.meta.get("nn_module_stack", {}).values())
    return next((str(kind).rpartition(".")[2] for path, kind in entries if not path), None)


def _of_export(exported: ExportedProgram) -> TracedProgram:
    program = TracedProgram(exported.graph)
    held = exported.state_dict | exported.constants
    signature = exported.graph_signature
    placeholders = exported.graph.find_nodes(op="placeholder")
    for node, spec in zip(placeholders, signature.input_specs, strict=True):
        if spec.kind != InputKind.USER_INPUT:
            program.state[node] = held.get(spec.target or "")
            program.names[node] = spec.target or node.name
    program.output_names = [
        "" if spec.kind == OutputKind.USER_OUTPUT else None for spec in signature.output_specs
    ]
    return program


def _of_module(module: torch.nn.Module, inputs: Any, builder: ModelBuilder) -> TracedProgram:
    name = builder.name = type(module).__name__
    if inputs is None:
        raise ModelError(
            f"{name} is a PyTorch module, which has no graph until it is called. "
            "Pass example inputs, as in GraphView(model, inputs=torch.randn(1, 3, 224, 224))."
        )
    if any(map(torch.nn.parameter.is_lazy, state_of(module).values())):
        raise ModelError(f"{name} has lazy layers that have no weights yet. Call it once first.")
    call = ModuleArguments.of(module, inputs)
    try:
        return _exported(module, call)
    except Exception as error:  # Export runs the user's code, which may raise anything.
        is_branch = "DataDependent" in type(error).__name__
        cause = "it depends on its tensors' values in Python" if is_branch else _summary(error)
    try:
        program = PathRecorder(module, call).record(call.tensors())
    except Exception as error:
        raise _unfit(name, error) from error
    builder.description += ", the path that ran"
    builder.warn(
        f"This is only the path that ran on the example inputs, and others may take another. "
        f"torch.export could not capture {name}: {cause}."
    )
    return program


def _exported(module: torch.nn.Module, call: ModuleArguments) -> TracedProgram:
    names: list[str | None] = []

    def flatten(_: object, __: object, result: object) -> tuple[torch.Tensor, ...]:
        """Returns only the result's tensors, as export refuses unknown classes such as a cache."""
        found = named_tensors(result)
        names[:] = found
        return tuple(found.values())

    with unchanged(module), _quiet():
        module.register_forward_hook(flatten)
        exported = torch.export.export(module, *call.arguments(call.tensors()), strict=False)
    _drop_unread_literals(exported.graph)
    program = _of_export(exported)
    if len(names) == len(program.output_names or ()):
        program.output_names = names
    return program


def _drop_unread_literals(graph: fx.Graph) -> None:
    """Removes nodes that are made from numbers alone and never read, so would have no edge."""
    literals: dict[fx.Node, None] = {}
    for node in graph.nodes:
        is_pure = node.op == "call_function" and not node.is_impure()
        if is_pure and all(read in literals for read in node.all_input_nodes):
            literals[node] = None
    for node in reversed(literals):
        if not node.users:
            graph.erase_node(node)


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides the partial graph that a failing export prints, and the long trace that it logs."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


def _observed_types(
    module: fx.GraphModule, program: TracedProgram, inputs: Any
) -> dict[fx.Node, Any]:
    types: dict[fx.Node, Any] = {}

    def watch(_: object, node: fx.Node, result: Any) -> None:
        is_many = isinstance(result, list | tuple) and not isinstance(result, torch.Size)
        found: Type | list[Type] = list(map(type_of, result)) if is_many else type_of(result)
        types[node] = found

    call = ModuleArguments.of(module, inputs)
    args, kwargs = call.arguments(call.tensors())
    placeholders = module.graph.find_nodes(op="placeholder")
    if len(placeholders) > len(args) + len(kwargs) and flattens_arguments(module):
        args, kwargs = pytree.tree_leaves((args, kwargs)), {}
    given = dict(zip(placeholders, args, strict=False))
    given |= {node: kwargs[node.target] for node in placeholders if node.target in kwargs}
    try:
        Evaluator(program, watch).run(given)
    except Exception as error:
        raise _unfit(type(module).__name__, error) from error
    return types


def _summary(error: Exception) -> str:
    return traceback.format_exception_only(error)[0].strip().partition("\n")[0].rstrip(".")


def _unfit(name: str, error: Exception) -> ModelError:
    return ModelError(
        f"{name} fails on the example inputs: {_summary(error)}. "
        "Pass inputs= that the model can be called with."
    )
