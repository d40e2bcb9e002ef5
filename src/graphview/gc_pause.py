"""Keeps the garbage collector out of work that makes many objects and no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 20_000
"""The collector takes a few milliseconds to walk this many."""
_MOST_UNWALKED = 1_500_000
"""About 150 MB of objects, which may all have become garbage by the time of the next pause."""
_FROZEN_AT_START = gc.get_freeze_count()

_unwalked = 0


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses the collector. A pause inside another does nothing."""
    if not gc.isenabled():
        yield
        return
    _collect_what_is_due()
    try:
        gc.disable()
        yield
        _promote_young_objects()
    finally:
        gc.enable()


def _promote_young_objects() -> None:
    """Moves what the pause made to the oldest generation, which spares two walks over it."""
    global _unwalked
    made = gc.get_count()[0]
    # Thawing would also release what the user's program has frozen.
    if made > _MANY_OBJECTS and gc.get_freeze_count() <= _FROZEN_AT_START < _MANY_OBJECTS:
        gc.freeze()
        gc.unfreeze()
        _unwalked += made


def _collect_what_is_due() -> None:
    """Collects young garbage, so that none is promoted, and now and then all garbage.

    Python does not count promoted objects towards its next full collection, so we do.
    """
    global _unwalked
    if _unwalked > _MOST_UNWALKED:
        _unwalked = 0
        gc.collect()
    else:
        gc.collect(1)
