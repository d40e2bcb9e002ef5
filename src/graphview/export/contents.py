"""What an exported page holds: the view's traits, and answers prepared in advance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from ..facts import facts_of
from ..ir import ModelError, Value
from ..scene.levels import LevelWriter
from ..scene.packing import pack
from ..scene.places import Place
from ..scene.scene import Scene
from ..scene.tensors import describe_tensor, value_at
from ..scene.wire.levels import Level, Snapshot, WireBox
from ..scene.wire.messages import PageAnswers, PageDoc, PageTensor
from ..scene.wire.traits import Traits
from .privacy import shared_decorations, without_folders, without_weights
from .state import ViewState

_LEFT_OUT = ("inside", "Left out of this page. Open it in the notebook, then export again.")
_FIRST_SHAPES = "This model is too large for full shape inference, so some shapes show as unknown."


def page_contents(state: ViewState, *, weights: bool) -> tuple[Traits, PageAnswers]:
    scene = state.scene
    summary = LevelWriter(scene, final=state.final).summary()
    summary["facts"] = facts_of(scene, final=state.final)
    levels = [without_folders(level) for level in state.levels.values()]
    if not weights:
        levels = [without_weights(level) for level in levels]
    missing = {box["id"] for box in _boxes(levels) if "canOpen" in box} - state.levels.keys()
    if missing:
        levels = [_sealed(level, missing) for level in levels]
        summary["warnings"].append(
            f"This model is too large for one page, so {len(missing):,} of its groups do not open "
            "and are not searched. To include one, open it in the notebook and export again, "
            "or name it with --focus on the command line."
        )
    if scene.model.types.has_slow_pass and not state.final:
        summary["warnings"].append(_FIRST_SHAPES)

    snapshot: Snapshot = {"summary": summary, "levels": levels}
    traits: Traits = {
        **state.traits,
        "_snapshot": {"rev": 0, "data": pack(snapshot)},
        "_decorations": pack(shared_decorations(state.decorations)),
        "_log": [],
        "_batch": None,
        "_latest": 0,
        "_progress": "",
    }
    answers: PageAnswers = {"docs": _docs(scene, levels), "partial": bool(missing)}
    if state.values:
        answers["values"] = list(state.values)
    if state.maps:
        answers["maps"] = list(state.maps)
    if weights:
        answers["tensors"] = _tensors(scene, levels)
    return traits, answers


def _boxes(levels: Iterable[Level]) -> Iterator[WireBox]:
    return (box for level in levels for box in level["boxes"])


def _sealed(level: Level, missing: set[str]) -> Level:
    """A box whose inside is missing must not offer to open."""
    boxes = [box.copy() for box in level["boxes"]]
    for box in boxes:
        if box["id"] in missing:
            del box["canOpen"]
            box["facts"] = [*box.get("facts", ()), _LEFT_OUT]
    return {**level, "boxes": boxes}


def _docs(scene: Scene, levels: list[Level]) -> list[PageDoc]:
    by_source: defaultdict[Callable[[], str | None], list[str]] = defaultdict(list)
    for box in _boxes(levels):
        place = scene.find(box["id"]) if "op" in box else None
        if place and place.node and place.node.spec.doc:
            by_source[place.node.spec.doc].append(box["id"])
    by_text: defaultdict[str | None, list[str]] = defaultdict(list)
    for read, boxes in by_source.items():
        by_text[read()] += boxes
    return [{"text": text, "boxes": boxes} for text, boxes in by_text.items() if text]


def _tensors(scene: Scene, levels: list[Level]) -> list[PageTensor]:
    """Reads one tensor at a time, and each only once."""
    pins: defaultdict[Value, list[tuple[str, str]]] = defaultdict(list)
    for place, value_id in _pins_with_statistics(scene, levels):
        if value := value_at(place, value_id):
            pins[value].append((place.id, value_id))
    tensors: list[PageTensor] = []
    for value, uses in pins.items():
        try:
            tensors.append({"pins": uses, "stats": describe_tensor(value.numpy())})
        except ModelError:  # Its message may name a local path.
            tensors.append({"pins": uses})
    return tensors


def _pins_with_statistics(scene: Scene, levels: list[Level]) -> Iterator[tuple[Place, str]]:
    for level in levels:
        large = {v["id"] for v in level["values"] if "constant" in v and "preview" not in v}
        for box in level["boxes"]:
            for pin in (*box["inputs"], *box["outputs"]):
                if pin.get("value") in large and (place := scene.find(box["id"])):
                    yield place, pin["value"]
