"""Reads off Python's stack which modules are running, and at which line of the author's code.

Hooks would miss a module that is entered through a method other than `__call__`.
"""

from __future__ import annotations

import linecache
import os
from collections import Counter
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch

from .internals import is_compiled
from .modules import ModuleTree

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
_NOT_AUTHORED = (TORCH_FOLDER, os.path.dirname(__file__) + os.sep)
_PRINTING = TORCH_FOLDER + "_tensor_str.py"
_CUSTOM_FUNCTION = os.path.join(TORCH_FOLDER, "autograd", "function.py")

ModuleStack = dict[str, tuple[str, str]]
"""As in an export: by a key for each call, such as `relu@1`, the module's path and class."""


class Place(NamedTuple):
    """What holds within one frame."""

    stack: ModuleStack
    path: str
    modules: tuple[Any, ...]
    source: FrameType | None = None
    """The frame whose line is shown."""
    is_printing: bool = False
    """Whether PyTorch is computing a tensor's text."""
    is_in_distribution: bool = False
    is_in_loss: bool = False
    is_in_function: bool = False
    """Whether it lies in a `torch.autograd.Function`, which has a backward step of its own."""

    @property
    def stack_trace(self) -> str:
        frame = self.source
        return _frame_text(frame.f_code, frame.f_lineno) if frame else ""


class Places:
    """Follows one call. It keeps the frames of the last place, so only new ones are examined."""

    def __init__(self, tree: ModuleTree, outermost: FrameType) -> None:
        self.entered: set[int] = {id(tree.root)}
        """The ids of the modules that were seen running."""
        self._tree = tree
        self._known = {outermost: Place({}, "", (tree.root,))}
        self._calls: Counter[str] = Counter()
        self._turns: Counter[tuple[str, int]] = Counter()

    def at(self, frame: FrameType | None) -> Place | None:
        """None for a frame outside the call, such as one of another thread."""
        new = []
        while frame is not None and frame not in self._known:
            new.append(frame)
            frame = frame.f_back
        return None if frame is None else self._below(frame, reversed(new))

    def enter_loss(self, frame: FrameType) -> None:
        """Puts all that this frame calls in a scope of its own, as if it were a module."""
        name = next(n for n in ("loss", "loss_function") if n not in self._tree.modules)
        outer = self.at(frame.f_back)
        assert outer is not None
        self._known[frame] = outer._replace(stack={name: (name, "")}, path=name, is_in_loss=True)

    def at_end_of(self, frames: list[FrameType]) -> Place:
        """The innermost place of a traceback that starts at the outermost frame."""
        last = max(index for index, frame in enumerate(frames) if frame in self._known)
        return self._below(frames[last], frames[last + 1 :])

    def _below(self, known: FrameType, frames: Iterable[FrameType]) -> Place:
        while next(reversed(self._known)) is not known:
            self._known.popitem()
        place = self._known[known]
        for frame in frames:
            place = self._known[frame] = self._inside(place, frame)
        return place

    def _inside(self, place: Place, frame: FrameType) -> Place:
        code = frame.f_code
        file = code.co_filename
        is_method = code.co_argcount > 0 and code.co_varnames[0] == "self"
        owner = frame.f_locals.get("self") if is_method else None
        is_of_module = issubclass(type(owner), torch.nn.Module)
        if id(owner) in self._tree.paths and not any(owner is each for each in place.modules):
            place = self._entering(place, owner, frame)
        shown = place.source.f_code.co_filename if place.source else TORCH_FOLDER
        if not file.startswith(_NOT_AUTHORED):
            # A helper in another file, such as einops, says less than the line that calls it.
            is_loss = place.is_in_loss and place.source is None
            if is_of_module or code.co_name == "forward" or file == shown or is_loss:
                return place._replace(source=frame)
        elif code.co_name == "forward" and shown.startswith(TORCH_FOLDER):
            return place._replace(source=frame)
        elif file == _CUSTOM_FUNCTION:
            return place._replace(is_in_function=True)
        elif file == _PRINTING:
            return place._replace(is_printing=True)
        elif isinstance(owner, torch.distributions.Distribution):
            return place._replace(is_in_distribution=True)
        return place

    def _entering(self, place: Place, module: Any, frame: FrameType) -> Place:
        self.entered.add(id(module))
        if is_compiled(module):
            return place
        path = self._path(place, module, frame).replace("._orig_mod", "")
        key = f"{path}@{self._calls[path]}" if self._calls[path] else path
        self._calls[path] += 1
        stack = place.stack | {key: (path, class_name(module))}
        return place._replace(stack=stack, path=path, modules=(*place.modules, module))

    def _path(self, place: Place, module: Any, frame: FrameType) -> str:
        """Of a shared module's names, the one by which its caller most likely reached it."""
        paths = self._tree.paths[id(module)]
        if len(paths) == 1:
            return paths[0]
        callers = [path for path, _ in reversed(place.stack.values())]
        for prefix in (*(f"{caller}." for caller in callers), ""):
            if near := [path for path in paths if path.startswith(prefix)]:
                break
        mentioned = frame.f_back.f_code.co_names if frame.f_back else ()
        near = [p for p in near if p.removeprefix(prefix).partition(".")[0] in mentioned] or near
        depth = min(path.count(".") for path in near)
        near = [path for path in near if path.count(".") == depth]
        turn = (next(reversed(place.stack), ""), id(module))
        self._turns[turn] += 1  # A container that lists it twice calls the names in turn.
        return near[(self._turns[turn] - 1) % len(near)]


def class_name(module: torch.nn.Module) -> str:
    is_scripted = isinstance(module, torch.jit.ScriptModule)
    return str(module.original_name) if is_scripted else type(module).__name__


def _frame_text(code: CodeType, line: int) -> str:
    text = linecache.getline(code.co_filename, line).strip()
    return f'  File "{code.co_filename}", line {line}, in {code.co_name}\n    {text}\n'
