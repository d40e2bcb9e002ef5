"""Finds where in a recording an exception arose, and describes it."""

from __future__ import annotations

import traceback
from types import FrameType

import torch
from torch import fx

from ....ir import Argument, Failure
from ...common.failures import failure_of
from .containers import tensors_within
from .internals import untransformed
from .program import Crash, TracedProgram
from .scripts import is_scripted
from .stacks import Place, Places
from .tensors import is_plain
from .tracking import Tracker


def crash_of(
    error: Exception, failed: Crash | None, program: TracedProgram, places: Places, tracker: Tracker
) -> Crash:
    """`failed` is the last operator that raised, whose error the model may have caught."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    place = places.at_end_of(frames)
    if failed and _follows_from(error, failed, place):
        program.hidden.remove(failed.node)
        return failed._replace(error=error, cause=failed.error)
    at_hand = _last_result(program, place) or _given(place, frames, tracker) or program.inputs
    marker = program.graph.call_function(_raised, tuple(at_hand))
    marker.meta.update(nn_module_stack=place.stack, stack_trace=place.stack_trace)
    return Crash(error, marker, {}, in_operator=False)


def _raised(*_: object) -> None:
    """The target of the node that marks where Python code raised."""


def _follows_from(error: Exception, failed: Crash, place: Place) -> bool:
    """Whether the operator's error is the one that ended the call, perhaps in a wrapping."""
    is_last = failed.node is next(iter(reversed(failed.node.graph.nodes)))
    is_wrapped = failed.error in (error.__cause__, error.__context__) or is_scripted(place)
    return error is failed.error or (is_last and is_wrapped)


def _last_result(program: TracedProgram, place: Place) -> list[fx.Node]:
    """What was last computed, if that was within the running layer."""
    for node in reversed(program.graph.nodes):
        if node.op == "call_function" and "val" in node.meta and node not in program.hidden:
            return [node] if place.stack.keys() <= node.meta["nn_module_stack"].keys() else []
    return []


def _given(place: Place, frames: list[FrameType], tracker: Tracker) -> list[fx.Node]:
    own = next((frame for frame in frames if frame.f_locals.get("self") is place.modules[-1]), None)
    held = tensors_within(dict(own.f_locals)) if own else ()
    makers = (tracker.maker(untransformed(tensor)) for _, tensor in held)
    return list(dict.fromkeys(filter(None, makers)))


def described(program: TracedProgram, crash: Crash) -> Failure:
    """For a program that has been drawn."""
    node = program.nodes[crash.node]
    tensors = {program.values.get(maker): tensor for maker, tensor in crash.tensors.items()}
    arguments = [_argument(tensors.get(value)) for value in node.inputs] if tensors else []
    # TorchScript wraps an operator's message in a listing of its own code.
    is_wrapped = crash.cause and "TorchScript interpreter" in str(crash.error)
    return failure_of(
        crash.error,
        node,
        framework="PyTorch",
        in_operator=crash.in_operator,
        arguments=arguments,
        message=str(crash.cause) if is_wrapped else None,
    )


def _argument(tensor: torch.Tensor | None) -> Argument:
    if tensor is None:
        return Argument()
    # A GPU that has met an index out of range refuses all further work.
    is_readable = tensor.is_cpu and is_plain(tensor) and tensor.numel()
    if is_readable and tensor.dtype in (torch.int64, torch.int32):
        return Argument(str(tensor.device), (int(tensor.min()), int(tensor.max())))
    return Argument(str(tensor.device))
