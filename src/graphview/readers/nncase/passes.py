"""Finds the IL after each pass in a dump folder, laid out as `5_Stage/7_Pass/main/End_main.il`."""

from __future__ import annotations

import filecmp
import re
from collections.abc import Iterator
from pathlib import Path

from ..common.source import Source

_NUMBERED = re.compile(r"(\d{1,9})_(.+)")
_LEVELS = 2  # Stages and their passes. Deeper folders hold the steps within a pass.
_BEFORE = ("IRImport/main.il", "main/Start_main.il", "Start/main.il", "Start_main.il")
_AFTER = ("main/End_main.il", "End/main.il", "End_main.il", "main.il")


def is_dump(source: Source) -> bool:
    return source.path is not None and any(_snapshots(source.path, (), _LEVELS))


def find_passes(source: Source) -> dict[str, Path]:
    """By label, the model as it came in and after each pass that changed it."""
    passes: dict[str, Path] = {}
    previous = None
    for label, path in _snapshots(source.path, (), _LEVELS) if source.path else ():
        if previous is None:
            passes[label or "Start"] = previous = path
        elif label and not filecmp.cmp(previous, path, shallow=False):
            passes[label] = previous = path
    return passes


def _snapshots(folder: Path, numbers: tuple[int, ...], levels: int) -> Iterator[tuple[str, Path]]:
    """Every state in order. The state before a pass has no label."""
    yield from (("", path) for path in _first(folder, _BEFORE))
    unprinted: list[str] = []
    for number, name, child in _numbered(folder) if levels else ():
        place = (*numbers, number)
        if name == "EGraphExtractPass" and unprinted:
            # Passes on an e-graph print no IL, so their work first shows when it is extracted.
            name = " + ".join(unprinted)
        label = f"{'.'.join(map(str, place))} {name}"
        if child.is_file():
            yield label.removesuffix(child.suffix), child
            continue
        yield from _snapshots(child, place, levels - 1)
        ends = _first(child, _AFTER)
        yield from ((label, path) for path in ends)
        unprinted = [] if ends or name == "EGraphConstructPass" else [*unprinted, name]
    if not numbers:
        yield from (("End", path) for path in _first(folder, _AFTER))


def _first(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [folder / name for name in names if (folder / name).is_file()][:1]


def _numbered(folder: Path) -> list[tuple[int, str, Path]]:
    return sorted(
        (int(match[1]), match[2], child)
        for child in folder.glob("[0-9]*_*")
        if (match := _NUMBERED.fullmatch(child.name))
        and (child.is_dir() or child.suffix.lower() == ".il")
    )
