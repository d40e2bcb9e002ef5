"""Checks of the arguments that several of a view's methods take."""

from __future__ import annotations


def require_choice(name: str, given: object, choices: tuple[str, ...]) -> None:
    """Raises `ValueError`, listing the choices, unless `given` is one of them."""
    if given not in choices:
        raise ValueError(f"{name} takes one of {', '.join(map(repr, choices))}. Got {given!r}.")
