"""Hands each request to the module that the model's format declares for editing.

That module offers `History`, `extract` and `save_model`, with the arguments that they have here.
All but `editing_obstacle` raise `ModelError` for a format that declares none.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..ir import Model, Node
from ..readers.abilities import obstacle, provider

if TYPE_CHECKING:
    from onnx import ModelProto

    from .onnx import History


def editing_obstacle(model: Model) -> str:
    """Returns why the model cannot be edited, or "" if it can."""
    return obstacle(model, "edit")


def start_history(
    model: Model, show: Callable[[Model], None], moved: Callable[[], None]
) -> History:
    """Copies the model for editing. `History` says when it calls `show` and `moved`."""
    history: History = provider(model, "edit").History(model, show, moved)
    return history


def extract(model: Model, nodes: Iterable[Node], name: str) -> ModelProto:
    """Returns some operators as a model that runs by itself."""
    part: ModelProto = provider(model, "edit", "cut into parts").extract(model, nodes, name)
    return part


def save_model(
    model: Model, path: Path, on_view: Iterable[Path], release_file: Callable[[], None]
) -> None:
    """Writes the model and its weight files. Of the files `on_view`, it replaces only its own.

    If `path` is the file that the model reads its weights from, `release_file` is called first.
    It must make its caller stop reading that file, as `History.reload` does.
    """
    provider(model, "edit", "saved as .onnx").save_model(model, path, on_view, release_file)
