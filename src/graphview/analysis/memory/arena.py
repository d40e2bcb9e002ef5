"""Free lists: they hand out ranges of addresses and take them back."""

from __future__ import annotations

from bisect import bisect_left, insort


class Arena:
    """Takes the bottom of the smallest block that fits. Without a capacity it grows."""

    def __init__(self, capacity: int | None = None) -> None:
        self.capacity = capacity
        self.size = capacity or 0
        self._blocks: list[tuple[int, int]] = []
        """The size and start of each free block, sorted."""
        self._end_of: dict[int, int] = {}
        self._start_of: dict[int, int] = {}
        self._add(0, self.size)

    @property
    def largest_free(self) -> int:
        return self._blocks[-1][0] if self._blocks else 0

    def allocate(self, size: int) -> int | None:
        """The offset, or None if no block fits."""
        if size == 0:
            return 0
        if size > self.largest_free:
            if self.capacity is not None:
                return None
            top, self.size = self.size, self._start_of.get(self.size, self.size) + size
            self.free(top, self.size - top)
        start = self._choose(self._blocks, bisect_left(self._blocks, (size, 0)))
        end = self._remove(start)
        offset = end - size if end - start > size and self._splits_from_top() else start
        self._add(start, offset)
        self._add(offset + size, end)
        return offset

    def free(self, offset: int, size: int) -> None:
        if size == 0:
            return
        start, end = self._start_of.get(offset, offset), offset + size
        if start < offset:
            self._remove(start)
        self._add(start, self._remove(end) if end in self._end_of else end)

    def _choose(self, blocks: list[tuple[int, int]], first_fit: int) -> int:
        return blocks[first_fit][1]

    def _splits_from_top(self) -> bool:
        """Asked once for each block that is split, and not for an exact fit."""
        return False

    def _add(self, start: int, end: int) -> None:
        if start < end:
            self._end_of[start], self._start_of[end] = end, start
            insort(self._blocks, (end - start, start))

    def _remove(self, start: int) -> int:
        end = self._end_of.pop(start)
        del self._start_of[end], self._blocks[bisect_left(self._blocks, (end - start, start))]
        return end
