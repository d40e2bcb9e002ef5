"""Every use of the private API of Keras 2 and 3. Check this file when Keras is upgraded."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from importlib import import_module
from typing import Any

Interceptor = Callable[[Any, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]
"""Is given the layer, the function that makes its real call, and `args` and `kwargs`."""

_MASKING = "keras.src.backend.common.masking"
# The lists of a layer to which each call adds.
_CALL_RECORDS = ("_inbound_nodes", "_outbound_nodes", "_losses")
# The packages of Keras 3 whose classes and functions only compute. `Lambda` is the one exception.
# `TFSMLayer`, `TorchModuleWrapper`, `JaxLayer` and `FlaxLayer` are defined in others.
_COMPUTING = (
    *("activations", "constraints", "dtype_policies", "initializers", "layers", "losses"),
    *("metrics", "models", "ops", "optimizers", "quantizers", "regularizers"),
)
_PATCH_LOCK = threading.Lock()
# By patched class, its own method and the interceptor of each thread that has one.
_PATCHES: dict[type, tuple[Callable[..., Any], dict[int, list[Interceptor]]]] = {}


def sublayers(layer: Any, *, recursive: bool = True) -> list[Any]:
    """The layers that a layer holds, at any depth unless told otherwise, without itself."""
    if not hasattr(layer, "_flatten_layers"):
        return []
    return list(layer._flatten_layers(include_self=False, recursive=recursive))


def bookkeeping(layer: Any) -> list[Any]:
    """The objects besides the layer itself that note the variables and layers which it makes."""
    names = ("_tracker", "_torch_params")
    held = {**vars(layer).get("_modules", {}), **vars(layer)}  # PyTorch keeps its modules apart.
    # Keras 2's initializers note their use, and warn of a second one.
    return [x for name, x in held.items() if name in names or hasattr(type(x), "_warn_reuse")]


def infers_shapes() -> bool:
    """Whether Keras 3 is calling layers on the backend's placeholders."""
    scope = sys.modules.get("keras.src.backend.common.symbolic_scope")
    return bool(scope and scope.in_symbolic_scope())


def is_symbolic(item: Any) -> bool:
    """Whether it is a tensor of the functional API, which remembers the call that made it."""
    return hasattr(item, "_keras_history")


def maker_of(tensor: Any) -> Any:
    """The layer or operation that made a symbolic tensor."""
    return tensor._keras_history[0]


def call_behind(tensor: Any) -> tuple[Any, dict[str, Any], Any]:
    """The `args`, `kwargs` and outputs of the call that made a symbolic tensor."""
    layer, index, _ = tensor._keras_history
    node = layer._inbound_nodes[index]
    if hasattr(node, "arguments"):  # Keras 3
        return node.arguments.args, node.arguments.kwargs, node.outputs
    return node.call_args, node.call_kwargs, node.outputs


def cast_as_keras_2(layer: Any, argument: Any) -> Any:
    """Casts an argument to the type that a Keras 2 layer computes in."""
    return layer._maybe_cast_inputs(argument)


def mask_of(keras: Any, tensor: Any) -> Any:
    """The mask that a tensor carries from layer to layer, or None."""
    if hasattr(keras, "ops"):
        return import_module(_MASKING).get_keras_mask(tensor)
    return getattr(tensor, "_keras_mask", None)


def with_mask(keras: Any, tensor: Any, mask: Any) -> Any:
    if mask is not None and hasattr(keras, "ops"):
        import_module(_MASKING).set_keras_mask(tensor, mask)
    elif mask is not None:
        tensor._keras_mask = mask
    return tensor


def safe_mode() -> AbstractContextManager[object]:
    """A scope for loading that outranks an earlier `enable_unsafe_deserialization()`."""
    serialization = import_module("keras.src.saving.serialization_lib")
    scope: AbstractContextManager[object] = serialization.SafeModeScope(True)
    return scope


def is_computing_module(module: str) -> bool:
    """Whether a module's name, public or private, lies in a package that only computes."""
    root, _, inner = module.replace("keras.src.", "keras.", 1).partition(".")
    return root == "keras" and inner.partition(".")[0] in _COMPUTING


def computing_names(keras: Any) -> set[str]:
    """The names of Keras 3's layers, operations and other objects that only compute."""
    public = [getattr(keras, name) for name in _COMPUTING] + [keras.optimizers.schedules]
    names = {
        name
        for package in public
        for name, item in vars(package).items()
        if callable(item) and is_computing_module(getattr(item, "__module__", ""))
    }
    # A config names the classes behind `keras.ops` and `Functional`, which are not exported.
    for module in filter(is_computing_module, list(sys.modules)):
        names.update(
            name
            for name, item in vars(sys.modules[module]).items()
            if isinstance(item, type)
            and issubclass(item, keras.Operation)
            and item.__module__ == module
        )
    return names - {"Lambda", "clone_model", "deserialize", "get", "model_from_json"}


@contextmanager
def calls_intercepted(
    base: Any, interceptor: Interceptor, *, symbolic: bool = False
) -> Iterator[None]:
    """Sends this thread's calls of all layers through `interceptor`. `base` is the `Layer` class.

    Keras has no hooks, and a `call` may make layers that nothing holds. So `Layer.__call__` is
    replaced while any thread intercepts. The calls of other threads pass straight through.
    With `symbolic`, `base` is `Operation`, and its calls on symbolic tensors are intercepted.
    """
    thread, method = threading.get_ident(), "symbolic_call" if symbolic else "__call__"
    with _PATCH_LOCK:
        if base not in _PATCHES:
            _PATCHES[base] = getattr(base, method), {}
            setattr(base, method, _dispatching(*_PATCHES[base]))
        original, by_thread = _PATCHES[base]
        by_thread.setdefault(thread, []).append(interceptor)
    try:
        yield
    finally:
        with _PATCH_LOCK:
            by_thread[thread].pop()
            if not any(by_thread.values()):
                setattr(base, method, original)
                del _PATCHES[base]


def _dispatching(
    original: Callable[..., Any], by_thread: dict[int, list[Interceptor]]
) -> Callable[..., Any]:
    @wraps(original)  # AutoGraph goes by the module's name, and leaves Keras's code alone.
    def call(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if interceptors := by_thread.get(threading.get_ident()):
            return interceptors[-1](layer, partial(original, layer), args, kwargs)
        return original(layer, *args, **kwargs)

    return call


@contextmanager
def restored(layer: Any) -> Iterator[None]:
    """On leaving, removes what calls have left on a layer and its sublayers.

    If a call built a layer, only the losses are removed, because being built relies on the rest.
    """
    before = [
        (x, dict(vars(x)), {name: len(getattr(x, name, ())) for name in _CALL_RECORDS})
        for x in (layer, *sublayers(layer))
    ]
    built = _built(layer)
    try:
        yield
    finally:
        unchanged = _built(layer) == built
        for member, state, lengths in before:
            for name in _CALL_RECORDS if unchanged else ("_losses",):
                records = getattr(member, name, [])
                while len(records) > lengths[name]:
                    records.pop()
            if unchanged:
                vars(member).clear()
                vars(member).update(state)


def _built(layer: Any) -> set[int]:
    """The ids of the layers that are built, and of their variables."""
    members = [x for x in (layer, *sublayers(layer)) if x.built]
    return {id(x) for member in members for x in (member, *_weights(member))}


def _weights(layer: Any) -> list[Any]:
    try:
        return list(layer.weights)
    except ValueError:  # Keras 2 refuses, for a layer that holds an unbuilt model.
        return []
