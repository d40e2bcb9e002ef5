"""Turns the exception that a live model raised into a `Failure`."""

from __future__ import annotations

import linecache
import re
import sys
import sysconfig
import textwrap
import traceback
from collections.abc import Iterable
from pathlib import PurePath
from types import CodeType, FrameType

from ...ir import Argument, Failure, GraphBuilder, ModelError, Node, Value
from ...ir.failure import library_of

_FRAMEWORKS = {
    *("graphview", "torch", "keras", "tensorflow", "numpy", "optree"),
    *("jax", "jaxlib", "flax", "equinox"),
}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LINES_AROUND = 2
"""As many as fit the inspector beside the explanation."""
_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;]*m")


def raising_node(
    graph: GraphBuilder, error: Exception, inputs: Iterable[Value], scope: tuple[str, ...]
) -> Node:
    """The node that marks where plain Python code raised. Its `op` is the exception's class."""
    result = graph.value("raised")
    return graph.node(type(error).__name__, inputs, [result], name="raised", scope=scope)


def failure_of(
    error: Exception,
    node: Node,
    *,
    framework: str,
    in_operator: bool = True,
    arguments: Iterable[Argument] = (),
    message: str | None = None,
) -> Failure:
    """Describes an exception that was caught outside the model, so that it has every frame.

    `message` replaces the exception's text, where a framework has wrapped that in more.
    Nothing of the exception is kept, as its frames hold the call's tensors.
    """
    frames = list(traceback.walk_tb(error.__traceback__))
    frame, line = _users_frame(frames) or (None, None)
    is_frameworks = in_operator or (bool(frames) and _package(frames[-1][0]) in _FRAMEWORKS)
    file = frame.f_code.co_filename if frame else None
    return Failure(
        node,
        _TERMINAL_STYLE.sub("", str(error) if message is None else message).strip(),
        file,
        line,
        exception=type(error).__name__,
        framework=framework if is_frameworks else "",
        in_operator=in_operator,
        code=_code_around(frame, line) if frame and line else (),
        cell=_cell_name(file) if file else None,
        arguments=tuple(arguments),
    )


def users_line(error: BaseException) -> tuple[CodeType, int] | None:
    """The place that `failure_of` would name, as a function's code and a line."""
    found = _users_frame(list(traceback.walk_tb(error.__traceback__)))
    return found and (found[0].f_code, found[1])


def refusal_of(name: str, failure: Failure) -> ModelError:
    """What `load` raises for a model whose call failed."""
    layer = f" in {failure.layer}" if failure.layer else ""
    place = f" ({failure.place})" if failure.place else ""
    said = ": ".join(filter(None, [failure.exception, failure.message.partition("\n")[0]]))
    return ModelError(
        f"{name} fails on the example inputs{layer}{place}: {said.rstrip('.')}. "
        "GraphView(model, inputs=...) draws it up to there."
    )


def place_of(error: Exception) -> str:
    """`model.py, line 15` for the user's innermost line, or "" if none of their code ran."""
    if not (found := _users_frame(list(traceback.walk_tb(error.__traceback__)))):
        return ""
    file = found[0].f_code.co_filename
    return f"{_cell_name(file) or PurePath(file).name}, line {found[1]}"


def place_of_node(node: Node) -> str:
    """`model.py, line 15` for the line that an operator came from, or "" if that is not known."""
    file, _, line = node.metadata.get("source", "").rpartition(":")
    return f"{_cell_name(file) or PurePath(file).name}, line {line}" if file else ""


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _users_frame(frames: list[tuple[FrameType, int]]) -> tuple[FrameType, int] | None:
    """The innermost frame of the user's own, or else of a library of models."""
    outside = [
        (frame, line)
        for frame, line in frames
        if _package(frame) not in _FRAMEWORKS
        and (_is_installed(frame) or not _is_pythons_own(frame.f_code.co_filename))
    ]
    own = [(frame, line) for frame, line in outside if not _is_installed(frame)]
    return (own or outside)[-1] if outside else None


def _is_installed(frame: FrameType) -> bool:
    return bool(library_of(frame.f_code.co_filename))


def _is_pythons_own(file: str) -> bool:
    return file.startswith((_STANDARD_LIBRARY, "<frozen "))


def _code_around(frame: FrameType, line: int) -> tuple[tuple[int, str], ...]:
    """The lines of the frame's function around one, without their common indentation."""
    code = frame.f_code
    linecache.checkcache(code.co_filename)
    source = linecache.getlines(code.co_filename, frame.f_globals)
    if line > len(source):
        return ()
    last = max((number for _, _, number in code.co_lines() if number), default=line)
    first = min(line, max(line - _LINES_AROUND, code.co_firstlineno + 1))
    numbers = range(first, min(line + _LINES_AROUND, max(last, line), len(source)) + 1)
    text = textwrap.dedent("\n".join(source[number - 1].rstrip() for number in numbers))
    return tuple(zip(numbers, text.split("\n"), strict=True))


def _cell_name(file: str) -> str | None:
    """IPython gives each cell's code a made-up file name, and remembers its number."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    describe = getattr(getattr(shell, "compile", None), "format_code_name", None)
    described = describe(file) if describe else None
    number = re.search(r"\d+", described[1]) if described else None
    return f"cell {number[0]}" if number else None
