"""What the controller asks of each feature of a view."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..export import ViewState
from ..scene.places import Place
from ..scene.scene import Scene
from ..scene.wire.decorations import Decorations

SentPlaces = Callable[[], Sequence[Place]]
"""Lists the boxes that front ends hold. There may be many, so it is called only if needed."""


class FeatureLayer:
    """What one feature paints over one scene. This one paints nothing."""

    follows_view = False
    """Whether it paints anew when other boxes come into view."""

    @property
    def frames(self) -> Sequence[Place]:
        """The boxes whose insides front ends need for it, each after those around it."""
        return ()

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        """Adds its overlays, highlights or notes."""


class Feature:
    """One thing that a view can do, with its state. A subclass overrides what concerns it."""

    layer = FeatureLayer()
    """What it paints over the scene on show. After changing it, call `Controller.repaint`."""

    def layer_for(self, scene: Scene) -> FeatureLayer:
        """What it would paint over another scene. This may be slow or fail, and changes nothing."""
        return self.layer

    def scene_changed(self, before: Scene) -> None:
        """Brings its traits up to date, in the message that carries the new scene."""

    def for_export(self, state: ViewState) -> ViewState:
        """Adds its share to a frozen view, or removes what should stay in the kernel."""
        return state
