"""Declares Keras's files and live models."""

from __future__ import annotations

import re

from ..common.declaration import Format

# HDF5, an archive that starts with one of Keras's members, or the JSON of a model.
_START = re.compile(
    rb"\x89HDF\r\n|PK\x03\x04.{26}(metadata\.json|config\.json|model\.weights\.h5)"
    rb'|(\xef\xbb\xbf)?\s*\{.*"class_name"\s*:',
    re.DOTALL,
)

FORMAT = Format(
    "keras",
    "graphview.readers.keras.reader",
    title="Keras",
    suffixes=(".keras", ".h5", ".hdf5", ".json"),
    sniff=lambda source: bool(_START.match(source.head)),
    classes=("keras.Model", "keras.Layer", "tf_keras.Model", "tf_keras.layers.Layer"),
    abilities={
        "run": "graphview.runtime.keras",
        "time": "graphview.runtime.keras.timing",
        "train": "graphview.runtime.keras.trainer",
    },
)
