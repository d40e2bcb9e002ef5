"""Adds a still picture to a widget's output, which hosts show when they cannot show the widget."""

from __future__ import annotations

import logging
from typing import Any

from ..export.preview import preview_svg
from .capture import capture
from .feed import Feed


def with_picture(bundle: Any, widget: Any, feed: Feed) -> Any:
    """`bundle` is anywidget's data and metadata. Colab needs the latter."""
    data = bundle[0] if isinstance(bundle, tuple) else bundle
    try:
        data["image/svg+xml"] = preview_svg(capture(widget, feed, wait=False))
    except Exception:
        # The live widget matters more than its stand-in.
        logging.getLogger("graphview").debug("Could not draw a still picture", exc_info=True)
    return bundle
