"""Spares a recording the arithmetic that cannot change what is drawn.

A large operator runs once for each combination of types, which shows its result's type and any
mistake in its arguments. Later calls get a hollow result, whose memory is never filled. Integers,
such as indices and masks, are computed in full. If hollow values turn out to matter, `NeedsValues`
ends the attempt.
"""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

import torch

from .internals import is_autocasting
from .operators import Traits
from .tensors import is_plain, tensors_in
from .tracking import Tracker

_SMALL = 1 << 16
"""Computing on this many elements takes about as long as deciding not to."""
_NEVER_FAILING_ON_FLOATS = {
    *("linear", "conv", "attention", "recurrent", "embedding", "activation"),
    *("norm", "pool", "reduce", "math", "layout", "constant"),
}
# These treat each entry along the first axis alike, so an empty batch shows their result's type.
_BY_EXAMPLE = {
    *("linear", "conv1d", "conv2d", "conv3d", "max_pool2d", "avg_pool2d"),
    *("batch_norm", "layer_norm", "relu", "gelu", "silu"),
}


class Detour(BaseException):
    """Ends an attempt to record. It is no `Exception`, so that a model's own code lets it pass."""


class NeedsValues(Detour):
    pass


class _Blank(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    requires_grad: bool

    def make(self) -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=self.device)


class _Spared(torch.autograd.Function):  # type: ignore[misc]
    """Gives a hollow result a history, as a leaf that requires gradients cannot be written to."""

    @staticmethod
    def forward(_: Any, blank: _Blank, *__: torch.Tensor) -> torch.Tensor:
        return blank.make()

    @staticmethod
    def backward(*_: Any) -> NoReturn:
        raise NeedsValues


class Sparing:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._blanks: dict[object, _Blank | None] = {}

    def run(self, operator: Any, traits: Traits, args: Any, kwargs: Any, given: list[Any]) -> Any:
        hollow = [tensor for tensor in given if self._tracker.memory(tensor).is_hollow]
        if hollow and not _is_indifferent(traits, hollow):
            raise NeedsValues
        is_spared = False
        if not _is_worth_sparing(traits, given, hollow):
            result = operator(*args, **kwargs)
        else:
            key = (operator, _key(args), _key([*kwargs.items()]), torch.is_grad_enabled())
            if key not in self._blanks and (
                blank := _by_empty_batch(operator, traits, args, kwargs)
            ):
                self._blanks[key] = blank
            if blank := self._blanks.get(key):
                is_spared, result = not given[0].is_meta, _hollow(blank, traits, given)
            else:
                result = operator(*args, **kwargs)
                self._blanks[key] = self._blank_like(result, traits, given)
        if hollow or is_spared:
            for tensor in tensors_in(result):
                if not is_plain(tensor):
                    raise NeedsValues
                memory = self._tracker.memory(tensor, is_foreign=False)
                is_view = traits.may_view and memory is self._tracker.memory(given[0])
                memory.is_hollow |= not is_view
        return result

    def _blank_like(self, result: Any, traits: Traits, given: list[Any]) -> _Blank | None:
        if not (isinstance(result, torch.Tensor) and is_plain(result)):
            return None
        memory = self._tracker.memory(result, is_foreign=False)
        is_shared = any(memory is self._tracker.memory(tensor) for tensor in given)
        if result is not given[0] if traits.written else is_shared:
            return None
        return _blank(result)


def _blank(like: torch.Tensor) -> _Blank:
    return _Blank(like.shape, like.stride(), like.dtype, like.device, like.requires_grad)


def _hollow(blank: _Blank, traits: Traits, given: list[Any]) -> Any:
    if traits.written:
        return given[0]
    return _Spared.apply(blank, *given) if blank.requires_grad else blank.make()


def _is_harmless(traits: Traits) -> bool:
    """Whether no floating-point value can make it fail."""
    spec = traits.spec
    is_known = spec.category in _NEVER_FAILING_ON_FLOATS or spec.meaning == "dropout"
    return (is_known or traits.is_pointwise) and traits.name not in ("item", "_local_scalar_dense")


def _is_indifferent(traits: Traits, hollow: list[torch.Tensor]) -> bool:
    """Whether it fails or succeeds whatever these hold. Integers may be indices, or divisors."""
    if traits.may_view and traits.spec.category == "layout":
        return True
    takes_truths = traits.spec.category in ("math", "reduce")
    return _is_harmless(traits) and all(
        tensor.is_floating_point() or (takes_truths and tensor.dtype == torch.bool)
        for tensor in hollow
    )


def _is_worth_sparing(traits: Traits, given: list[Any], hollow: list[Any]) -> bool:
    if traits.may_view or not given or is_autocasting():
        return False
    if given[0].is_meta:  # Kernels for the meta device are written in Python, and are slow.
        return not traits.written and _is_harmless(traits) and all(map(is_plain, given))
    if traits.written and not (traits.is_pointwise and hollow and hollow[0] is given[0]):
        return False
    return (
        sum(tensor.numel() for tensor in given) > _SMALL
        and _is_harmless(traits)
        and all(is_plain(t) and (t.is_floating_point() or t.dtype == torch.bool) for t in given)
        and traits.spec.meaning != "gather"
        and "index" not in traits.name
    )


def _key(argument: Any) -> object:
    if isinstance(argument, torch.Tensor):
        return _blank(argument), argument.is_leaf
    if isinstance(argument, list | tuple):
        return tuple(map(_key, argument))
    return argument, type(argument)


def _by_empty_batch(operator: Any, traits: Traits, args: Any, kwargs: Any) -> _Blank | None:
    """Kernels skip some checks for an empty batch, so it is tried only on uniform arguments."""
    if traits.name not in _BY_EXAMPLE or args[0].dim() < 2 or args[0].is_meta:
        return None
    first, *rest = tensors_in(*args, *kwargs.values())
    if traits.name == "batch_norm" and any(t.shape != first.shape[1:2] for t in rest):
        return None
    for tensor in (first, *rest):
        is_alike = tensor.dtype == first.dtype and tensor.device == first.device
        if not is_alike or tensor.stride() != _dense_strides(tensor.shape):
            return None
    try:
        empty = operator(first[:0], *args[1:], **kwargs)
    except (RuntimeError, IndexError, ValueError):
        return None
    if empty.shape[0] or not all(empty.shape[1:]):
        return None
    shape = (first.shape[0], *empty.shape[1:])
    return _blank(empty)._replace(shape=shape, strides=_dense_strides(shape))


def _dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides = [1]
    for size in shape[:0:-1]:
        strides.append(strides[-1] * size)
    return tuple(strides[::-1][: len(shape)])
