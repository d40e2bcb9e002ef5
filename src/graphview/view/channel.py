"""Numbers snapshots and deltas, and keeps the traits enough to rebuild the picture.

A trait resends its whole value, so a delta travels alone in `_batch`. The one before it joins
`_log` silently, where a page that reloads finds it. The log is sent when the kernel goes idle.
"""

from __future__ import annotations

from typing import Any

from ..scene.delta import diff
from ..scene.packing import pack
from ..scene.wire import Revision, Snapshot

LOG_ALLOWANCE = 32_000
"""Below this many bytes, a log is cheaper than a new snapshot however small that is."""


class Channel:
    def __init__(self, widget: Any, state: Snapshot) -> None:
        self._widget = widget
        self._state = state
        self._rev = 0
        self._is_settled = True
        self._should_fold = False
        widget._snapshot = {"rev": 0, "data": pack(state)}

    def send(self, state: Snapshot, *, fold_later: bool = False) -> None:
        """`fold_later` keeps a bulky delta out of the logs that later changes resend."""
        delta = diff(self._state, state)
        self._state = state
        if delta:
            self._rev += 1
            batch: Revision = {"rev": self._rev, "data": pack(delta)}
            if self._widget._batch:
                self._widget._log.append(self._widget._batch)
            self._widget._batch = batch
            self._should_fold |= fold_later
            self._is_settled = False

    def replace(self, state: Snapshot) -> None:
        """Sends a state that is mostly new as a snapshot."""
        self._state = state
        self._rev += 1
        self._fold()
        self._is_settled = False

    def settle(self) -> None:
        """Called when idle."""
        if self._is_settled:
            return
        self._is_settled = True
        widget = self._widget
        logged = sum(len(batch["data"]) for batch in filter(None, [*widget._log, widget._batch]))
        if logged and (
            self._should_fold or logged > max(len(widget._snapshot["data"]), LOG_ALLOWANCE)
        ):
            self._fold()
        elif widget._log:
            widget.send_state("_log")
        widget._latest = self._rev
        self._should_fold = False

    def resend(self) -> None:
        self._widget.send_state(["_snapshot", "_log", "_batch", "_decorations", "_progress"])

    def _fold(self) -> None:
        widget = self._widget
        with widget.hold_sync():
            widget._snapshot = {"rev": self._rev, "data": pack(self._state)}
            widget._log = []
            widget._batch = None
