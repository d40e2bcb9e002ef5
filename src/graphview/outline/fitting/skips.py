"""Finds the skips that make a level a U."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..dag import Dag


def mirrored_skips(level: Dag[Any], resamples: Sequence[bool]) -> list[tuple[int, int]]:
    """The longest series of skips that each enclose the next, outermost first.

    A skip leads around a change of resolution. Fewer than two make no U, and give an empty list.
    """
    depths = level.depths()
    changes = [depths[index] for index, flag in enumerate(resamples) if flag]
    skips = [
        (source, target)
        for target, sources in enumerate(level.before)
        for source in sources
        if source >= 0 and depths[target] - depths[source] > 1
        if any(depths[source] <= depth <= depths[target] for depth in changes)
    ]
    series: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for skip in sorted(skips, key=lambda ends: depths[ends[1]] - depths[ends[0]]):
        low, high = depths[skip[0]], depths[skip[1]]
        inner = [own for (s, t), own in series.items() if low < depths[s] and depths[t] < high]
        series[skip] = [skip, *max(inner, key=len, default=[])]
    longest = max(series.values(), key=len, default=[])
    return longest if len(longest) > 1 else []
