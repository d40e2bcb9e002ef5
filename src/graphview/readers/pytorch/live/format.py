"""Declares live PyTorch modules and exported programs."""

from __future__ import annotations

from ...common.declaration import Format

FORMAT = Format(
    "torch",
    "graphview.readers.pytorch.live.entry",
    title="live PyTorch",
    classes=("torch.nn.Module", "torch.export.ExportedProgram"),
    takes_encoded=True,
    abilities={
        "run": "graphview.runtime.torch.running",
        "time": "graphview.runtime.torch.timing",
        "train": "graphview.runtime.torch.trainer",
    },
)
