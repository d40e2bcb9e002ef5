"""A scene's facts as the front end gets them."""

from __future__ import annotations

import logging
from weakref import WeakKeyDictionary

from ..ir import Model
from ..scene.scene import Scene
from ..scene.wire.levels import Facts
from .reading import read_findings
from .sheet import sheet_of
from .table import share_rows

_known: WeakKeyDictionary[Model, dict[bool, Facts]] = WeakKeyDictionary()
"""A run or another option makes a new scene of the same model."""


def has_facts(scene: Scene, *, final: bool) -> bool:
    """Whether `facts_of` returns at once."""
    return final in _known.get(scene.model, ())


def facts_of(scene: Scene, *, final: bool) -> Facts:
    """It changes nothing in the scene, so it needs no lock."""
    known = _known.setdefault(scene.model, {})
    if final not in known:
        known[final] = _read(scene, final)
    return known[final]


def _read(scene: Scene, final: bool) -> Facts:
    try:
        # With every operator in a box, an outline no longer knows which values lead to weights.
        drawn = None if scene.options.plumbing else scene.main.outline
        sheet = sheet_of(read_findings(scene.model, drawn, final=final))
    except Exception:
        # The picture is right without them.
        logging.getLogger("graphview").exception("Could not read the model's facts")
        return {"phrases": [], "sections": [], "shares": []}
    sections = {"Model": sheet.model, **sheet.towers, **sheet.others}
    texts = share_rows(sheet.shares)
    return {
        "phrases": list(sheet.phrases),
        "sections": [(title, list(rows.items())) for title, rows in sections.items()],
        "shares": [(label, texts[label], count) for label, count in sheet.shares.items()],
    }
