"""Work that a cell waits for: a line that names its stage, and steps that must not be cut."""

from __future__ import annotations

import contextvars
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from .kernel import notebook_shell

QUIET_SECONDS = 1.0
REFRESH_SECONDS = 0.5


class Progress:
    """In a notebook, shows `stage` under the cell once the work has lasted, and then erases it."""

    def __init__(self, stage: str) -> None:
        self.stage = stage
        self._shell = notebook_shell()
        self._display_id = uuid4().hex
        self._is_shown = False
        self._done = threading.Event()
        # The context tells the kernel which cell the line belongs to.
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=lambda: context.run(self._tick), daemon=True)

    def __enter__(self) -> Progress:
        if self._shell:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._shell:
            self._thread.join()
        if self._is_shown:
            self._publish({"text/html": "", "text/plain": ""})

    def _tick(self) -> None:
        start = time.monotonic()
        while not self._done.wait(REFRESH_SECONDS if self._is_shown else QUIET_SECONDS):
            self._publish({"text/plain": f"{self.stage}… {time.monotonic() - start:.0f} s"})

    def _publish(self, data: dict[str, str]) -> None:
        transient = {"display_id": self._display_id}
        self._shell.display_pub.publish(data, transient=transient, update=self._is_shown)
        self._is_shown = True


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back a keyboard interrupt until the block has ended."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        handler(signal.SIGINT, None)
