"""Chooses a format, and saves it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from ..ir import ModelError
from .files import check_destination, check_unneeded, write_together
from .state import ViewState

FORMATS = ("html", "svg", "png", "pdf", "dot")
_DRAWING_START = b"digraph model {\n\tgraph [compound=true "


def format_of(path: str | os.PathLike[str]) -> str:
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in FORMATS:
        choices = ", ".join(f".{name}" for name in FORMATS)
        raise ValueError(f"Cannot tell a format from {str(path)!r}. End it in one of {choices}.")
    return format


def render(state: ViewState, format: str, *, weights: bool = False) -> bytes:
    if format not in FORMATS:
        raise ValueError(f"format takes one of {', '.join(FORMATS)}. Got {format!r}.")
    if format == "html":
        from .html import render_html

        return render_html(state, weights=weights).encode()
    if format == "dot":
        from .dot import to_dot

        return str(to_dot(state).source).encode()
    from .images import render_image

    return render_image(state, format)


def save(
    capture: Callable[[], ViewState],
    path: str | os.PathLike[str],
    *,
    split: bool = False,
    weights: bool = False,
) -> None:
    """Writes a view. `capture` may be slow, so it is called once the arguments have passed."""
    format = format_of(path)
    if split and format != "dot":
        raise ValueError(f"split=True is for .dot files, not .{format}.")
    if weights and format != "html":
        raise ValueError(f"weights=True is for .html files, not .{format}.")
    path = Path(path).expanduser()
    target = _target_of(path)
    check_destination(target)
    state = capture()
    _check_replaceable(target, state, is_named=True)
    if split:
        from .dot import split_dot

        files = split_dot(state, path)
    else:
        files = {path: render(state, format, weights=weights)}
    main = files.pop(path)
    side_files = {_target_of(side_path): content for side_path, content in files.items()}
    for side_path in side_files:
        _check_replaceable(side_path, state, is_named=False)
    write_together({**side_files, target: main})


def _target_of(path: Path) -> Path:
    """The file that a link leads to, if it is of the same kind. Any other link is replaced."""
    real = Path(os.path.realpath(path))
    return real if path.is_symlink() and real.suffix.lower() == path.suffix.lower() else path


def _check_replaceable(path: Path, state: ViewState, *, is_named: bool) -> None:
    """Refuses the files on view, and keeps DOT files that may be a compiler's dumps.

    Those are the ones in a folder on view, and the ones that the user did not name.
    """
    check_unneeded(path, state.files)
    if path.suffix.lower() != ".dot" or not path.is_file():
        return
    if is_named and not any(
        path.resolve().is_relative_to(file.resolve()) for file in state.files if file.is_dir()
    ):
        return
    with path.open("rb") as file:
        if file.read(len(_DRAWING_START)) != _DRAWING_START:
            raise ModelError(
                f"Saving would replace {path}, which GraphView did not draw. Choose another name."
            )
