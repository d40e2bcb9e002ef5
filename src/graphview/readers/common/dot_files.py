"""Opens a DOT source, and refuses one that no compiler we know has written."""

from __future__ import annotations

from ...ir import ModelError
from .dot import DotError, DotGraph, parse_dot
from .source import Source


def read_dot(source: Source) -> DotGraph:
    assert source.content is not None
    try:
        return parse_dot(source.content.read().decode("utf-8-sig"))
    except (DotError, UnicodeDecodeError) as error:
        raise source.damaged("DOT", str(error)) from None


def foreign_dot(source: Source) -> ModelError:
    return ModelError(
        f"{source.label} is a Graphviz drawing, but not a dump from WebDNN or nncase. "
        "Open the model that it was made from, or draw the file with Graphviz."
    )
