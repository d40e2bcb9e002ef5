"""The `graphview` command."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
import tempfile
import warnings
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn, get_args

from .export import format_of, save
from .export.files import check_destination
from .export.focusing import focused
from .export.summary import listed_as, summary_table
from .readers.registry import read_source
from .scene.places import Place
from .scene.text import printable
from .scene.wire.traits import Direction
from .tools import describe
from .widget import GraphView

_INTERRUPTED = 130
_PYTHON_ARGUMENT = re.compile(r"\b(format|signature)=")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _report("warning", str(message))
            _run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        _report("error", _describe(error))
        return 1
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _report("error", f"{message}. See graphview --help.")
        raise SystemExit(2)


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="graphview",
        description="Opens a model in the browser, exports it, or prints a summary.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a model's file or folder, or hf://org/name")
    add("-o", "--output", metavar="FILE", help="write .html, .svg, .png, .pdf or .dot")
    add("--summary", action="store_true", help="print blocks, shapes, parameters and facts")
    add("--depth", metavar="N", type=_depth, help="how many levels are open")
    add("--direction", choices=get_args(Direction), default="down", help="where the data flows")
    add("--focus", metavar="NAME", help="open this block or node, and concentrate on it")
    add("--plumbing", action="store_true", help="give every node a box, constants included")
    add("--tensors", action="store_true", help="draw tensors as boxes")
    add("--format", metavar="NAME", help="the model's format, if not recognised")
    add("--signature", metavar="NAME", help="the entry point, for a model that has several")
    add("--version", action="version", version=f"graphview {version('graphview')}")
    return parser.parse_args(arguments)


def _depth(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of levels, 0 or more")
    return int(text)


def _run(options: argparse.Namespace) -> None:
    if options.output is not None:  # Before the slow work.
        format_of(options.output)
        check_destination(Path(options.output).expanduser())
    model = read_source(options.model, format=options.format, signature=options.signature)
    for warning in model.warnings:
        _report("warning", warning)
    if model.failure:
        _report("warning", f"{model.failure.sentence}: {model.failure.message}")
    view = GraphView(
        model,
        depth=options.depth if options.focus is None else None,
        direction=options.direction,
        plumbing=options.plumbing,
        tensors=options.tensors,
    )
    with closing(view):
        focus = [] if options.focus is None else _find(view, options.focus)
        if focus:
            view.collapse_all()

        def write(path: str) -> None:
            state, depth = view._controller.capture(), 1 if options.depth is None else options.depth
            save(lambda: focused(state, focus, format_of(path), depth) if focus else state, path)

        if options.output is not None:
            write(options.output)
        if options.summary:
            print(summary_table(view._controller.scene, focus, options.depth))
            if not focus:
                print(f"\n{describe(model)}")
        elif options.output is None:
            _open_in_browser(write)


def _find(view: GraphView, name: str) -> list[Place]:
    """The boxes of a target, or else the box that `--summary` lists by that name."""
    try:
        return view._controller.targets.places(name)
    except KeyError:
        listed = listed_as(view._controller.scene, name)
        if not listed:
            raise
    if len(listed) > 1:
        _report(
            "warning", f"Several boxes are listed as {name!r}. This is the first, outermost one."
        )
    return listed[:1]


def _open_in_browser(write: Callable[[str], None]) -> None:
    # The file stays, because the browser reads it after this process has ended.
    handle, name = tempfile.mkstemp(prefix="graphview-", suffix=".html")
    os.close(handle)
    write(name)
    print(name, flush=True)
    if not webbrowser.open(Path(name).as_uri()):
        _report("warning", "No browser could be started. Open that file in one.")


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, KeyError) and error.args:
        return str(error.args[0]).replace("See view.boxes().", "List the names with --summary.")
    if isinstance(error, ValueError | OSError | ImportError):
        message = str(error).replace("view.expand(target)", "--focus or --depth")
        return _PYTHON_ARGUMENT.sub(r"--\1", message)
    return f"{type(error).__name__}: {error}"


def _report(kind: str, message: str) -> None:
    print(f"graphview: {kind}: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
