"""Leaves a still picture in a notebook, for readers whose host cannot show the widget.

JupyterLab shows "model not found" for a widget whose kernel is gone, whatever else its output
holds. So the picture gets an output of its own, which the widget hides when it starts
(js/src/hosts/picture.ts). VS Code falls back to the bundle's own SVG, and Colab saves the widget.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import ipywidgets

from ...export.embedding import image_tag
from .kernel import jupyter_shell, notebook_shell

# These rules apply only in a trusted notebook, which is where a widget can take over. There the
# picture keeps the view's place but waits a moment, so that it does not flash up before the view,
# and the line "Loading widget..." takes no room. Beside an error, it has its own full height.
_PICTURE = "[data-graphview-picture]"
_OUTPUT = f".jp-OutputArea-child:has(> * > {_PICTURE})"
_STYLE = f"""
@keyframes graphview-wait {{ from, to {{ opacity: 0 }} }}
@keyframes graphview-wait-flat {{ from, to {{ height: 0; overflow: hidden }} }}
.lm-Widget > {_PICTURE} {{ animation: graphview-wait-flat 2s }}
.lm-Widget > {_PICTURE}[style] {{
  height: var(--view-height); margin: 0; overflow: auto; animation: graphview-wait 1s }}
{_OUTPUT}:has(+ * > .lm-Panel.jupyter-widgets) {_PICTURE} {{ height: auto }}
{_OUTPUT} + :has(> .lm-Panel:not(.jupyter-widgets)):not(:has(> .lm-Panel > * > *)) {{
  display: none }}
"""
_CAPTION = "A still picture. Run the cell to explore the model."


@dataclass(frozen=True)
class Still:
    widget_id: str
    name: str
    svg: str


@runtime_checkable
class Pictured(Protocol):
    def _draw_still(self) -> Still:
        """Returns the view's picture. Raises if the view is closed."""


def with_picture(bundle: Any, view: Pictured, height: int) -> Any:
    """Returns anywidget's bundle with the view's picture, and publishes that ahead of it.

    The bundle's metadata is kept, because Colab needs it.
    """
    if still := _try_drawing(view):
        data = bundle[0] if isinstance(bundle, tuple) else bundle
        data["image/svg+xml"] = still.svg
        if shell := jupyter_shell():
            _publish(shell, still, f' style="--view-height: {height}px"')
            # Readers of HTML prefer this to the SVG, which is left for LaTeX and the like.
            data["text/html"] = "<span></span>"
    return bundle


def picture_views_in_boxes() -> None:
    """Makes a displayed `ipywidgets.Box` leave a picture of each view inside it.

    ipywidgets 7 displays a box by another way, which leaves none.
    """
    if not (shell := jupyter_shell()):
        return
    formatter = shell.display_formatter.mimebundle_formatter
    if ipywidgets.Box not in formatter.type_printers:
        formatter.for_type(ipywidgets.Box, _format_box)


def _format_box(box: Any) -> Any:
    if not callable(box._repr_mimebundle_):  # It is closed.
        return None
    for view in dict.fromkeys(_views_inside(box)):
        if still := _try_drawing(view):
            _publish(notebook_shell(), still)
    return box._repr_mimebundle_(include=None, exclude=None)


def _views_inside(widget: object) -> Iterator[Pictured]:
    if isinstance(widget, ipywidgets.Box):
        for child in widget.children:
            yield from _views_inside(child)
    elif isinstance(widget, Pictured):
        yield widget


def _try_drawing(view: Pictured) -> Still | None:
    try:
        return view._draw_still()
    except Exception:
        # The live widget matters more than its stand-in.
        logging.getLogger("graphview").debug("Could not draw a still picture", exc_info=True)
        return None


def _publish(shell: Any, still: Still, attributes: str = "") -> None:
    """An image in HTML is the one form of SVG that an untrusted notebook shows."""
    html = (
        f'<div data-graphview-picture="{still.widget_id}"{attributes}><style>{_STYLE}</style>'
        f"<div><small>{_CAPTION}</small></div>{image_tag(still.svg, still.name)}</div>"
    )
    shell.display_pub.publish({"text/html": html, "text/plain": ""})
