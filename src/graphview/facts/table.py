"""Sets one fact sheet, or several side by side, as plain text and as HTML."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from ..scene.text import count_text, printable
from .shares import ORDER
from .sheet import Rows, Sheet

SHARES_TITLE = "Where the parameters lie"
_ABSENT = "–"
# Hosts style tables in their own ways, and some drop a style sheet, so each cell has its style.
_CELL = "text-align:left;padding:2px 20px 2px 0;border:0;background:none;"
_BAR = "display:inline-block;height:0.6em;margin-left:6px;border-radius:2px;background:#5b8def;"
_BAR_PIXELS = 80

Section = tuple[str, dict[str, list[str]]]
"""A title, and for each label a cell in each column."""


class Table:
    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self._sheets = sheets

    def __or__(self, other: Table) -> Table:
        if not isinstance(other, Table):
            return NotImplemented
        return Table([*self._sheets, *other._sheets])

    def __repr__(self) -> str:
        lines = [["", *(printable(sheet.name) for sheet in self._sheets)]]
        for title, rows in _sections(self._sheets):
            lines += [[""], [title]] if title else []
            lines += [["  " * bool(title) + label, *cells] for label, cells in rows.items()]
        full = [line for line in lines if len(line) > 1]
        widths = [max(map(len, column)) for column in zip(*full, strict=True)]
        if len(self._sheets) == 1:
            lines[0] = lines[0][1:]
        return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        names = (sheet.name for sheet in self._sheets)
        lines = [_row("th", "", map(escape, names), "font-weight:bold")]
        for title, rows in _sections(self._sheets):
            if title:
                blanks = [""] * len(self._sheets)
                lines.append(_row("th", title, blanks, "font-weight:bold;padding-top:10px"))
            for label, cells in rows.items():
                texts = [escape(cell) for cell in cells]
                if title == SHARES_TITLE:
                    bars = (_bar(sheet.shares, label) for sheet in self._sheets)
                    texts = [text + bar for text, bar in zip(texts, bars, strict=True)]
                is_common = len(cells) > 1 and len(set(cells)) == 1
                lines.append(_row("td", label, texts, "opacity:0.65" if is_common else ""))
        return f'<table style="margin:0;border-collapse:collapse">{"".join(lines)}</table>'


def _row(tag: str, label: str, cells: Iterable[str], style: str) -> str:
    parts = (f'<{tag} style="{_CELL}{style}">{cell}</{tag}>' for cell in (escape(label), *cells))
    return f'<tr style="background:none">{"".join(parts)}</tr>'


def _bar(shares: Mapping[str, int], label: str) -> str:
    pixels = round(_BAR_PIXELS * shares[label] / sum(shares.values())) if label in shares else 0
    return f'<span style="{_BAR}width:{pixels}px"></span>' if pixels else ""


def share_rows(shares: Mapping[str, int]) -> Rows:
    """`38.6 M (31%)` for each kind of layer."""
    total = sum(shares.values())
    percents = {label: 100 * count / total for label, count in shares.items()}
    return {
        label: f"{count_text(shares[label])} ({_percent(percent)})"
        for label, percent in percents.items()
    }


def _percent(percent: float) -> str:
    if percent < 1 or 99 < percent < 100:
        return "<1%" if percent < 1 else ">99%"
    return f"{percent:.0f}%"


def _sections(sheets: Sequence[Sheet]) -> list[Section]:
    # Models of one tower each are compared row by row, whether they encode or decode.
    titles = {title for sheet in sheets for title in sheet.towers}
    is_merged = len(titles) > 1 and all(len(sheet.towers) <= 1 for sheet in sheets)
    columns = [
        {
            "": sheet.model,
            **{"Transformer" if is_merged else title: rows for title, rows in sheet.towers.items()},
            **sheet.others,
        }
        for sheet in sheets
    ]
    sections = [
        (title, _aligned([column.get(title, {}) for column in columns]))
        for title in _merged(columns)
    ]
    shares = _aligned([share_rows(sheet.shares) for sheet in sheets])
    ordered = {label: shares[label] for label in ORDER if label in shares}
    return [*sections, (SHARES_TITLE, ordered)] if ordered else sections


def _aligned(columns: Sequence[Rows]) -> dict[str, list[str]]:
    return {label: [rows.get(label, _ABSENT) for rows in columns] for label in _merged(columns)}


def _merged(orders: Iterable[Iterable[str]]) -> list[str]:
    """Every name once. A new one goes after the name that it follows in its own order."""
    merged: list[str] = []
    for order in orders:
        position = 0
        for name in order:
            if name not in merged:
                merged.insert(position, name)
            position = merged.index(name) + 1
    return merged
