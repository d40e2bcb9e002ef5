"""The front end's light theme for DOT, as `#rrggbb`. A test keeps the two alike."""

from __future__ import annotations

import colorsys
import re
from functools import lru_cache

import webcolors

from ...scene.wire.levels import ValueInfo

WHITE, TEXT, MUTED = "#ffffff", "#1f2633", "#596377"
FRAME, FRAME_NESTED, FRAME_LINE = "#fafbfe", "#f4f6fc", "#b9c5dc"
RAMP_LOW, RAMP_HIGH = "#fff6d9", "#f2794f"
FAILED = "#e5484d"
NOTE_FILL, NOTE_LINE = "#fff4d6", "#855700"
TONES = {
    "linear": "#2f6bd8",
    "conv": "#4f55c9",
    "attention": "#c2418c",
    "recurrent": "#9449b8",
    "embedding": "#1583ad",
    "activation": "#d9543a",
    "norm": "#2c8c52",
    "pool": "#12897f",
    "reduce": "#72861a",
    "math": "#ab8100",
    "layout": "#7d8799",
    "quantize": "#a0603a",
    "control": "#c9670f",
    "constant": "#8c8577",
    "other": "#64748f",
}
LINK_TONES = {
    "float": "#828c9f",
    "half": "#4a7fdc",
    "integer": "#1a9599",
    "quantized": "#c27220",
    "bool": "#c8508f",
}
FRAME_TONES = {
    "function": TONES["conv"],
    "fusion": TONES["pool"],
    "branch": TONES["control"],
    "loop": TONES["recurrent"],
}


def link_tone(value: ValueInfo | None) -> str:
    dtype = value.get("dtype", "") if value else ""
    if dtype == "bool":
        return "bool"
    if dtype in ("f16", "bf16"):
        return "half"
    if re.match(r"q|[iuf][1-8](?!\d)", dtype):
        return "quantized"
    return "integer" if re.match(r"[iu]\d", dtype) else "float"


@lru_cache(maxsize=1024)
def mix(color: str, share: float, rest: str = WHITE) -> str:
    pairs = zip(bytes.fromhex(color[1:]), bytes.fromhex(rest[1:]), strict=True)
    return "#" + bytes(round(a * share + b * (1 - share)) for a, b in pairs).hex()


def from_css(color: str) -> str:
    """As it looks on white. What a browser would not understand is gold, as it is there."""
    color = color.lower()
    try:
        if color.startswith("#"):
            digits = color[1:] if len(color) > 5 else "".join(2 * digit for digit in color[1:])
            return mix(f"#{digits[:6]}", int(digits[6:] or "ff", 16) / 255)
        if "(" not in color:
            return str(webcolors.name_to_hex(color))
        first, second, third, alpha, *_ = [*re.findall(r"[-\d.]+%?", color), "1"]
        if color.startswith("hsl"):
            hue = float(first) / 360 % 1
            rgb = colorsys.hls_to_rgb(hue, _share(third, 100), _share(second, 100))
        else:
            rgb = _share(first, 255), _share(second, 255), _share(third, 255)
        return mix("#" + bytes(round(255 * part) for part in rgb).hex(), _share(alpha, 1))
    except ValueError:
        return "#ffd700"


def _share(number: str, whole: int) -> float:
    return min(1, max(0, float(number.rstrip("%")) / (100 if "%" in number else whole)))
