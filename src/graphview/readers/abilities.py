"""Asks a model's format what it can do, and for the code that does it."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from ..ir import Model, ModelError
from .common.declaration import Ability
from .formats import FORMATS

_PARTICIPLES: dict[Ability, str] = {
    "run": "run",
    "time": "timed",
    "train": "trained",
    "optimize": "optimised",
    "edit": "edited",
}


def obstacle(model: Model, ability: Ability, participle: str = "") -> str:
    """Returns why the model or its format lacks an ability, or "". Imports nothing.

    `participle` ends "cannot be …", where the ability's own name would mislead.
    """
    participle = participle or _PARTICIPLES[ability]
    if model.failure:
        return (
            f"{model.failure.sentence}, so {model.name} cannot be {participle}. "
            "Correct it or its inputs, and call view.update(model, inputs=...)."
        )
    if _module_name(model, ability):
        return ""
    *others, last = (entry.title for entry in FORMATS if ability in entry.abilities)
    if others:
        return (
            f"{model.name} is {model.description}, which cannot be {participle}. "
            f"Pass a model from {', '.join(others)} or {last}."
        )
    return (
        f"Only {last} models can be {participle}, and {model.name} is {model.description}. "
        f"Export it to {last} first."
    )


def check_ability(model: Model, ability: Ability, participle: str = "") -> None:
    """Raises `ModelError` if the model's format lacks an ability."""
    if reason := obstacle(model, ability, participle):
        raise ModelError(reason)


def provider(model: Model, ability: Ability, participle: str = "") -> Any:
    """Imports the module that gives the model's format an ability, or raises `ModelError`."""
    check_ability(model, ability, participle)
    return import_module(_module_name(model, ability))


def _module_name(model: Model, ability: Ability) -> str:
    return next((f.abilities.get(ability, "") for f in FORMATS if f.name == model.format), "")
