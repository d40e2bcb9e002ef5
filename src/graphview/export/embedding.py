"""A notebook output that carries the exported page in a frame."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape

from .html import render_html
from .preview import preview_svg
from .state import ViewState

_FRAME_STYLE = (
    "display:block;box-sizing:border-box;width:100%;min-height:200px;resize:vertical;"
    "border:1px solid #8886;border-radius:8px"
)


@dataclass(frozen=True)
class Embedding:
    name: str
    _bundle: Mapping[str, str] = field(repr=False)

    def _repr_mimebundle_(self, **_options: object) -> dict[str, str]:
        return dict(self._bundle)

    def _repr_html_(self) -> str:
        return self._bundle["text/html"]


def embed(state: ViewState, *, weights: bool) -> Embedding:
    name = state.scene.model.name
    frame = (
        f'<iframe class="graphview-embed" title="{escape(name)}" allow="fullscreen" '
        f'style="{_FRAME_STYLE};height:{state.traits["height"]}px" '
        f'srcdoc="{escape(render_html(state, weights=weights))}"></iframe>'
    )
    picture = preview_svg(state)
    # Some readers prefer HTML and then strip its frames. Only there does this image show.
    hiding = "<style>iframe.graphview-embed + img { display: none !important }</style>"
    html = f"<div>{hiding}{frame}{image_tag(picture, name)}</div>"
    return Embedding(name, {"text/html": html, "image/svg+xml": picture})


def image_tag(svg: str, name: str) -> str:
    """An `img` element that holds the SVG itself."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return f'<img alt="{escape(name)}" src="{source}">'
