"""Makes a model's names printable, and fits them without loading a font."""

from __future__ import annotations

import re
import unicodedata

from ..scene.wire import ValueInfo

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LONGEST = 160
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


def measure(text: str, size: float, *, bold: bool = False) -> float:
    return sum(map(_ems, text)) * size * (1.09 if bold else 1)


def shorten(text: str, letters: int) -> str:
    """In the middle, because names tend to differ at their ends."""
    if len(text) <= letters:
        return text
    return f"{text[: (letters + 1) // 2]}…{text[len(text) - letters // 2 :]}"


def fit(text: str, size: float, limit: float, *, bold: bool = False) -> str:
    text = fitted = printable(shorten(text, _LONGEST))
    letters = len(text)
    while letters > 1 and (width := measure(fitted, size, bold=bold)) > limit:
        letters = min(letters - 1, int(letters * limit / width) + 1)
        fitted = shorten(text, letters)
    return fitted


def fit_words(text: str, size: float, limit: float) -> str:
    """Cuts between words or dimensions, because part of a number is another number."""
    whole = fit(text, size, limit)
    if whole != (text := printable(text[: 2 * _LONGEST])):
        for gap in reversed(list(re.finditer(r" (?![kMBGT]\b)|×", text))):
            start = text[: gap.start()].rstrip(" ·,") + "…"
            if limit / 3 < measure(start, size) <= limit:
                return start
    return whole


def wrap_note(markdown: str, size: float, limit: float) -> list[str]:
    """A note's lines, without the marks for bold and code."""
    lines: list[str] = []
    for paragraph in re.sub(r"(\*\*|`)(.+?)\1", r"\2", markdown).splitlines():
        line = ""
        # Chinese may break anywhere, and so may a word that is wider than a line.
        for word in re.findall(r" *(?:[!-\u2e7f]{1,18}|.)", printable(paragraph)):
            if line and measure(line + word, size) > limit:
                lines.append(line)
                line = ""
            line = (line + word).lstrip()
        lines.append(line)
    return lines


def count_text(count: float) -> str:
    """Three significant digits: 384, 443 k, 1.77 M."""
    for unit in ("", " k", " M", " B"):
        if abs(count) < 999.5:
            return f"{count:.3g}{unit}"
        count /= 1000
    return f"{count:.3g} T"


def shape_text(value: ValueInfo | None) -> str:
    """B×S×384, or nothing if no size is known."""
    shape = value.get("shape", []) if value else []
    if all(size == "?" for size in shape):
        return ""
    return "×".join(
        f"({size})" if len(shape) > 1 and re.search(r".[-+ ]", size) else size for size in shape
    )


def type_text(value: ValueInfo | None) -> str:
    """f32[B,S,384], with whatever is unknown left out."""
    if value is None:
        return ""
    shape = f"[{','.join(value['shape'])}]" if "shape" in value else ""
    return value.get("container", value.get("dtype", "") + shape)
