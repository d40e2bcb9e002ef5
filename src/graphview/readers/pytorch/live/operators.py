"""What a recording needs to know of an operator before it runs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import torch

from ....ir import OpSpec
from ..aten import aten_spec
from .internals import schema_of

Reading = Literal["decision", "number", "size"]
"""How values reach Python: as a truth value, as numbers, or as the size of a result."""

# `tolist` and `numpy` are no operators, but both start with `resolve_conj`.
_READINGS: dict[str, Reading] = {
    **dict.fromkeys(("is_nonzero", "equal", "allclose"), "decision"),
    **dict.fromkeys(("item", "_local_scalar_dense", "resolve_conj"), "number"),
    **dict.fromkeys(("nonzero_numpy", "argwhere", "_pack_padded_sequence"), "size"),
}
_SIZED_BY_VALUES = {
    "aten.where.default",
    "aten.repeat_interleave.self_Tensor",
    "aten.narrow.Tensor",
    "aten.tensor_split.tensor_indices_or_sections",
}


@dataclass(frozen=True, slots=True)
class Traits:
    name: str
    spec: OpSpec
    written: tuple[tuple[int, str], ...] = ()
    """The position and name of each argument that it writes to."""
    may_view: bool = False
    is_pointwise: bool = False
    reading: Reading | None = None

    def reading_of(self, args: tuple[Any, ...]) -> Reading | None:
        """Some operators read values only when they are given certain arguments."""
        if self.name == "index":
            is_masked = any(i is not None and i.dtype in (torch.bool, torch.uint8) for i in args[1])
            return "size" if is_masked else None
        if self.name == "one_hot":
            return "size" if len(args) < 2 or args[1] < 0 else None
        return self.reading


@cache
def traits_of(operator: Any) -> Traits:
    schema = schema_of(operator)
    if schema is None:
        return Traits(operator.__name__, aten_spec(operator.__name__))
    name, tags = operator.overloadpacket.__name__, operator.tags
    aliases = [(at, a.name, a.alias_info) for at, a in enumerate(schema.arguments) if a.alias_info]
    written = tuple((at, argument) for at, argument, alias in aliases if alias.is_write)
    is_sized = torch.Tag.dynamic_output_shape in tags or str(operator) in _SIZED_BY_VALUES
    return Traits(
        name,
        aten_spec(str(operator)),
        written,
        may_view=len(aliases) > len(written),
        is_pointwise=torch.Tag.pointwise in tags,
        reading=_READINGS.get(name, "size" if is_sized else None),
    )
