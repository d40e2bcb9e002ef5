"""Marks each operator with the modules that were running, through JAX's named scopes."""

from __future__ import annotations

import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import jax

_MARK = re.compile(r"<(\d+)\|([^|<>]*)\|([^|<>]*)>")
_SERIALS = count()
"""For the whole process, because JAX keeps the traces of jitted layers with their marks."""
_PATCH_LOCK = threading.RLock()


class Mark(NamedTuple):
    """One call of a module."""

    serial: str
    name: str
    """Its path from the module that called it."""
    kind: str


def marks_in(op_name: str) -> tuple[Mark, ...]:
    """The calls that an instruction's name records, outermost first."""
    return tuple(Mark(*map(unquote, found)) for found in _MARK.findall(op_name))


class CallStack:
    """The modules that are running."""

    def __init__(self) -> None:
        self.steps = 0
        """How many calls have begun or ended, which tells how far a failed call got."""
        self.failed_in = ""
        """The path of the innermost module that the latest exception left."""
        self._names: list[str] = []
        self._path: tuple[str, ...] = ()
        self._error: Exception | None = None

    @contextmanager
    def calling(self, name: str, kind: str) -> Iterator[None]:
        self._names.append(name)
        self.steps += 1
        try:
            with jax.named_scope(f"<{next(_SERIALS)}|{quote(name, '')}|{quote(kind, '')}>"):
                yield
            self.steps += 1
        except Exception as error:
            if error is not self._error:
                self._error, self.failed_in = error, ".".join(self._names)
            raise
        finally:
            self._names.pop()

    @contextmanager
    def at_path(self, path: tuple[str, ...], kind: str) -> Iterator[None]:
        """For a module that knows its own path. Its calls of its own methods add no scope."""
        outer, self._path = self._path, path
        own = path[len(outer) :] if path[: len(outer)] == outer else path
        try:
            with ExitStack() as scope:
                if own:
                    scope.enter_context(self.calling(".".join(own), kind))
                yield
        finally:
            self._path = outer


def modules_within(module: Any, base: type) -> Iterator[tuple[str, Any]]:
    """The modules that a module holds, each once, by dotted path and nearest first."""
    seen, pending = {id(module)}, [("", module)]
    for path, holder in pending:
        members = dict(enumerate(holder)) if isinstance(holder, list | tuple) else holder
        for key, member in (members if isinstance(members, Mapping) else vars(holder)).items():
            if isinstance(member, base | list | tuple | Mapping) and id(member) not in seen:
                seen.add(id(member))
                pending.append((f"{path}.{key}".lstrip("."), member))
                if isinstance(member, base):
                    yield pending[-1]


@contextmanager
def methods_marked(root: Any, base: type, stack: CallStack) -> Iterator[None]:
    """Gives this thread's calls of the root's submodules a scope each.

    NNX and Equinox have no hooks, so the methods of the modules' classes are replaced meanwhile.
    """
    marker = _Marker(root, base, stack)
    kinds = {kind for _, inner in modules_within(root, base) for kind in type(inner).__mro__}
    with _PATCH_LOCK, ExitStack() as undo:
        for kind in kinds:
            is_own = issubclass(kind, base) and kind is not base and not _is_container(kind)
            for name, method in list(vars(kind).items()) if is_own else ():
                is_public = name == "__call__" or not name.startswith("_")
                if is_public and _is_method(method):
                    type.__setattr__(kind, name, marker.wrap(method))
                    undo.callback(type.__setattr__, kind, name, method)
        yield


def _is_container(kind: type) -> bool:
    """Whether it is NNX's list or dict, whose methods compute nothing."""
    return kind.__module__.startswith("flax.") and hasattr(kind, "__getitem__")


def _is_method(member: object) -> bool:
    """A decorator such as `jit` makes a method an object that binds as a function does."""
    is_bindable = callable(member) and hasattr(type(member), "__get__")
    return is_bindable and not isinstance(member, staticmethod)


class _Marker:
    def __init__(self, root: Any, base: type, stack: CallStack) -> None:
        self._base, self._stack = base, stack
        self._thread = threading.get_ident()
        self._running = [root]
        self._members: dict[int, tuple[Any, dict[int, tuple[str, Any]]]] = {}
        """By a holder's id: the holder, which keeps that id in use, and its modules by theirs."""

    def wrap(self, method: Any) -> Callable[..., Any]:
        @wraps(method, updated=())
        def marked(module: Any, /, *args: Any, **kwargs: Any) -> Any:
            bound = method.__get__(module, type(module))
            is_ours = threading.get_ident() == self._thread and module is not self._running[-1]
            if not (is_ours and (name := self._name_of(module))):
                return bound(*args, **kwargs)
            self._running.append(module)
            try:
                with self._stack.calling(name, type(module).__name__):
                    return bound(*args, **kwargs)
            finally:
                self._running.pop()

        return marked

    def _name_of(self, module: Any) -> str:
        """Its path in the nearest module that holds it. Empty for a copy of the running one.

        Transforms such as `remat` and `scan` rebuild a module, so neither it nor its holder need
        be the original. Such a copy is known by its arrays, or as the only one of its class.
        """
        for holder in self._holders():
            if found := self._members_of(holder).get(id(module)):
                return found[0]
        members = self._members_of(self._running[-1]).values()
        alike = [(path, each) for path, each in members if type(each) is type(module)]
        if len(alike) > 1:
            layers = tuple(f"{path}." for path, each in members if callable(each))
            same = [(path, each) for path, each in alike if _leaves(each) == _leaves(module)]
            alike = same or [(path, each) for path, each in alike if not path.startswith(layers)]
        elif not alike and type(module) is type(self._running[-1]):
            return ""
        return alike[0][0] if len(alike) == 1 else type(module).__name__

    def _holders(self) -> Iterator[Any]:
        yield self._running[-1]
        for frame, _ in traceback.walk_stack(sys._getframe()):
            code = frame.f_code
            first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
            # Equinox's transforms are modules too, of private classes.
            if isinstance(first, self._base) and not type(first).__name__.startswith("_"):
                yield first

    def _members_of(self, holder: Any) -> dict[int, tuple[str, Any]]:
        if id(holder) not in self._members:
            found = {id(pair[1]): pair for pair in modules_within(holder, self._base)}
            self._members[id(holder)] = holder, found
        return self._members[id(holder)][1]


def _leaves(module: Any) -> list[int]:
    return [id(leaf) for leaf in jax.tree.leaves(module)]
