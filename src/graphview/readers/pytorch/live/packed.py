"""The weights and settings that quantised layers keep in opaque objects."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import torch

from .internals import packed_class, schema_of

_CONVOLUTION_SETTINGS = ("stride", "padding", "dilation", "groups")


@dataclass(frozen=True)
class Packed:
    layer: str
    """The path of the layer that the user knows, above the private modules that hold the object."""
    tensors: dict[str, torch.Tensor]
    settings: dict[str, Any] = field(default_factory=dict)

    def named(self) -> dict[str, torch.Tensor]:
        return {f"{self.layer}.{name}".lstrip("."): t for name, t in self.tensors.items()}


def unpack(packed: torch.ScriptObject, path: str, module: torch.nn.Module) -> Packed | None:
    """None for an object that holds no weights that PyTorch can unpack."""
    steps = path.split(".")
    layer = ".".join(takewhile(lambda step: not step.startswith(("_pa", "_all_")), steps))
    kind = packed_class(packed)
    if kind.startswith("Conv"):
        settings = {name: getattr(packed, name)() for name in _CONVOLUTION_SETTINGS}
        weight, bias = packed.unpack()
        if len(getattr(module, "kernel_size", ())) == 1:  # It is packed as an image of one row.
            weight = weight.squeeze(2)
            settings = {k: v if k == "groups" else v[1:] for k, v in settings.items()}
        return Packed(layer, _pair(weight, bias), settings)
    if kind == "LinearPackedParamsBase":
        return Packed(layer, _pair(*packed.__getstate__()[0]))
    if kind == "EmbeddingPackedParamsBase":
        return Packed(layer, {"weight": torch.ops.quantized.embedding_bag_unpack(packed)})
    if kind == "CellParamsBase":  # One direction of one layer of a recurrent network.
        linears = packed.__getstate__()[0][4]
        return Packed(
            layer,
            {
                f"{name}_{part}_{steps[-1]}": tensor
                for part, linear in zip(("ih", "hh"), linears, strict=False)
                for name, tensor in _pair(*linear.__getstate__()[0]).items()
            },
        )
    return None


def spelt_out(operator: Any, args: Any, kwargs: Any, known: dict[int, Packed]) -> tuple[Any, Any]:
    """An operator's arguments, with packed weights and settings in place of their objects."""
    found = [_packed_in(argument, known) for argument in args]
    if not any(found):
        return args, kwargs
    named: dict[str, Any] = {}
    for argument, given, parts in zip(schema_of(operator).arguments, args, found, strict=False):
        if not parts:
            named[argument.name] = given
        elif isinstance(given, list) or "weight" in named:  # A recurrent layer has several.
            named[argument.name] = [tensor for part in parts for tensor in part.tensors.values()]
        else:
            named |= parts[0].tensors | parts[0].settings
    return (), named | kwargs


def _packed_in(argument: Any, known: dict[int, Packed]) -> list[Packed]:
    items = argument if isinstance(argument, list) else [argument]
    return [known[hash(x)] for x in items if type(x) is torch.ScriptObject and hash(x) in known]


def _pair(weight: torch.Tensor, bias: torch.Tensor | None) -> dict[str, torch.Tensor]:
    return {"weight": weight} if bias is None else {"weight": weight, "bias": bias}
