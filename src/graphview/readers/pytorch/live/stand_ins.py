"""Gives values to a model on the meta device, where its code asks for them.

What follows from the inputs alone, such as a mask, is computed on the CPU alongside. Zeros stand in
for weights and for what is computed from them.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from .operators import Traits
from .tensors import mapped, tensors_in

_LARGEST = 1 << 22
"""The most elements that are computed ahead of need, which allows a mask of 2,048 tokens."""
_META = torch.device("meta")


class FormattingAsNumbers(TorchFunctionMode):  # type: ignore[misc]
    """Lets `f"expert_{index}"` read its tensor, as PyTorch does on every other device."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__format__ and args[0].is_meta and not args[0].dim():
            return format(args[0].item(), args[1])
        return func(*args, **kwargs or {})


class StandIns:
    def __init__(self, *, has_strays: bool) -> None:
        self._has_strays = has_strays
        self._values = WeakIdKeyDictionary()

    def on_meta(self, tensor: torch.Tensor) -> torch.Tensor:
        """A twin without data, whose values are remembered."""
        if tensor.is_meta:
            return tensor
        twin = tensor.to(_META)
        self._values[twin] = tensor.detach().cpu()
        return twin

    def run(self, operator: Any, traits: Traits, args: Any, kwargs: Any, given: list[Any]) -> Any:
        has_meta = any(tensor.is_meta for tensor in given)
        if self._has_strays and has_meta and (given[0].is_meta or not traits.written):
            args, given = mapped(self.on_meta, (args, given))
            kwargs = {name: mapped(self.on_meta, item) for name, item in kwargs.items()}
        needs_values = has_meta and traits.reading_of(args)
        if not needs_values:
            try:
                result = operator(*args, **kwargs)
            except (NotImplementedError, RuntimeError) as error:
                if "meta" not in str(error).lower() or "device" in str(error).partition("meta")[0]:
                    raise
            else:
                self._compute_alongside(operator, args, kwargs, given, result)
                return result
        result = self._on_cpu(operator, args, kwargs)
        is_leaving = traits.name in ("resolve_conj", "to", "_to_copy", "copy_")
        return result if is_leaving else mapped(self.on_meta, result)

    def _compute_alongside(
        self, operator: Any, args: Any, kwargs: Any, given: list[Any], result: Any
    ) -> None:
        results = tensors_in(result)
        if not results or not results[0].is_meta:
            return
        is_known = all(not tensor.is_meta or tensor in self._values for tensor in given)
        is_discrete = not all(tensor.is_floating_point() for tensor in results)
        if (is_known or is_discrete) and all(t.numel() <= _LARGEST for t in (*given, *results)):
            with suppress(RuntimeError, IndexError):  # Zeros may not suit it.
                computed = tensors_in(self._on_cpu(operator, args, kwargs))
                for tensor, values in zip(results, computed, strict=True):
                    self._values[tensor] = values

    def _on_cpu(self, operator: Any, args: Any, kwargs: Any) -> Any:
        def moved(argument: Any) -> Any:
            is_meta = isinstance(argument, torch.device) and argument == _META
            return torch.device("cpu") if is_meta else mapped(self._values_of, argument)

        with torch.no_grad():
            return operator(*map(moved, args), **{k: moved(item) for k, item in kwargs.items()})

    def _values_of(self, tensor: torch.Tensor) -> torch.Tensor:
        if not tensor.is_meta:
            return tensor
        known = self._values.get(tensor)
        return torch.zeros_like(tensor, device="cpu") if known is None else known
