"""Every use of LiteRT's private API. Check this file when LiteRT is upgraded."""

from __future__ import annotations

from typing import Any


def subgraph_index(signature_runner: Any) -> int:
    """The position in the file of the subgraph that a signature runs."""
    return int(signature_runner._subgraph_index)
