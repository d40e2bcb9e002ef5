"""Makes a model's names and a view's notes fit for DOT labels."""

from __future__ import annotations

import re
import unicodedata

from ...scene.wire.levels import ValueInfo

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_EMS = {
    letter: ems
    for letters, ems in {
        "ijl'|": 0.24,
        " ftI.,:;!/\\[]·": 0.29,
        'r()-{}"*': 0.36,
        "ABEKPSVXY&FTZ": 0.68,
        "CDGHNOQRUw": 0.77,
        "mM%": 0.89,
        "W@…→": 1.02,
    }.items()
    for letter in letters
}
"""Helvetica's widths, roughly. Arial and Liberation Sans share them."""


def printable(text: str) -> str:
    """Spells out what XML, DOT or a font cannot hold, as Python would."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _ems(letter: str) -> float:
    if letter in _EMS:
        return _EMS[letter]
    if letter < "\u0100":
        return 0.57
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.25 if unicodedata.category(letter) == "So" else 1.0
    return 0.85


def _measure(text: str, size: float) -> float:
    return sum(map(_ems, text)) * size


def shorten(text: str, letters: int) -> str:
    """Shortens in the middle, because names tend to differ at their ends."""
    if len(text) <= letters:
        return text
    return f"{text[: (letters + 1) // 2]}…{text[len(text) - letters // 2 :]}"


def wrap_note(markdown: str, size: float, limit: float) -> list[str]:
    """A note's lines, without the marks for bold and code."""
    lines: list[str] = []
    for paragraph in re.sub(r"(\*\*|`)(.+?)\1", r"\2", markdown).splitlines():
        line = ""
        # Chinese may break anywhere, and so may a word that is wider than a line.
        for word in re.findall(r" *(?:[!-\u2e7f]{1,18}|.)", printable(paragraph)):
            if line and _measure(line + word, size) > limit:
                lines.append(line)
                line = ""
            line = (line + word).lstrip()
        lines.append(line)
    return lines


def type_text(value: ValueInfo | None) -> str:
    """f32[B,S,384], with whatever is unknown left out."""
    if value is None:
        return ""
    shape = f"[{','.join(value['shape'])}]" if "shape" in value else ""
    return value.get("container", value.get("dtype", "") + shape)
