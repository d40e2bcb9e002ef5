"""What each kind of layer is: its category, meaning, ports and documentation."""

from __future__ import annotations

import inspect
import re
import sys
from functools import lru_cache, partial
from typing import get_args

from ...ir import Category, Meaning, OpSpec
from .network import Layer, LayerCall
from .operations import operation_name

_CATEGORIES: dict[Category, str] = {
    "recurrent": r".*(lstm|gru|rnn).*|bidirectional",
    "attention": r".*attention",
    "conv": r"(separable|depthwise)?conv(\dd)?(transpose)?",
    "linear": r"(einsum)?dense|(batch)?matmul(v\d)?|einsum",
    "embedding": r".*embedding",
    "norm": r".*normalization",
    "pool": r".*pool(ing)?(\dd)?",
    "activation": r"activation|.*elu6?|(log)?softmax|sigmoid|tanh|silu|softplus",
    "reduce": r"mean|sum|a?max|a?min|prod|std|var|argmax|argmin",
    "math": r"add(v2)?|sub(tract)?|mul(tiply)?|(true|real)?div(ide)?|average|m(ax|in)imum|dot"
    r"|pow(er)?|exp|log|r?sqrt|square|erf|negative|abs(olute)?|rescaling|clip|where",
    "layout": r"flatten|reshape|permute|transpose|repeatvector|concat(enate|v2)?|split|stack|pack"
    r"|(zeropadding|cropping|upsampling)\dd|getitem|stridedslice|squeeze|expanddims|resizing|shape",
}
_PATTERNS = {category: re.compile(pattern) for category, pattern in _CATEGORIES.items()}
_MEANINGS: dict[str, Meaning] = {
    **{name: name for name in get_args(Meaning)},
    **dict.fromkeys(("dense", "batchmatmulv2"), "matmul"),
    **dict.fromkeys(("divide", "truedivide", "truediv", "realdiv"), "div"),
    **dict.fromkeys(("concatenate", "concatv2"), "concat"),
    **dict.fromkeys(("flatten", "squeeze", "expanddims"), "reshape"),
    **dict.fromkeys(("randomuniform", "randomstandardnormal"), "random"),
    "addv2": "add",
    "subtract": "sub",
    "multiply": "mul",
    "power": "pow",
    "permute": "transpose",
    "embedding": "gather",
    "layernormalization": "layer_norm",
    "batchnormalization": "batch_norm",
}
_COMMUTATIVE = ("add", "addv2", "mul", "multiply", "average", "maximum", "minimum")


def category_of(layer: Layer) -> Category:
    return "other" if layer.is_custom else _category(operation_name(layer.op, layer.config))


@lru_cache(maxsize=1024)
def _category(name: str) -> Category:
    found = (category for category, pattern in _PATTERNS.items() if pattern.fullmatch(name))
    return next(found, "other")


def spec_of(call: LayerCall, weight_names: list[str]) -> OpSpec:
    layer, category = call.layer, category_of(call.layer)
    name = "" if layer.is_custom else operation_name(layer.op, layer.config)
    if name == "activation":
        name = str(layer.config.get("activation"))
    keywords = [keyword for keyword, _ in call.operands()]
    positional: tuple[str, ...] = ("query", "value", "key") if category == "attention" else ()
    if keywords.count("") == 1 and not positional:
        positional = ("inputs",)
    ports = [
        k or (positional[i] if i < len(positional) else str(i)) for i, k in enumerate(keywords)
    ]
    return OpSpec(
        category,
        _MEANINGS.get(category if category in ("conv", "attention") else name),
        (*ports, *weight_names),
        commutative=name in _COMMUTATIVE,
        doc=partial(_documentation, layer),
    )


def _documentation(layer: Layer) -> str:
    if layer.doc or layer.is_custom or layer.is_operation:
        return inspect.cleandoc(layer.doc or "")
    layers = sys.modules.get("keras.layers") or sys.modules.get("tf_keras.layers")
    found = getattr(layers, layer.op, None)
    return inspect.cleandoc(found.__doc__ or "") if isinstance(found, type) else ""
