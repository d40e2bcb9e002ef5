"""How counts, types, constants and attributes are written."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..ir import Dim, Graph, ModelError, Shape, Tensor, Type, element_count

PREVIEW_ELEMENTS = 16
ATTRIBUTE_CHARACTERS = 2000
_SHORT_DTYPES = {"float": "f", "bfloat": "bf", "int": "i", "uint": "u", "complex": "c"}
_DTYPE = re.compile(r"^(float|bfloat|int|uint|complex)(?=\d)")
_WORD = re.compile(r"[^\W\d]\w*")


def count_text(count: float) -> str:
    """Three significant digits: `443 k`, `1.77 M`."""
    rounded = float(f"{count:.3g}")
    for size, unit in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g} {unit}"
    return f"{rounded:g}"


def plural(count: int, noun: str) -> str:
    return f"{count_text(count)} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Spells out the characters that a terminal would obey instead of showing."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def short_dtype(dtype: str) -> str:
    return _DTYPE.sub(lambda match: _SHORT_DTYPES[match[1]], dtype)


class Symbols:
    """Abbreviates the long dimension names of a model's inputs: `batch_size` becomes `B`."""

    def __init__(self, main: Graph) -> None:
        dims = [dim for value in main.inputs for dim in value.declared.shape or ()]
        outputs = [dim for value in main.outputs for dim in value.declared.shape or ()]
        taken = {w for dim in dims + outputs if isinstance(dim, str) for w in _WORD.findall(dim)}
        self.short: dict[str, str] = {}
        for name in dims:
            if isinstance(name, str) and len(name) > 3 and _WORD.fullmatch(name):
                initials = "".join(word[:1] for word in name.split("_")).upper()
                options = (initials[:1], initials, name[:3].capitalize())
                free = [option for option in options if option and option not in taken]
                if free and name not in self.short:
                    self.short[name] = free[0]
                    taken.add(free[0])
        self._texts: dict[Shape, list[str]] = {}

    def dims(self, shape: tuple[Dim, ...]) -> list[str]:
        if shape not in self._texts:
            self._texts[shape] = [self._dim(dim) for dim in shape]
        return self._texts[shape]

    def _dim(self, dim: Dim) -> str:
        if isinstance(dim, str):
            return _WORD.sub(lambda word: self.short.get(word[0], word[0]), dim).replace(" ", "")
        return "?" if dim is None else str(dim)

    def shape(self, shape: Shape) -> str:
        """`B×S×384`, or nothing for an unknown rank."""
        if shape is None:
            return ""
        dims = self.dims(shape)
        return "×".join(f"({d})" if re.search("[-+*/]", d) else d for d in dims) or "scalar"

    def type(self, type_: Type) -> str:
        """`f32[B,S,384]`."""
        if type_.container:
            return type_.container
        dims = "" if type_.shape is None else f"[{','.join(self.dims(type_.shape))}]"
        return short_dtype(type_.dtype or "") + dims


def preview(tensor: Tensor | None) -> str | None:
    """Every element of a small tensor, if that reads no file."""
    if tensor is None or not tensor.in_memory:
        return None
    size = element_count(tensor.shape)
    if size is None or size > PREVIEW_ELEMENTS:
        return None
    try:
        return attribute_text(tensor.numpy())
    except ModelError:
        return None


def attribute_text(value: Any) -> str:
    text = _text(value, quoted=False)
    return text if len(text) <= ATTRIBUTE_CHARACTERS else text[:ATTRIBUTE_CHARACTERS] + "…"


def attribute_rows(attrs: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, attribute_text(value)) for name, value in attrs.items()]


def _text(value: Any, *, quoted: bool = True) -> str:
    if isinstance(value, bytes):
        value = value[:ATTRIBUTE_CHARACTERS].decode("utf-8", "backslashreplace")
    if isinstance(value, str):
        return f'"{value}"' if quoted else value
    if isinstance(value, float):
        # Most formats store 32 bits, and 9.999999747378752e-06 should read 1e-05.
        is_narrow = abs(value) < 1e38 and float(np.float32(value)) == value
        return str(np.float32(value)) if is_narrow else repr(float(value))
    if isinstance(value, Tensor):
        dims = ",".join("?" if dim is None else str(dim) for dim in value.shape or ())
        return preview(value) or f"{short_dtype(value.dtype or 'tensor')}[{dims}]"
    if isinstance(value, Graph):
        return value.name
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return _text(value[()], quoted=quoted)
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_text, value[:ATTRIBUTE_CHARACTERS]))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {_text(item)}' for key, item in value.items())}}}"
    return str(value)
