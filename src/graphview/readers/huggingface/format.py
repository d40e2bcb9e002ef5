"""Declares Hugging Face's configurations: on the Hub, in a folder, or as an object."""

from __future__ import annotations

from ..common.declaration import Format
from ..common.source import Source

SCHEME = "hf"
CONFIG = "config.json"
PIPELINE = "model_index.json"


def _is_repository(source: Source) -> bool:
    return source.path is not None and any((source.path / n).is_file() for n in (CONFIG, PIPELINE))


FORMAT = Format(
    "huggingface",
    "graphview.readers.huggingface.reader",
    title="Hugging Face",
    sniff=lambda source: source.label == CONFIG and b"{" in source.head,
    folder=_is_repository,
    classes=("transformers.PretrainedConfig",),
    scheme=SCHEME,
    is_suggested=False,
    yields_to_plugins=True,
)
