"""Tells where the call of a live model stopped, and why."""

from __future__ import annotations

from ..analysis.mistakes import Explanation, explain, subject_of
from ..ir import Failure
from ..ir.failure import library_of
from .places import Place
from .wire.decorations import RunReport

_LONGEST_QUOTE = 160
"""The bar is one line, and the inspector has the whole message."""


def crash_report(failure: Failure, at: Place) -> RunReport:
    node, subject = failure.node, failure.layer or "The call"
    found = None
    if failure.in_operator:
        subject = subject_of(node)
        found = explain(node, at.call.types(final=False), failure.message, failure.arguments)
    said = ": ".join(
        filter(None, ["" if failure.framework else failure.exception, failure.message])
    )
    said = said or failure.exception
    headline, detail = found or Explanation(f"{subject} failed: {_first_line(said)}")
    report: RunReport = {
        "kind": "failure",
        "title": f"{subject} failed",
        "headline": headline,
        "notes": [],
        "way": [place.id for place in (*at.way(), at)],
        "error": said,
        "speaker": failure.framework or "Python",
    }
    if detail:
        report["explanation"] = detail
    if failure.file and failure.line is not None:
        report["code"] = {
            "place": failure.place,
            "library": library_of(failure.file),
            "line": failure.line,
            "lines": list(failure.code),
        }
    return report


def _first_line(text: str) -> str:
    line = text.partition("\n")[0]
    return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}…"
