"""Leaves a still picture in a notebook, for readers whose host cannot show the widget.

JupyterLab shows "model not found" for a widget whose kernel is gone, whatever else its output
holds. So the picture gets an output of its own, which the widget hides when it starts
(js/src/hosts/picture.ts). VS Code falls back to the bundle's own SVG, and Colab saves the widget.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, runtime_checkable
from uuid import uuid4

import ipywidgets

from ...export.embedding import image_tag
from .front_end import SharedFrontEnd
from .kernel import jupyter_shell, notebook_shell
from .threads import start_thread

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
_Made = TypeVar("_Made")
_CAPTION = "A still picture. Run the cell to explore the model."


@dataclass(frozen=True)
class Still:
    widget_id: str
    name: str
    draw: Callable[[], str]
    """Returns the SVG of the view as it was when this was made."""


@runtime_checkable
class Pictured(Protocol):
    def _still(self) -> Still:
        """Returns the view's picture. Raises if the view is closed."""


def with_picture(bundle: Any, view: Pictured, height: int) -> Any:
    """Returns anywidget's bundle with the view's picture, and publishes that ahead of it.

    The bundle's metadata is kept, because Colab needs it.
    """
    data = bundle[0] if isinstance(bundle, tuple) else bundle
    shell, still = jupyter_shell(), _or_none(view._still)
    style = f' style="--view-height: {height}px"'
    if still and shell and SharedFrontEnd.is_running_in_a_page():
        _publish_when_drawn(shell, still, style)
    elif still and (svg := _or_none(still.draw)):
        data["image/svg+xml"] = svg
        if shell:
            shell.display_pub.publish(_output(still, svg, style))
    else:
        return bundle
    if shell:
        # Readers of HTML prefer this to the SVG, which is left for LaTeX and the like.
        data["text/html"] = "<span></span>"
    return bundle


def _publish_when_drawn(shell: Any, still: Still, style: str) -> None:
    """Reserves the picture's output and fills it from a thread, so that the view need not wait."""
    transient = {"display_id": uuid4().hex}

    def fill() -> None:
        if svg := _or_none(still.draw):
            output = _output(still, svg, style) | {"image/svg+xml": svg}
            shell.display_pub.publish(output, transient=transient, update=True)

    shell.display_pub.publish({"text/plain": ""}, transient=transient)
    start_thread(fill)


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
        if (still := _or_none(view._still)) and (svg := _or_none(still.draw)):
            notebook_shell().display_pub.publish(_output(still, svg))
    return box._repr_mimebundle_(include=None, exclude=None)


def _views_inside(widget: object) -> Iterator[Pictured]:
    if isinstance(widget, ipywidgets.Box):
        for child in widget.children:
            yield from _views_inside(child)
    elif isinstance(widget, Pictured):
        yield widget


def _or_none(step: Callable[[], _Made]) -> _Made | None:
    try:
        return step()
    except Exception:
        # The live widget matters more than its stand-in.
        logging.getLogger("graphview").debug("Could not draw a still picture", exc_info=True)
        return None


def _output(still: Still, svg: str, attributes: str = "") -> dict[str, str]:
    """An image in HTML is the one form of SVG that an untrusted notebook shows."""
    html = (
        f'<div data-graphview-picture="{still.widget_id}"{attributes}><style>{_STYLE}</style>'
        f"<div><small>{_CAPTION}</small></div>{image_tag(svg, still.name)}</div>"
    )
    return {"text/html": html, "text/plain": ""}
