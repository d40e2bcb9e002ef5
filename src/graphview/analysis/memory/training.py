"""The memory that one step of training needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...ir import COPIES, Model, settings_of
from ...ir.calls import reachable_graphs
from ..dims import byte_size
from .schedule import Activation, Schedule, ScheduleStep

STATES = {"adam": 2, "sgd": 0}
"""How many tensors of a weight's size each optimiser keeps. Momentum would add one to SGD's."""
ESTIMATED = "Activations are estimated from the operators, since this format cannot be asked."
_NEED_INPUTS = ("linear", "conv", "norm", "attention", "recurrent", "activation")
_NEED_RESULTS = ("relu", "sigmoid", "tanh", "softmax", "log_softmax", "exp", "sqrt", "attention")
_VIEWS = (*COPIES, "reshape", "transpose", "slice", "split")


def training_bytes(weights: int, trainable: int, optimizer: str, saved: int) -> Mapping[str, int]:
    return {
        "weights": weights,
        "gradients": trainable,
        "optimizer": STATES[optimizer] * trainable,
        "activations": saved,
    }


def weight_bytes(model: Model) -> int:
    """Of all the weights that the graph reads."""
    values = {v for graph in reachable_graphs(model.main) for v in graph.values.values()}
    types = (value.declared for value in values if value.role == "weight")
    return sum(byte_size(each.dtype, each.shape, None) or 0 for each in types)


def estimated_saved_bytes(schedule: Schedule) -> int:
    """Adds up the tensors that the textbook's backward step of each operator reads."""
    bases: dict[Activation, Activation] = {}
    saved: set[Activation] = set()
    for step in schedule.steps:
        if step.node.spec.meaning in _VIEWS and step.inputs and (source := step.inputs[0]):
            bases.update(dict.fromkeys(step.outputs, bases.get(source, source)))
        saved.update(bases.get(tensor, tensor) for tensor in _needed(step))
    return sum(byte_size(each.type.dtype, each.shape, None) or 0 for each in saved)


def _needed(step: ScheduleStep) -> Iterator[Activation]:
    spec, inputs = step.node.spec, list(filter(None, step.inputs))
    is_fused = getattr(settings_of(step.node, step.types), "activation", None)
    if spec.meaning in _NEED_RESULTS or is_fused:
        yield from step.outputs[:1]
    is_product = spec.meaning in ("mul", "div") and len(inputs) > 1
    needs_inputs = spec.category in _NEED_INPUTS or spec.meaning in ("max_pool", "pow")
    if is_product or (needs_inputs and (spec.meaning not in _NEED_RESULTS or len(inputs) > 1)):
        yield from inputs
