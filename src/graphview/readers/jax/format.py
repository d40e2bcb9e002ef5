"""Declares the modules of JAX's libraries."""

from __future__ import annotations

from ..common.declaration import Format

FORMAT = Format(
    "jax",
    "graphview.readers.jax.reader",
    title="Flax or Equinox",
    classes=("flax.nnx.Module", "flax.linen.Module", "equinox.Module"),
    is_suggested=False,
)
