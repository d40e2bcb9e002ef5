"""One offline page: the widget's own bundle, its state, and what a kernel would be asked."""

from __future__ import annotations

import base64
import hashlib
import json
from functools import cache
from html import escape
from pathlib import Path

from ..scene.packing import pack
from .contents import page_contents
from .state import ViewState
from .versions import add_versions

_BUNDLE = Path(__file__).parents[1] / "static" / "widget.js"

# The bundle is packed because it holds WebAssembly as text, which an HTML parser would alter.
_LOADER = """
try {
  const packed = atob(document.getElementById("bundle").textContent);
  const bytes = new Blob([Uint8Array.from(packed, (character) => character.charCodeAt(0))]);
  const unpacked = bytes.stream().pipeThrough(new DecompressionStream("deflate"));
  const source = new Blob([await new Response(unpacked).json()], { type: "text/javascript" });
  (await import(URL.createObjectURL(source))).showPage(document);
} catch (error) {
  document.querySelector("main").textContent =
    `GraphView could not start (${error.message}). Open this page in a current browser.`;
}
"""
_LOADER_HASH = base64.b64encode(hashlib.sha256(_LOADER.encode()).digest()).decode()
_POLICY = (
    f"default-src 'none'; script-src 'sha256-{_LOADER_HASH}' blob: 'wasm-unsafe-eval'; "
    "worker-src blob:; style-src 'unsafe-inline'; img-src data: blob:; "
    "base-uri 'none'; form-action 'none'"
)
_STYLE = """
html, body, main { height: 100%; margin: 0 }
main > .graphview { height: 100% !important; border: 0 !important; border-radius: 0 !important }
.gvp-resize { display: none !important }
"""


def render_html(state: ViewState, *, weights: bool = False) -> str:
    """The page is ASCII, so it reads the same however it is served or embedded."""
    traits, answers = page_contents(state, weights=weights)
    add_versions(answers, state, weights=weights)
    # Without "<", no text can end its script element or open a comment in it.
    traits_json = json.dumps(traits, separators=(",", ":")).replace("<", "\\u003c")
    page = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{escape(state.scene.model.name)} · GraphView</title>
<link rel="icon" href="data:,">
<style>{_STYLE}</style>
</head>
<body>
<main><noscript>This page needs JavaScript to draw the model.</noscript></main>
<script id="traits" type="application/json">{traits_json}</script>
<script id="answers" type="text/plain">{pack(answers)}</script>
<script id="bundle" type="text/plain">{_packed_bundle()}</script>
<script type="module">{_LOADER}</script>
</body>
</html>
"""
    return page.encode("ascii", "xmlcharrefreplace").decode()


@cache
def _packed_bundle() -> str:
    return pack(_BUNDLE.read_text(encoding="utf-8"))
