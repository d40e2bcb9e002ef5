"""Turns one of our SVG images into a PNG or a PDF.

`worker.run_apart` runs this file as a script, so it imports nothing else of ours.
"""

import re
import sys
from pathlib import Path

_FONTS = Path(__file__).with_name("fonts")
_BEYOND_OUR_FONTS = re.compile("[^\x20-\x7e\xa0-\u017f–—•…›→−∞≠≤≥Δ√ᵀ]")
"""A letter that may need one of the machine's fonts, which are slow to load."""

_PDF_PAGE = """
#set document(date: none)
#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(sys.inputs.svg), format: "svg", width: float(sys.inputs.width) * 1pt)
"""


def size_of(svg: str) -> tuple[int, int]:
    """Returns the width and the height in pixels."""
    found = re.match(r'<svg [^>]*?\bwidth="(\d+)" height="(\d+)"', svg)
    if not found:
        raise ValueError("This is not an SVG that GraphView drew: it does not start with its size.")
    return int(found[1]), int(found[2])


def svg_to_png(svg: str, scale: float = 2) -> bytes:
    """Returns a PNG with `scale` pixels for each of the SVG's."""
    import resvg_py

    return resvg_py.svg_to_bytes(
        svg_string=svg,
        zoom=scale,
        font_dirs=[str(_FONTS)],
        skip_system_fonts=not _BEYOND_OUR_FONTS.search(svg),
    )


def svg_to_pdf(svg: str, scale: float = 1) -> bytes:
    """Returns a one-page PDF with `scale` points for each pixel. Its text stays text."""
    import typst

    fonts = typst.Fonts(
        include_system_fonts=bool(_BEYOND_OUR_FONTS.search(svg)), font_paths=[str(_FONTS)]
    )
    inputs = {"svg": svg, "width": str(size_of(svg)[0] * scale)}
    return typst.compile(_PDF_PAGE.encode(), format="pdf", font_paths=fonts, sys_inputs=inputs)


if __name__ == "__main__":
    convert = {"png": svg_to_png, "pdf": svg_to_pdf}[sys.argv[1]]
    sys.stdout.buffer.write(convert(sys.stdin.buffer.read().decode(), float(sys.argv[2])))
