"""Chooses a format, and saves it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from .files import check_destination, write_atomically
from .state import ViewState

FORMATS = ("html", "svg", "png", "pdf", "dot")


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
    """`capture` may be slow, so it is called once the arguments are known to be good."""
    format = format_of(path)
    if split and format != "dot":
        raise ValueError(f"split=True is for .dot files, not .{format}.")
    if weights and format != "html":
        raise ValueError(f"weights=True is for .html files, not .{format}.")
    path = Path(path).expanduser()
    check_destination(path)
    state = capture()
    if split:
        from .dot import split_dot

        files = split_dot(state, path)
    else:
        files = {path: render(state, format, weights=weights)}
    for destination in files:
        check_destination(destination)
    for destination, content in files.items():
        write_atomically(destination, content)
