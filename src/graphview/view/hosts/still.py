"""Adds a still picture to a widget's output, which hosts show when they cannot show the widget."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from ...export import ViewState
from ...export.preview import preview_svg


def with_picture(bundle: Any, capture: Callable[[], ViewState]) -> Any:
    """Adds the picture to anywidget's data, and keeps its metadata, which Colab needs."""
    data = bundle[0] if isinstance(bundle, tuple) else bundle
    try:
        data["image/svg+xml"] = preview_svg(capture())
    except Exception:
        # The live widget matters more than its stand-in.
        logging.getLogger("graphview").debug("Could not draw a still picture", exc_info=True)
    return bundle
