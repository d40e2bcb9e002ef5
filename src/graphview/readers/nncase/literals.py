"""Types, constants and properties as nncase prints them."""

from __future__ import annotations

import re

import numpy as np

from ...ir import UNKNOWN, Dim, Tensor, Type, element_count
from .program import Constant

_DTYPES = {
    "bool": "bool",
    "bf16": "bfloat16",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_TENSOR = re.compile(r"(\w+)(?:\[([^\[\]]*)\])?")
_PUNCTUATION = re.compile(r"->|[(\[{<>}\]),]")
_ELEMENT = re.compile(r"[^{},\s]+")
_ENUM = re.compile(r"([A-Za-z]\w*)\.(\w+)")
_NAMED = re.compile(r"(\w+): (.*)")


def split_list(text: str) -> list[str]:
    """Splits at the commas outside brackets."""
    pieces, start, depth = [], 0, 0
    for mark in _PUNCTUATION.finditer(text):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if mark[0] == "," and depth == 0:
            pieces.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*pieces, text[start:].strip()] if text.strip() else []


def parse_type(text: str) -> Type:
    if text in ("", "any", "Null"):
        return UNKNOWN
    match = _TENSOR.fullmatch(text)
    if match is None:
        return Type(container=text)
    dtype = _DTYPES.get(match[1], match[1])
    if match[2] in ("*", "Unranked", "Invalid", "invalid"):
        return Type(dtype)
    return Type(dtype, tuple(map(_dimension, split_list(match[2] or ""))))


def _dimension(text: str) -> Dim:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def parse_constant(text: str) -> Constant | None:
    if not (text.startswith("const(") and text.endswith(")")):
        return None
    declared, _, elements = text[len("const(") : -1].partition(" : ")
    return Constant(parse_type(declared), elements)


def tensor_of(constant: Constant) -> Tensor | None:
    """None unless every element is printed as a number."""
    dtype, shape, _ = constant.type
    words = _ELEMENT.findall(constant.text)
    if dtype is None or dtype not in _DTYPES.values() or len(words) != element_count(shape):
        return None
    try:
        with np.errstate(over="ignore"):
            array = np.array(
                [_number(word, dtype) for word in words], dtype.replace("bfloat16", "float32")
            ).reshape([dim for dim in shape or () if isinstance(dim, int)])
    except (ValueError, OverflowError):
        return None
    return Tensor(dtype, shape, array.copy, in_memory=True)


def _number(word: str, dtype: str) -> float:
    if dtype == "bool":
        return ("false", "true").index(word.lower())
    if "float" in dtype:
        return float(word.removesuffix("f").replace("∞", "inf"))
    return int(word.rstrip("UL"))


def parse_properties(op: str, text: str) -> dict[str, str]:
    """They are unquoted: `BinaryOp.Add`, `Axis: 1`, or any text."""
    if op == "Require":
        return {"message": text} if text else {}
    properties: dict[str, str] = {}
    for index, piece in enumerate(split_list(text)):
        match = _ENUM.fullmatch(piece) or _NAMED.fullmatch(piece)
        if match and match[1] not in properties:
            properties[match[1]] = match[2]
        else:
            properties[f"property {index + 1}"] = piece
    return properties
