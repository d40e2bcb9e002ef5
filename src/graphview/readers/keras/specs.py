"""What each kind of layer is: its category, meaning, ports and documentation."""

from __future__ import annotations

import inspect
import re
import sys
from dataclasses import replace
from functools import lru_cache, partial
from typing import get_args

from ...ir import Category, OpSpec
from ...ir.meanings import BinaryMeaning
from ..common.arguments import describer
from ..pytorch.aten import aten_spec
from .describing import LayerArguments, rule_of
from .meanings import layer_meaning, unwrapped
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
_TORCH_BY_POSITION = ("matmul", "mm", "bmm", "cat", "concat", "stack", "view", "reshape")
_COMMUTATIVE = ("add", "addv2", "mul", "multiply", "average", "maximum", "minimum")


def category_of(layer: Layer) -> Category:
    return "other" if layer.is_custom else _category(operation_name(layer.op, layer.config))


@lru_cache(maxsize=1024)
def _category(name: str) -> Category:
    found = (category for category, pattern in _PATTERNS.items() if pattern.fullmatch(name))
    return next(found, "other")


def spec_of(call: LayerCall, weight_names: list[str]) -> OpSpec:
    layer, category = call.layer, category_of(call.layer)
    if layer.is_torch_function:
        return _torch_spec(call)
    name, config = unwrapped(layer, layer.config)
    meaning = layer_meaning(name, config)
    keywords = [keyword for keyword, _ in call.operands()]
    positional: tuple[str, ...] = ("query", "value", "key") if category == "attention" else ()
    if name == "dotproductattention":
        positional = ("query", "key", "value")
    if keywords.count("") == 1 and not positional:
        positional = ("inputs",)
    ports = [
        k or (positional[i] if i < len(positional) else str(i)) for i, k in enumerate(keywords)
    ]
    return OpSpec(
        category,
        meaning,
        (*ports, *weight_names),
        commutative=name in _COMMUTATIVE,
        doc=partial(_documentation, layer),
        describe=describer(rule_of(name, meaning), partial(LayerArguments, call)),
    )


def _torch_spec(call: LayerCall) -> OpSpec:
    """PyTorch names its arguments otherwise, so only rules that go by position describe it."""
    name = call.layer.op
    spec = aten_spec(name)
    is_binary = spec.meaning in get_args(BinaryMeaning) and name != "rsub" and not call.kwargs
    rule = rule_of("", spec.meaning) if is_binary or name in _TORCH_BY_POSITION else None
    return replace(spec, describe=describer(rule, partial(LayerArguments, call)))


def _documentation(layer: Layer) -> str:
    if layer.doc or layer.is_custom or layer.is_operation:
        return inspect.cleandoc(layer.doc or "")
    layers = sys.modules.get("keras.layers") or sys.modules.get("tf_keras.layers")
    found = getattr(layers, layer.op, None)
    return inspect.cleandoc(found.__doc__ or "") if isinstance(found, type) else ""
