"""Notes and the tour: what a teacher adds to a view."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TypeAlias

from traitlets import TraitError

from ...scene.overlays import Highlights, is_color
from ...scene.places import Place, way_to
from ...scene.scene import Scene
from ...scene.targets import Target, Targets
from ...scene.wire.decorations import Decorations, TourStep
from ..controller import Controller
from ..feature import Feature, FeatureLayer, SentPlaces
from .anchors import Anchor, Finder, anchors_of, note_anchors

StepHighlights: TypeAlias = "Target | Mapping[str, Target] | None"


@dataclass(frozen=True)
class Step:
    """One stop of a tour.

    Args:
        target: What to open and move the camera to. None is the whole model.
        caption: What to say about it, in simple Markdown.
        highlights: A target to mark during this step, or a mapping from CSS colour to target.
    """

    target: Target | None
    caption: str
    highlights: StepHighlights = None


StepLike: TypeAlias = "Step | tuple[Target | None, str] | tuple[Target | None, str, StepHighlights]"


@dataclass(frozen=True)
class _Stop:
    target: tuple[Anchor, ...] | None
    caption: str
    highlights: Mapping[str, tuple[Anchor, ...]]


@dataclass(frozen=True)
class Lesson(FeatureLayer):
    """The notes and the tour over one scene. It is immutable, so a failed call changes nothing."""

    scene: Scene
    _: KW_ONLY
    notes: tuple[tuple[Anchor, str | None], ...] = ()
    """A later note replaces an earlier one on the same box, and None removes it."""
    stops: tuple[_Stop, ...] = ()
    kept: frozenset[str] = frozenset()
    """What was open before the tour, and so is not the tour's to close."""
    serial: int = 0

    def with_note(self, targets: Targets, target: Target, text: str | None) -> Lesson:
        if text is not None and not isinstance(text, str):
            raise TypeError(f"A note is text, or None to remove it. Got {text!r}.")
        anchors = dict.fromkeys(note_anchors(targets, target))
        if text and not anchors:
            raise ValueError("The target is empty, so there is no box to pin the note to.")
        others = [note for note in self.notes if note[0] not in anchors]
        text = text if text and text.strip() else None
        return replace(self, notes=(*others, *((anchor, text) for anchor in anchors)))

    def with_tour(
        self, targets: Targets, steps: Iterable[StepLike], expanded: Iterable[str]
    ) -> Lesson:
        if isinstance(steps, Step | str | Mapping) or not isinstance(steps, Iterable):
            raise TypeError(f"A tour is a list of steps, or [] to remove it. Got {steps!r}.")
        stops = []
        for number, step in enumerate(steps, 1):
            try:
                stops.append(_stop(targets, step))
            except (KeyError, TypeError, ValueError) as error:
                raise type(error)(f"Step {number}: {error.args[0]}") from None
        kept = frozenset(expanded) - self._closable
        return replace(self, stops=tuple(stops), kept=kept, serial=self.serial + 1)

    def checked(self, step: int | None) -> int | None:
        if step is None or 0 <= step < len(self.stops):
            return step
        if not self.stops:
            raise TraitError("This view has no tour. Call view.tour(steps) first.")
        raise TraitError(f"step is None, or from 0 to {len(self.stops) - 1}. Got {step}.")

    def expanded_at(self, step: int | None, expanded: Sequence[str]) -> list[str]:
        """What is open at a step. The browser follows the same rule, in store/tour.ts."""
        staying = [box for box in expanded if box not in self._closable]
        opening = [] if step is None else self._steps[step]["open"]
        return list(dict.fromkeys([*staying, *opening]))

    @cached_property
    def frames(self) -> list[Place]:
        shown = (frame for stop in self.stops for frame in self._opened_by(stop))
        return list(dict.fromkeys([*way_to(self._noted), *shown]))

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        if self._noted:
            decorations["notes"] = [(place.id, text) for place, text in self._noted.items()]
        if self.stops:
            closable = sorted(self._closable)
            decorations["tour"] = {"serial": self.serial, "steps": self._steps, "closes": closable}

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.scene)

    @cached_property
    def _noted(self) -> dict[Place, str]:
        texts = {p: text for anchor, text in self.notes for p in self._finder.places([anchor])}
        return {place: text for place, text in texts.items() if text}

    @cached_property
    def _steps(self) -> list[TourStep]:
        return [self._write(stop) for stop in self.stops]

    @cached_property
    def _closable(self) -> frozenset[str]:
        return frozenset(box for step in self._steps for box in step["open"]) - self.kept

    def _opened_by(self, stop: _Stop) -> list[Place]:
        places = self._finder.places(stop.target or ())
        return list(dict.fromkeys([*way_to(places), *(p for p in places if p.can_open)]))

    def _write(self, stop: _Stop) -> TourStep:
        colors = {
            place.id: color
            for color, anchors in stop.highlights.items()
            for place in self._finder.places(anchors)
        }
        step: TourStep = {
            "caption": stop.caption,
            "open": [frame.id for frame in self._opened_by(stop)],
            "highlights": Highlights(boxes=colors).over(self.scene, ()),
        }
        if stop.target is not None:
            step["boxes"] = [place.id for place in self._finder.places(stop.target)]
        return step


class Teaching(Feature):
    layer: Lesson

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.layer = Lesson(controller.scene)

    def layer_for(self, scene: Scene) -> FeatureLayer:
        return replace(self.layer, scene=scene)

    def note(self, target: Target, text: str | None) -> None:
        with self._controller.changing():
            self._show(self.layer.with_note(self._controller.targets, target, text))

    def tour(self, steps: Iterable[StepLike]) -> None:
        controller, traits = self._controller, self._controller.traits
        with controller.changing():
            lesson = self.layer.with_tour(controller.targets, steps, traits["expanded"])
            self.open_step(None)
            traits["step"] = None
            self._show(lesson)
            if lesson.stops:
                self.open_step(0)
                traits["step"] = 0

    def open_step(self, step: int | None) -> None:
        """Opens the groups of that step, and closes those that only other steps need."""
        with self._controller.changing():
            expanded = self._controller.traits["expanded"]
            self._controller.set_expanded(self.layer.expanded_at(step, expanded))

    def _show(self, lesson: Lesson) -> None:
        _ = lesson.frames  # A target that cannot be found fails here, before anything changes.
        self.layer = lesson
        self._controller.repaint()


def _stop(targets: Targets, given: object) -> _Stop:
    step = Step(*given) if isinstance(given, tuple | list) and len(given) in (2, 3) else given
    if not isinstance(step, Step):
        raise TypeError(f"A step is a Step or a tuple (target, caption). Got {given!r}.")
    if not isinstance(step.caption, str):
        raise TypeError(f"The caption is text, and comes after the target. Got {step.caption!r}.")
    target = None if step.target is None else anchors_of(targets, step.target)
    if target == ():
        raise ValueError("The target is empty. For the whole model, pass None.")
    marked = {} if step.highlights is None else step.highlights
    highlights = {}
    for color, boxes in marked.items() if isinstance(marked, Mapping) else [("gold", marked)]:
        if not is_color(color):
            raise ValueError(f"{color!r} is no CSS colour. Write highlights={{'tomato': target}}.")
        highlights[color] = anchors_of(targets, boxes)
    return _Stop(target, step.caption, highlights)
