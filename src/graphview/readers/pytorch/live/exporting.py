"""Captures a module with `torch.export`, which keeps control flow and sizes that depend on data."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind

from .containers import named_tensors
from .program import Call, TracedProgram
from .pruning import unread_literals
from .restoring import unchanged


def of_export(exported: ExportedProgram) -> TracedProgram:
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


def export(call: Call, tensors: Sequence[torch.Tensor]) -> TracedProgram:
    """Raises whatever the export raises."""
    names: list[str | None] = []
    root = call.tree.root

    def flatten(_: object, __: object, result: object) -> tuple[torch.Tensor, ...]:
        """Returns only the result's tensors, as export refuses unknown classes such as a cache."""
        found = named_tensors(result)
        names[:] = found
        return tuple(found.values())

    if call.tree.is_on_meta:
        tensors = [tensor.to("meta") for tensor in tensors]
    arguments = call.arguments.arguments(tensors)
    with unchanged(call.tree, arguments), quiet():
        call.set_modes()
        torch.nn.Module.register_forward_hook(root, flatten)
        exported = torch.export.export(root, *arguments, strict=False)
    for node in reversed(unread_literals(exported.graph, [])):
        exported.graph.erase_node(node)
    program = of_export(exported)
    program.call = call
    if len(names) == len(program.output_names or ()):
        program.output_names = names
    return program


@contextmanager
def quiet() -> Iterator[None]:
    """Hides what a repeated call prints, and the partial graph and trace of a failing export."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stderr(io.StringIO()),
            redirect_stdout(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(before)
