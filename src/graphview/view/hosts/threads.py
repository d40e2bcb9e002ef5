"""Keeps the feed's later stages within reach of the front end, whichever host runs the widget."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from .kernel import notebook_shell


def in_notebook() -> bool:
    return bool(notebook_shell() or _running_marimo())


def start_thread(work: Callable[[], object]) -> threading.Thread:
    """marimo drops the messages of any thread but its own kind."""
    marimo = _running_marimo()
    kind: type[threading.Thread] = marimo.Thread if marimo else threading.Thread
    thread = kind(target=work, name="graphview", daemon=True)
    thread.start()
    return thread


class Countdown:
    """A `threading.Timer` on a thread that the host hears."""

    def __init__(self, seconds: float, action: Callable[[], object]) -> None:
        cancelled = threading.Event()
        self.cancel = cancelled.set
        self.join = start_thread(lambda: cancelled.wait(seconds) or action()).join


def in_headless_cell() -> bool:
    """Whether nobody watches this cell, as under nbclient, which nbconvert and papermill use."""
    request = getattr(notebook_shell(), "parent_header", None) or {}
    # Voila runs cells through nbclient too, but its page then connects to the live kernel.
    is_voila = "VOILA_KERNEL_ID" in os.environ
    return request.get("content", {}).get("allow_stdin") is False and not is_voila


def after_headless_cells(action: Callable[[], object]) -> Callable[[], None]:
    """Calls `action` as each headless cell ends, because what is sent later is not saved.

    Returns a function that stops.
    """
    shell = notebook_shell()
    if not shell:
        return lambda: None

    def after_cell() -> None:
        if in_headless_cell():
            action()

    shell.events.register("post_execute", after_cell)
    return lambda: shell.events.unregister("post_execute", after_cell)


def _running_marimo() -> Any:
    marimo = sys.modules.get("marimo")
    return marimo if marimo and marimo.running_in_notebook() else None
