"""Keeps the feed's later stages within reach of the front end, whichever host runs the widget."""

from __future__ import annotations

import contextvars
import os
import sys
import threading
from collections.abc import Callable
from functools import partial

from .kernel import notebook_shell, running_marimo


def in_notebook() -> bool:
    return bool(notebook_shell() or running_marimo())


def start_thread(work: Callable[[], object]) -> threading.Thread:
    """Starts a thread whose messages the host passes on."""
    if _thread_needs_context():
        work = partial(contextvars.copy_context().run, work)
    marimo = running_marimo()  # It drops the messages of any thread but its own kind.
    kind: type[threading.Thread] = marimo.Thread if marimo else threading.Thread
    thread = kind(target=work, name="graphview", daemon=True)
    thread.start()
    return thread


def in_headless_cell() -> bool:
    """Whether nobody watches this cell, as under nbclient, which nbconvert and papermill use."""
    request = getattr(notebook_shell(), "parent_header", None) or {}
    # Voila runs cells through nbclient too, but its page then connects to the live kernel.
    is_voila = "VOILA_KERNEL_ID" in os.environ
    return request.get("content", {}).get("allow_stdin") is False and not is_voila


def after_cells(action: Callable[[], object]) -> Callable[[], None]:
    """Calls `action` as each cell, or each message from a page, ends. Returns a way to stop."""
    shell = notebook_shell()
    if not shell:
        return lambda: None
    shell.events.register("post_execute", action)
    return lambda: shell.events.unregister("post_execute", action)


def _thread_needs_context() -> bool:
    """Whether this is ipykernel 7.0.0, where sending raises on a thread without a cell's context.

    Elsewhere a context does harm: it ties messages to a cell that has ended, and nbclient then
    ignores them.
    """
    return getattr(sys.modules.get("ipykernel"), "__version__", "") == "7.0.0"
