"""The limits of size and nesting that every reader keeps."""

from __future__ import annotations

from ...ir import ModelError

MAX_OPERATORS = 2_000_000
"""Each body counts once. A model of this size already needs some 8 GB to show."""
MAX_NESTING = 100
"""Functions, branches and loops within each other. Deeper ones would overflow Python's stack."""


def check_operator_count(count: int) -> None:
    if count > MAX_OPERATORS:
        raise ModelError(
            f"The model has more than the limit of {MAX_OPERATORS:,} operators. "
            "Export a part of it and open that."
        )


def too_deep(what: str, limit: int) -> ModelError:
    return ModelError(
        f"The model nests {what} deeper than the limit of {limit} levels. "
        "Export a part of it, or inline some levels, and open that."
    )
