"""Declares WebDNN's live graphs and their dumps."""

from __future__ import annotations

from ..common.declaration import Format
from ..common.dot import is_dot

FORMAT = Format(
    "webdnn",
    "graphview.readers.webdnn.reader",
    title="WebDNN",
    sniff=lambda source: is_dot(source.head) and b"webdnn_ir" in source.head,
    classes=("webdnn.graph.graph.Graph",),
)
