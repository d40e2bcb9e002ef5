"""Every use of PyTorch's private API. Check this file when PyTorch is upgraded."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import fx
from torch._ops import HigherOrderOperator, OpOverload
from torch.utils import _pytree as pytree
from torch.utils import checkpoint

__all__ = ["HigherOrderOperator", "pytree"]

_KEYS = torch._C.DispatchKey
_INTERCEPTION = torch._C.DispatchKeySet(_KEYS.PreDispatch)
_PATCHING = threading.RLock()
_SCRIPT_CONSTANTS = (bool, int, float, str, list, dict, torch.Tensor)

Handler = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]


@contextmanager
def intercepting(handler: Handler) -> Iterator[None]:
    """Hands this thread's operators to `handler`, at the point where `torch.export` takes them.

    That is above autograd, autocast and the splitting of `linear` and its like into kernels, all of
    which work as usual when the handler calls the operator. PyTorch admits only its own modes
    there, so the two methods that look for one are replaced.
    """

    def kernel(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
        with (
            torch._C._DisablePythonDispatcher(),
            torch._C._ExcludeDispatchKeyGuard(_INTERCEPTION),
            torch._C.DisableTorchFunction(),
        ):
            return handler(operator, args, kwargs)

    def inline(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
        if operator.name() in ("cond", "while_loop"):
            return handler(operator, args, kwargs)  # It calls the bodies, which are intercepted.
        return kernel(operator, *args, **kwargs)

    def is_ours(key: Any) -> bool:
        # `torch.tensor` excludes Python while it fills a new tensor.
        is_excluded = torch._C._dispatch_tls_is_dispatch_key_excluded
        return key == _KEYS.PreDispatch and not is_excluded(_KEYS.Python)

    def get_dispatch(operator: Any, key: Any) -> Any:
        return partial(kernel, operator) if is_ours(key) else usual_get(operator, key)

    def dispatch(operator: Any, key: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_ours(key):
            return inline(operator, *args, **kwargs)
        return usual_dispatch(operator, key, *args, **kwargs)

    with _PATCHING:
        usual_get, usual_dispatch = OpOverload._get_dispatch, HigherOrderOperator.dispatch
        with (
            patched(OpOverload, "_get_dispatch", get_dispatch),
            patched(HigherOrderOperator, "dispatch", dispatch),
            torch._C._EnablePythonDispatcher(),
            torch._C._IncludeDispatchKeyGuard(_KEYS.PreDispatch),
        ):
            yield


@contextmanager
def patched(owner: object, name: str, replacement: object) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, usual)


@contextmanager
def claiming_export(*, is_drawing: bool) -> Iterator[None]:
    """Sets the flags by which libraries such as transformers choose their path for an export."""
    # An export has cuDNN off, and normalisations pass that as an argument. A run needs its speed.
    has_cudnn = torch.backends.cudnn.enabled and not is_drawing
    with (
        patched(torch.compiler, "_is_compiling_flag", True),
        patched(torch.compiler, "_is_exporting_flag", True),
        patched(torch.backends.cudnn, "enabled", has_cudnn),
    ):
        yield


@contextmanager
def never_compiling() -> Iterator[None]:
    """Makes compiled code run as it was written, without the seconds that dynamo's import takes."""

    def compile_nothing(function: Any = None, **_: Any) -> Any:
        return compile_nothing if function is None else function

    with ExitStack() as stack:
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(patched(torch, "compile", compile_nothing))
        stack.enter_context(torch.jit.optimized_execution(False))
        yield


@contextmanager
def checkpoints_inlined() -> Iterator[None]:
    """Runs reentrant checkpoints as plain code. Their own backward pass would write to `.grad`."""

    def inline(function: Any, _: object, *args: Any) -> Any:
        is_tracked = any(isinstance(item, torch.Tensor) and item.requires_grad for item in args)
        with torch.set_grad_enabled(is_tracked and torch.is_grad_enabled()):
            return function(*args)

    with patched(checkpoint, "CheckpointFunction", SimpleNamespace(apply=inline)):
        yield


def is_intercepting() -> bool:
    """Whether this thread's operators are being recorded."""
    return bool(torch._C._dispatch_tls_is_dispatch_key_included(_KEYS.PreDispatch))


@contextmanager
def after_every_module(hook: Callable[..., None]) -> Iterator[None]:
    """A global forward hook that gets `kwargs`. Its handle alone would leave a trace of it."""
    modules = torch.nn.modules.module
    with modules.register_module_forward_hook(hook, with_kwargs=True) as handle:
        try:
            yield
        finally:
            modules._global_forward_hooks_with_kwargs.pop(handle.id, None)


class FusedAttentionOnMeta(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Has the meta device choose attention's kernel as the CPU does. It would spell it out."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_attention = func is torch.nn.functional.scaled_dot_product_attention
        return (_fused_attention if is_attention else func)(*args, **kwargs or {})


def _fused_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0,
    *rest: Any,
    **more: Any,
) -> Any:
    is_learned = attn_mask is not None and attn_mask.requires_grad
    if dropout_p or is_learned or query.dim() != 4 or query.shape[-1] != value.shape[-1]:
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(query, key, value, attn_mask, dropout_p, *rest, **more)
    mask = None if attn_mask is None else attn_mask.to(query.dtype)
    kernel = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    return kernel(query, key, value, attn_mask=mask)[0]


def schema_of(operator: object) -> Any:
    """An ATen operator's signature, or None for any other callable."""
    return getattr(operator, "_schema", None)


@cache
def name_in_fx(name: str) -> str:
    """What FX calls the first node of a function with this name: `and` for `__and__`."""
    return str(fx.Graph()._target_to_str(name))


def new_namespace() -> Callable[[str], str]:
    """Returns a function that numbers names as an FX graph does."""
    return partial(fx.graph._Namespace().create_name, obj=None)


def uncompiled(module: torch.nn.Module) -> torch.nn.Module:
    """The module inside `torch.compile`'s wrapper, or the module itself if it has none."""
    return module._orig_mod if is_compiled(module) else module


def is_compiled(module: torch.nn.Module) -> bool:
    return type(module).__name__ == "OptimizedModule"


def members(module: torch.nn.Module, kind: str) -> list[tuple[str, Any]]:
    """A module's own `modules`, `parameters` or `buffers`, whatever methods its class shadows."""
    return [(name, item) for name, item in getattr(module, f"_{kind}").items() if item is not None]


def script_attributes(module: torch.jit.ScriptModule) -> dict[str, Any]:
    """The attributes that a scripted or traced module keeps in C++, outside its `__dict__`."""
    native = module._c
    names = torch._C.ConcreteModuleType.from_jit_type(native._type()).get_attributes()
    return {name: native.getattr(name) for name in names}


def restore_script_attributes(module: torch.jit.ScriptModule, earlier: dict[str, Any]) -> None:
    for name, value in earlier.items():
        if isinstance(value, _SCRIPT_CONSTANTS):
            module._c.setattr(name, value)


def flattens_arguments(module: fx.GraphModule) -> bool:
    """Whether the graph takes the leaves of nested arguments, as one from an export does."""
    return hasattr(module, "_in_spec")


def is_fake(tensor: torch.Tensor) -> bool:
    """Whether the tensor is tracing's stand-in, which has a type and no data."""
    return isinstance(tensor, torch._subclasses.FakeTensor)


def is_transforming() -> bool:
    """Whether the caller is inside `vmap`, `grad` or another of `torch.func`."""
    return bool(torch._C._are_functorch_transforms_active())


def outside_transforms() -> Any:
    """A context in which operators take whole tensors as they are."""
    return torch._C._DisableFuncTorch()


def untransformed(tensor: torch.Tensor) -> torch.Tensor:
    """The whole tensor, of which `vmap` shows one example or `grad` a tracked copy."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor


@cache
def export_copies_in_dropout() -> bool:
    """Whether, in an export, dropout that is off gives a new tensor, as it did before 2.14."""
    from torch._decomp.decompositions import dropout

    return dropout(probe := torch.empty(0), 0.5, False) is not probe


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def is_autocasting() -> bool:
    return bool(torch._C._is_any_autocast_enabled() or torch.is_autocast_enabled("cpu"))


def stored_elements(tensor: torch.Tensor) -> int | None:
    """How many elements a sparse tensor stores. None for any other."""
    if tensor.layout is torch.strided or "sparse" not in str(tensor.layout):
        return None
    if tensor.is_meta or is_fake(tensor):
        return None
    return int((tensor._values() if tensor.is_sparse else tensor.values()).numel())


def version_keeper(tensor: torch.Tensor) -> Callable[[], None]:
    """Returns a function that hides later writes from autograd, which counts them."""
    if tensor.is_inference():
        return lambda: None
    return partial(torch._C._autograd._unsafe_set_version_counter, (tensor,), (tensor._version,))


def packed_class(packed: torch.ScriptObject) -> str:
    return str(packed._type().name())
