"""The one background thread of a view."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable

Job = Callable[[], object]


class Worker:
    """Runs queued jobs one at a time. Its thread exists only while the queue holds a job."""

    def __init__(self, start_thread: Callable[[Job], object]) -> None:
        self._start_thread = start_thread
        self._due: dict[Job, float] = {}
        self._changed = threading.Condition()
        self._is_running = False

    def schedule(self, job: Job, delay: float = 0) -> None:
        """Queues a job to run after `delay` seconds. If it is queued already, it is postponed."""
        with self._changed:
            self._due[job] = time.monotonic() + delay
            self._changed.notify()
            if not self._is_running:
                self._start_thread(self._work)
                self._is_running = True

    def clear(self) -> None:
        """Drops the jobs that have not begun."""
        with self._changed:
            self._due.clear()
            self._changed.notify()

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._changed:
            while self._due and (wait := min(self._due.values()) - time.monotonic()) > 0:
                self._changed.wait(wait)
            # The thread gives up under the lock that `schedule` takes, so no job is stranded.
            if not self._due:
                self._is_running = False
                return False
            job = min(self._due, key=self._due.__getitem__)
            del self._due[job]
        try:
            job()
        except Exception:
            logging.getLogger("graphview").exception("A view's background work failed")
        return True
