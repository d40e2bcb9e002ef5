"""Chooses how to capture a module: the quickest way that gives what `torch.export` would.

1. A recording that spares large computations. Nearly every model ends here.
2. The same in full, if values decide whether an operator fails.
3. A recording of the plain call, which shows whether and where the model fails.
4. `torch.export`, if the call works and has what a recording cannot keep, such as `cond`.
"""

from __future__ import annotations

import copy
import io
import sys
import traceback
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import replace
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from ....gc_pause import gc_paused
from ....ir import ModelError
from .calling import ModuleArguments, refuse_misfit, ways_to_call
from .exporting import export, quiet
from .internals import is_fake
from .modules import ModuleTree
from .naming import name_as_exported, name_as_path
from .program import Call, TracedProgram
from .pruning import ancestors, leading_nowhere, unread_literals
from .recording import Branches, NeedsExport, Recorder
from .restoring import save_memory, unchanged
from .sparing import Detour, NeedsValues


def capture(module: torch.nn.Module, inputs: Any) -> TracedProgram:
    """Of the ways to read `inputs`, takes the first that works, or the one that gets furthest."""
    crashed = []
    for arguments in ways_to_call(module, inputs):
        program = _capture(_sized(ModuleTree(module), arguments), arguments)
        if not program.crash:
            return program
        crashed.append(program)
    furthest = max(crashed, key=_progress)
    if not _progress(furthest):
        refuse_misfit(module, inputs)
    return furthest


def capture_training(call: Call) -> TracedProgram:
    """Records a call that trains. One that fails is recorded again just as its user makes it."""
    tracking = replace(call, tracks_inputs=True)
    for attempt in [tracking, replace(tracking, as_exported=False)][not call.as_exported :]:
        with suppress(Detour), redirect_stdout(io.StringIO()):
            program = Recorder(attempt).record(call.arguments.tensors())
            if not program.crash:
                return _finished(program, is_exportable=True)
    with redirect_stdout(io.StringIO()):
        program = Recorder(replace(call, as_exported=False)).record(call.arguments.tensors())
    return _finished(program, is_exportable=True)


def _progress(program: TracedProgram) -> int:
    steps = sum(node.op == "call_function" for node in program.graph.nodes)
    return steps - (not program.crash or not program.crash.in_operator)


def _sized(tree: ModuleTree, arguments: ModuleArguments) -> ModuleTree:
    """Lazy layers are sized in a copy, which shares the buffers that have values."""
    if not tree.is_lazy:
        return tree
    shared = {
        id(t): type(t)(t.requires_grad, t.device, t.dtype) if is_lazy(t) else t
        for t in tree.buffers.values()
    }
    twin = copy.deepcopy(tree.root, shared)
    with quiet():
        _error_of_call(twin, tree, arguments)
    return ModuleTree(twin)


def _error_of_call(module: Any, kept: ModuleTree, arguments: ModuleArguments) -> Exception | None:
    """Calls a module just as its user would."""
    args, kwargs = arguments.arguments(arguments.tensors())
    try:
        with unchanged(kept, (args, kwargs)):
            module(*args, **kwargs)
    except Exception as error:
        return error
    return None


def _capture(tree: ModuleTree, arguments: ModuleArguments) -> TracedProgram:
    modes = {path: module.training for path, module in tree.modules.items()}
    exported = Call(tree, arguments, as_exported=True, modes=modes)
    obstacle: object = None
    if _is_exportable(tree, arguments):
        try:
            if program := _record_as_exported(exported):
                return _finished(program, is_exportable=True)
        except Detour as detour:
            obstacle = type(detour)
    else:
        obstacle = Branches
    recorder = Recorder(Call(tree, arguments))
    plain = recorder.record(arguments.tensors())
    if plain.crash:
        with quiet(), _kept(recorder.overwritten):
            is_true = _error_of_call(tree.root, tree, arguments) is not None
        if is_true and not _lacks_data(tree, arguments):
            return _finished(plain, is_exportable=obstacle is not Branches)
    # An export that fails within a transform leaves that transform active for good.
    if obstacle is not Branches and not plain.is_transformed:
        try:
            with _kept(recorder.overwritten):
                program = export(exported, arguments.tensors())
        except Exception:  # It runs the user's code, which may raise anything.
            pass
        else:
            program.entered = plain.entered
            return program
    if plain.crash and not is_true:
        raise _unrecordable(tree, plain.crash.error)
    is_exportable = bool(plain.crash) or (plain.is_transformed and not plain.reads_values)
    return _finished(plain, is_exportable=is_exportable and obstacle is not Branches)


def _kept(tensors: list[torch.Tensor]) -> ExitStack:
    """A context that undoes writes to these, for a call that no recorder watches."""
    undoing = ExitStack()
    for tensor in tensors:
        save_memory(tensor, undoing)
    return undoing


def _is_exportable(tree: ModuleTree, arguments: ModuleArguments) -> bool:
    is_scripted = any(isinstance(m, torch.jit.ScriptModule) for m in tree.modules.values())
    return arguments.is_exportable and not (is_scripted or tree.packed or tree.is_lazy)


def _lacks_data(tree: ModuleTree, arguments: ModuleArguments) -> bool:
    return any(map(is_fake, (*tree.parameters.values(), *arguments.examples)))


def _record_as_exported(call: Call) -> TracedProgram | None:
    """None if the call fails. What it prints is shown only if this attempt is the last."""
    if _lacks_data(call.tree, call.arguments):
        raise NeedsExport
    for is_sparing in (True, False):
        try:
            with redirect_stdout(io.StringIO()) as printed, gc_paused():
                program = Recorder(call, is_sparing=is_sparing).record(call.arguments.tensors())
        except NeedsValues:
            continue
        if not program.crash:
            sys.stdout.write(printed.getvalue())
            return program
        break
    return None


def _finished(program: TracedProgram, *, is_exportable: bool) -> TracedProgram:
    assert program.call
    unwanted = leading_nowhere(program)
    if is_exportable:
        unnamed = [node for node in program.state if node not in program.names]
        unwanted.update(unread_literals(program.graph, unnamed))
    if program.crash:
        unwanted -= ancestors(program.crash.node)
    program.hidden |= unwanted
    (name_as_exported if is_exportable else name_as_path)(program, program.call.arguments)
    return program


def _unrecordable(tree: ModuleTree, error: Exception) -> ModelError:
    summary = traceback.format_exception_only(error)[0].strip().partition("\n")[0].rstrip(".")
    return ModelError(
        f"{type(tree.root).__name__} runs on these inputs, but fails while it is recorded or "
        f"exported: {summary}. Draw its submodules one by one."
    )
