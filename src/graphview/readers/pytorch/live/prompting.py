"""What a module's signature and configuration say about real text and images."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import torch

from ...common.encoded import DECODER_IDS, MASK, TYPES, Encoded, is_default
from .internals import uncompiled
from .usual_inputs import usual_inputs


def arguments_for(module: torch.nn.Module, encoded: Encoded) -> Any:
    """The arrays that the module takes: by name if it knows their names, and else in order."""
    module = uncompiled(module)
    usual = next(iter(usual_inputs(module)), {})
    start = _decoder_start(module.config) if DECODER_IDS in usual else None
    arrays = encoded.completed(start)
    takes = inspect.signature(module.forward).parameters
    needed = [name for name in arrays if name not in (MASK, TYPES)]
    if not all(name in takes or name in usual for name in needed) and usual.keys() <= {""}:
        required = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in takes.values())
        extra = [name for name in (MASK, TYPES) if name in arrays][: max(required - len(needed), 0)]
        return tuple(arrays[name] for name in (*needed, *extra))

    def is_wanted(name: str) -> bool:
        is_required = name in takes and takes[name].default is inspect.Parameter.empty
        is_known = name in takes or name in usual
        return is_required or (is_known and not is_default(name, arrays[name]))

    settings = {name: item for name, item in usual.items() if isinstance(item, bool)}
    return {name: array for name, array in arrays.items() if is_wanted(name)} | settings


def _decoder_start(config: Any) -> int:
    names = ("decoder_start_token_id", "bos_token_id", "pad_token_id")
    return next((id for name in names if (id := getattr(config, name, None)) is not None), 0)


def stated_config(module: torch.nn.Module) -> dict[str, Any]:
    """`id2label` and `problem_type` as transformers writes them, for a model of timm too."""
    module = uncompiled(module)
    if hasattr(config := getattr(module, "config", None), "id2label"):
        return {name: getattr(config, name, None) for name in ("id2label", "problem_type")}
    stated, data = getattr(module, "pretrained_cfg", None), sys.modules.get("timm.data")
    if not isinstance(stated, dict) or data is None:
        return {}
    names = stated.get("label_names")
    if not names and (subset := data.infer_imagenet_subset(module)):
        info = data.ImageNetInfo(subset)
        names = map(info.index_to_description, range(info.num_classes()))
    return {"id2label": dict(enumerate(names or ()))}
