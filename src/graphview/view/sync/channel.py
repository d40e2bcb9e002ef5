"""Numbers snapshots and deltas, and keeps the traits enough to rebuild the picture.

A trait resends its whole value, so a delta travels alone in `_batch`. The one before it joins
`_log` silently, where a page that reloads finds it. The log is sent when the kernel goes idle.
"""

from __future__ import annotations

from ...scene.delta import diff
from ...scene.packing import pack
from ...scene.wire.levels import Revision, Snapshot
from .sink import TraitSink

LOG_ALLOWANCE = 32_000
"""Below this many bytes, a log is cheaper than a new snapshot however small that is."""


class Channel:
    def __init__(self, sink: TraitSink, state: Snapshot) -> None:
        self._sink = sink
        self._state = state
        self._rev = 0
        self._is_settled = True
        self._should_fold = False
        sink.traits["_snapshot"] = {"rev": 0, "data": pack(state)}

    def send(self, state: Snapshot, *, fold_later: bool = False) -> None:
        """Sends what differs from the last state, if anything does.

        With `fold_later`, the delta joins the snapshot when the kernel is idle, so that later
        changes do not resend a bulky log.
        """
        delta = diff(self._state, state)
        self._state = state
        if delta:
            self._rev += 1
            batch: Revision = {"rev": self._rev, "data": pack(delta)}
            traits = self._sink.traits
            if previous := traits["_batch"]:
                traits["_log"].append(previous)
            traits["_batch"] = batch
            self._should_fold |= fold_later
            self._is_settled = False

    def replace(self, state: Snapshot) -> None:
        """Sends a state that is mostly new as a snapshot."""
        self._state = state
        self._rev += 1
        self._fold()
        self._is_settled = False

    def settle(self) -> None:
        """Sends the log, or folds it into the snapshot, and announces the newest revision."""
        if self._is_settled:
            return
        self._is_settled = True
        traits = self._sink.traits
        logged = sum(len(batch["data"]) for batch in [*traits["_log"], traits["_batch"]] if batch)
        allowance = max(len(traits["_snapshot"]["data"]), LOG_ALLOWANCE)
        if logged and (self._should_fold or logged > allowance):
            self._fold()
        elif traits["_log"]:
            self._sink.resend("_log")
        traits["_latest"] = self._rev
        self._should_fold = False

    def resend(self, held: int) -> None:
        """Sends the progress again, with the picture if revision `held` is not the newest."""
        picture = ("_snapshot", "_log", "_batch", "_decorations") if held < self._rev else ()
        self._sink.resend(*picture, "_progress")

    def _fold(self) -> None:
        traits = self._sink.traits
        with self._sink.together():
            traits["_snapshot"] = {"rev": self._rev, "data": pack(self._state)}
            traits["_log"] = []
            traits["_batch"] = None
