"""What a layer or an operation does, from its plain name and its config."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, get_args

from ...ir import Meaning
from ...ir.meanings import ActivationMeaning, BinaryMeaning, ReductionMeaning, UnaryMeaning
from .network import Layer
from .operations import operation_name

Config = Mapping[str, Any]

# Plain names are in lower case and have no underscores.
_NAMED_ALIKE: dict[str, Meaning] = {
    meaning.replace("_", ""): meaning
    for family in (BinaryMeaning, UnaryMeaning, ActivationMeaning, ReductionMeaning)
    for meaning in get_args(family)
} | {"swish": "silu", "hardsilu": "hard_swish", "exponential": "exp", "linear": "identity"}
_PATTERNS: dict[Meaning, str] = {
    "add": "addv2",
    "sub": "subtract",
    "mul": "multiply",
    "div": "(true|real)?div(ide)?",
    "pow": "power|square",
    "neg": "negative",
    "abs": "absolute",
    "and": "logicaland",
    "or": "logicalor",
    "not": "logicalnot",
    "max": "amax",
    "min": "amin",
    "variance": "var",
    "deviation": "std",
    "max_pool": r"(global|adaptive)?maxpool(ing)?(\dd)?",
    "average_pool": r"(global|adaptive)?(average|avg)pool(ing)?(\dd)?",
    "layer_norm": "layernormalization",
    "rms_norm": "rmsnormalization",
    "batch_norm": "batchnormalization",
    "group_norm": "groupnormalization",
    "lp_norm": "unitnormalization",
    "matmul": r"(einsum)?dense|(batch)?matmul(v\d)?|einsum|dot",
    "conv": r"(separable|depthwise)?conv(\dd)?(transpose)?",
    "attention": "(multihead|group(ed)?query|dotproduct)?attention",
    "gather": "embedding|gather|take",
    "concat": "concat(enate|v2)?|stack|pack",
    "split": "split",
    "slice": r"getitem|stridedslice|cropping\dd",
    "reshape": "reshape|flatten|squeeze|expanddims",
    "transpose": "transpose|permute",
    "broadcast": "broadcastto",
    "tile": "tile",
    "repeat": "repeat",
    "pad": r"zeropadding\dd",
    "resize": r"resizing|upsampling\dd",
    "triangle": "tril|triu",
    "select": "where",
    "top_k": "topk",
    "cast": "cast",
    "dropout": r"(spatial|alpha|gaussian)?dropout(\dd)?",
    "identity": "identity",
    "detach": "stopgradient",
    "input": "inputlayer|placeholder.*",
    "shape": "shape",
    "random": "randomuniform|randomstandardnormal",
}
_CELLS: dict[str, Meaning] = {
    **{"lstm": "lstm", "gru": "gru", "simplernn": "rnn"},
    **dict.fromkeys(("convlstm1d", "convlstm2d", "convlstm3d"), "lstm"),
}


def unwrapped(layer: Layer, config: Config) -> tuple[str, Config]:
    """The plain name and the config of a layer, or of the one that it applies at each step."""
    name = "" if layer.is_custom else operation_name(layer.op, layer.config)
    if name == "timedistributed":
        inner, own = _nested(config.get("layer"))
        if _by_name(inner) in ("matmul", "conv", "max_pool", "average_pool"):
            return inner, own
    return name, config


def _nested(entry: object) -> tuple[str, Config]:
    """A layer within another's config. The name is empty unless it is one of Keras's own."""
    if not isinstance(entry, Mapping) or not isinstance(config := entry.get("config"), Mapping):
        return "", {}
    name = str(entry.get("class_name"))
    is_own = entry.get("registered_name") in (None, name) and "keras" in str(
        entry.get("module", "keras")
    )
    return name.lower() if is_own else "", config


def cells_of(name: str, config: Config) -> list[tuple[str, Config]]:
    """The stacked recurrent layers or cells within a wrapper, or else the layer itself."""
    if name in ("bidirectional", "rnn"):
        return cells_of(*_nested(config.get("layer") or config.get("cell")))
    if name == "stackedrnncells" and isinstance(cells := config.get("cells"), list):
        return list(map(_nested, cells))
    return [(name, config)]


def layer_meaning(name: str, config: Config) -> Meaning | None:
    kinds = {_CELLS.get(cell.removesuffix("cell")) for cell, _ in cells_of(name, config)}
    if kinds != {None}:
        return kinds.pop() if len(kinds) == 1 else None
    if name == "activation":
        return activation_meaning(config.get("activation"))
    if name == "relu":
        return _relu_meaning(config)
    if name == "layernormalization" and config.get("rms_scaling"):
        return None  # It divides by the standard deviation without centring, which is neither.
    return _by_name(name)


def activation_meaning(function: object) -> Meaning:
    if function is None:
        return "identity"
    return _NAMED_ALIKE.get(str(function).replace("_", ""), "other_activation")


def _relu_meaning(config: Config) -> Meaning:
    is_capped = config.get("max_value") is not None
    if config.get("threshold") or (is_capped and config.get("negative_slope")):
        return "other_activation"
    return "leaky_relu" if config.get("negative_slope") else "clip" if is_capped else "relu"


@lru_cache(maxsize=1024)
def _by_name(name: str) -> Meaning | None:
    found = (meaning for meaning, pattern in _PATTERNS.items() if re.fullmatch(pattern, name))
    return _NAMED_ALIKE.get(name) or next(found, None)
