"""Declares PyTorch's archives."""

from __future__ import annotations

import re

from ...common.declaration import Format

# A zip archive whose first member is one of PyTorch's. Only its other members tell an exported
# program from TorchScript or `torch.save`, so the reader refuses those.
_ARCHIVE = re.compile(
    rb"PK\x03\x04.{26}([^/]{0,255}/(data/|data\.pkl|models/[^/]*\.json|archive_format|code/__torch)"
    rb"|([^/]{0,255}/)?serialized_exported_program\.json)",
    re.DOTALL,
)

FORMAT = Format(
    "pt2",
    "graphview.readers.pytorch.pt2.reader",
    title="PyTorch archive",
    suffixes=(".pt2", ".pt", ".pth"),
    sniff=lambda source: bool(_ARCHIVE.match(source.head)),
    has_signatures=True,
)
