"""Reads a configuration, and takes out of it whatever could load code, files or weights."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from ...ir import ModelError
from ..common.source import Content

MAX_LAYERS = 1_000
"""The deepest published models have a few hundred."""
_MAX_LABELS = 1_000_000
"""transformers makes a name for each."""
_LARGEST_FILE = 100_000_000
_LOADS_SOMETHING = re.compile(
    r"auto_map|custom_pipelines|trust_remote_code|.*implementation.*|.*kernels|kernel_config"
    r"|(use_)?pretrained(_backbone|_cfg_overlay)?|checkpoint_path|cache_dir|quantization_config"
)
_COUNTS_LAYERS = re.compile(r"(.*_)?(layers(_per_\w+)?|n_layer|depths?)")
_NAMES_A_TIMM_MODEL = ("architecture", "backbone")


@dataclass(frozen=True)
class Configuration:
    label: str
    """How a message names it."""
    settings: dict[str, Any]
    has_own_code: bool
    """Whether it refers to code in a repository."""
    is_quantised: bool

    @classmethod
    def of_file(cls, label: str, content: Content) -> Configuration:
        try:
            settings = json.loads(content.read(0, _LARGEST_FILE), object_hook=_decoded)
        except (ValueError, RecursionError) as error:
            raise ModelError(
                f"The configuration of {label} is not valid JSON: {error}. Download it again."
            ) from error
        if not isinstance(settings, dict):
            raise ModelError(f"The configuration of {label} is no JSON object. Download it again.")
        return cls.of(label, settings)

    @classmethod
    def of(cls, label: str, settings: dict[str, Any]) -> Configuration:
        dropped: set[str] = set()
        try:
            cleaned = _cleaned(label, "", settings, dropped)
        except RecursionError as error:
            raise ModelError(f"The configuration of {label} nests too deeply. Check it.") from error
        return cls(label, cleaned, "auto_map" in dropped, "quantization_config" in dropped)

    def needs_code(self, what: str) -> ModelError:
        return ModelError(
            f"{self.label} needs code from a repository for {what}, and GraphView never runs that. "
            "If you trust it, build the model yourself and pass the module."
        )


def _decoded(item: dict[str, Any]) -> Any:
    """transformers writes infinity as `{"__float__": "Infinity"}`."""
    is_float = len(item) == 1 and item.get("__float__") in ("Infinity", "-Infinity", "NaN")
    return float(item["__float__"]) if is_float else item


def _cleaned(label: str, key: str, item: Any, dropped: set[str]) -> Any:
    if isinstance(item, dict):
        if key in ("id2label", "label2id"):  # Their keys are data.
            return dict(item)
        unwanted = {name for name in item if _LOADS_SOMETHING.fullmatch(str(name))}
        dropped.update(name for name in unwanted if item[name])
        kept = (name for name in item if name not in unwanted)
        return {name: _cleaned(label, str(name), item[name], dropped) for name in kept}
    if isinstance(item, list | tuple):
        return type(item)(_cleaned(label, key, member, dropped) for member in item)
    if key in _NAMES_A_TIMM_MODEL and isinstance(item, str) and ":" in item:
        raise ModelError(
            f"{label} takes a part from {item}, and only its own configuration is read. "
            "Build the model yourself and pass the module."
        )
    is_labels = key in ("num_labels", "num_classes")
    limit = _MAX_LABELS if is_labels else MAX_LAYERS if _COUNTS_LAYERS.fullmatch(key) else None
    if limit and isinstance(item, int | float) and item > limit:
        raise ModelError(f"{label} sets {key} to {item:,}, past the limit of {limit:,}. Lower it.")
    return item
