"""Adds what training needs to a memory plan, measured where the model's framework can tell."""

from __future__ import annotations

from dataclasses import replace

from ...analysis.dims import check_dims
from ...analysis.memory import MemoryPlan
from ...analysis.memory.schedule import Schedule
from ...analysis.memory.training import (
    ESTIMATED,
    STATES,
    estimated_saved_bytes,
    training_bytes,
    weight_bytes,
)
from ...ir import Model, ModelError
from ...readers.abilities import obstacle, provider
from .contract import Trainer


def with_training(
    plan: MemoryPlan, model: Model, dims: dict[str, int] | None, optimizer: str
) -> MemoryPlan:
    if optimizer not in STATES:
        raise ValueError(f"training takes {' or '.join(map(repr, STATES))}. Got {optimizer!r}.")
    if model.failure:
        raise ModelError(obstacle(model, "train"))
    weights = trainable = weight_bytes(model)
    measured = None
    if model.trainable_parameters is not None:
        trainer: Trainer = provider(model, "train")
        parameters = [each for each in trainer.parameters_of(model) if each.is_registered]
        weights = sum(each.nbytes for each in parameters)
        trainable = sum(each.nbytes for each in parameters if each.is_trainable and each.value)
        measured = trainer.saved_bytes(model)
    saved, note = measured or (
        estimated_saved_bytes(Schedule(model, check_dims(model, dims))),
        ESTIMATED,
    )
    return replace(
        plan,
        training=training_bytes(weights, trainable, optimizer, saved),
        notes=(*plan.notes, note) if note else plan.notes,
    )
