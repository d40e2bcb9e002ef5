"""Finds the blocks that repeat in a level, one after another or side by side."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..dag import Dag
from ..tree import Leaf, walk
from .items import Item, kind_of

ALIKE = 0.9
"""The share of operators that numbered siblings need in common to be one stack."""
_WINDOWS = (1, 4, 16)
_PERIODS_TRIED = 12
_NUMBER = re.compile(r"[._@-]?\d+[a-z]?(?![a-z])")


@dataclass(frozen=True)
class Run:
    start: int
    period: int
    copies: int

    @property
    def stop(self) -> int:
        return self.start + self.period * self.copies

    def members(self) -> list[range]:
        starts = range(self.start, self.stop, self.period)
        return [range(start, start + self.period) for start in starts]


def stem(name: str) -> str:
    """A name without its numbers: `layer.3` gives `layer`."""
    return _NUMBER.sub("", name)


def family_tokens(level: Dag[Item]) -> list[int]:
    """The items' tokens, where a numbered scope that is almost like the others takes theirs."""
    tokens = [item.token for item in level.items]
    families: defaultdict[str, list[int]] = defaultdict(list)
    for index, item in enumerate(level.items):
        if item.is_named:
            families[stem(item.name)].append(index)
    for members in families.values():
        example = {tokens[index]: level.items[index] for index in members}
        if len(example) > 1:
            usual = Counter(tokens[index] for index in members).most_common(1)[0][0]
            census = _census(example[usual])
            alike = {t for t, item in example.items() if _is_alike(census, _census(item))}
            for index in members:
                tokens[index] = usual if tokens[index] in alike else tokens[index]
    return tokens


def _census(item: Item) -> Counter[Hashable]:
    leaves = (part for part in walk(item.part) if isinstance(part, Leaf))
    return Counter(kind_of(leaf.node) for leaf in leaves if leaf.node)


def _is_alike(one: Counter[Hashable], other: Counter[Hashable]) -> bool:
    return (one & other).total() >= ALIKE * (one | other).total()


def find_runs(level: Dag[Item], tokens: Sequence[int], fewest: int, is_crowded: bool) -> list[Run]:
    """Runs of at least `fewest` copies that do not overlap. Those with most operators win."""
    if len(set(tokens)) == len(tokens):
        return []
    sequence = np.array(tokens)
    crossings = level.crossings()
    sizes = np.cumsum([0, *(item.size for item in level.items)]).tolist()
    candidates = [
        (start, stop, period)
        for period in _likely_periods(sequence)
        for start, stop in _stretches(sequence, period)
        if stop - start >= fewest * period
    ]

    def worth(candidate: tuple[int, int, int]) -> tuple[int, int]:
        start, stop, period = candidate
        return sizes[start] - sizes[start + (stop - start) // period * period], period

    is_free = np.ones(len(tokens), bool)
    runs: list[Run] = []
    for start, stop, period in sorted(candidates, key=worth):
        for low, high in _spans(is_free[start:stop], 2 * period):
            low, high = start + low, start + high
            run = _best_phase(
                level, crossings, low, high, _least_period(sequence[low:high], period)
            )
            for piece in _wired_alike(level, run):
                if piece.copies >= fewest and _is_worth_stacking(level, piece, is_crowded):
                    is_free[piece.start : piece.stop] = False
                    runs.append(piece)
    return runs


def _likely_periods(sequence: np.ndarray) -> list[int]:
    """The commonest gaps between equal windows."""
    if len(sequence) <= 2 * _PERIODS_TRIED:
        return list(range(1, len(sequence) // 2 + 1))
    periods = {1}
    for width in _WINDOWS:
        windows = np.lib.stride_tricks.sliding_window_view(sequence, width)
        # Overflow is wanted: this is a hash.
        digests = windows @ (np.arange(1, width + 1) ** 7 * 2654435761)
        order = np.argsort(digests, kind="stable")
        gaps = np.diff(order)[np.diff(digests[order]) == 0]
        values, counts = np.unique(gaps, return_counts=True)
        periods.update(values[np.argsort(-counts, kind="stable")[:_PERIODS_TRIED]].tolist())
    return sorted(period for period in periods if 2 * period <= len(sequence))


def _spans(flags: np.ndarray, shortest: int) -> list[tuple[int, int]]:
    """The stretches of true flags."""
    # Most levels are tiny, where searching bytes takes a tenth of NumPy's time.
    text, wanted = flags.tobytes() + b"\0", b"\1" * shortest
    spans, high = [], 0
    while (low := text.find(wanted, high)) >= 0:
        high = text.index(0, low)
        spans.append((low, high))
    return spans


def _stretches(sequence: np.ndarray, period: int) -> list[tuple[int, int]]:
    repeats = sequence[period:] == sequence[:-period]
    return [(low, high + period) for low, high in _spans(repeats, period)]


def _least_period(stretch: np.ndarray, period: int) -> int:
    divisors = (size for size in range(1, period + 1) if period % size == 0)
    return next(size for size in divisors if np.array_equal(stretch[size:], stretch[:-size]))


def _best_phase(level: Dag[Item], crossings: list[int], low: int, high: int, period: int) -> Run:
    """The run whose members end where the fewest tensors cross, and the stream forks most."""

    def flaws(start: int) -> tuple[int, ...]:
        cut = start + period
        is_layout = level.items[cut - 1].category == "layout"
        return crossings[cut], -((high - start) // period), -len(level.after[cut - 1]), is_layout

    start = min(range(low, min(low + period, high - 2 * period + 1)), key=flaws)
    return Run(start, period, (high - start) // period)


def _wired_alike(level: Dag[Item], run: Run) -> Iterator[Run]:
    """Splits a run where its members have the same operators but other links."""
    start, wiring = run.start, None
    for member in run.members():
        first = member.start
        own = [sorted(s - first for s in level.before[i] if s >= first) for i in member]
        if wiring is not None and own != wiring:
            yield Run(start, run.period, (first - start) // run.period)
            start = first
        wiring = own
    yield Run(start, run.period, (run.stop - start) // run.period)


def _is_worth_stacking(level: Dag[Item], run: Run, is_crowded: bool) -> bool:
    member = level.items[run.start : run.start + run.period]
    size = sum(item.size for item in member)
    if run.period == 1 and not member[0].is_plain:
        is_chain = all(i - 1 in level.before[i] for i in range(run.start + 1, run.stop))
        is_layer = member[0].block is not None and member[0].block.role == "layer"
        if is_layer and not (is_crowded and is_chain):
            return False  # Layers of one width are a stage by now, and the others differ.
        stems = {stem(item.name) for item in level.items[run.start : run.stop]}
        if len(stems) == 1:
            return run.copies > 2 or size >= 4
        # Unlike names side by side, such as query, key and value, say more than a stack would.
        return is_chain and run.copies > 2
    if all(item.is_named for item in member) and len({stem(item.name) for item in member}) == 1:
        return False  # The author numbered these as one series.
    if size >= 16:
        return is_crowded or run.copies > 2
    return is_crowded and run.copies > 2 and size * run.copies >= 8


def find_twins(level: Dag[Item], places: Sequence[Hashable]) -> list[list[int]]:
    """Numbered scopes of one structure that lie side by side, as experts do.

    Twins have equal `places`, which the caller chooses so that no path joins two of them.
    """
    tokens = family_tokens(level)
    kin: defaultdict[tuple[Hashable, int, str], list[int]] = defaultdict(list)
    for index, item in enumerate(level.items):
        if not item.is_plain and (item.is_named or not item.block or item.block.role is None):
            kin[places[index], tokens[index], stem(item.name)].append(index)
    return [twins for twins in kin.values() if len(twins) > 2]
