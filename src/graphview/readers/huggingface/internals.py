"""Every use of what Hugging Face's libraries do not document. Check it when they are upgraded."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ...ir import ModelError

_SEAL_LOCK = threading.RLock()


def configuration_class(model_type: str) -> Any:
    """The class that transformers ships for a type, or None. Registered ones are left out."""
    names = import_module("transformers.models.auto.configuration_auto").CONFIG_MAPPING_NAMES
    return (
        getattr(import_module("transformers"), names[model_type]) if model_type in names else None
    )


def base_class_name(model_type: str) -> str:
    """The name of the class that `AutoModel` would choose, or ""."""
    names = import_module("transformers.models.auto.modeling_auto").MODEL_MAPPING_NAMES
    found = names.get(model_type, "")
    return found if isinstance(found, str) else str(found[0])


def from_config(model_class: Any, config: Any) -> Any:
    """Unlike the constructor, it heeds the configuration's element type."""
    return model_class._from_config(config)


def loaded_names(model: Any, stored: Iterable[str]) -> dict[str, str]:
    """For each tensor that transformers would load without converting it, its name in the model."""
    loading = import_module("transformers.core_model_loading")
    steps = import_module("transformers.conversion_mapping").get_model_conversion_mapping(model)
    renamings = [step for step in steps if isinstance(step, loading.WeightRenaming)]
    converters = [step for step in steps if isinstance(step, loading.WeightConverter)]
    prefix, state = model.base_model_prefix, model.state_dict()
    names = {}
    for key in stored:
        name, converter = loading.rename_source_key(key, renamings, converters, prefix, state)
        if converter is None:
            names[key] = key if name not in state and key in state else name
    return names


@contextmanager
def sealed() -> Iterator[None]:
    """Keeps this thread from the Hub, and from loading kernels that were downloaded before.

    Some constructors fetch a backbone's configuration or a compiled kernel by themselves.
    """
    thread: int | None = threading.get_ident()

    def is_sealed() -> bool:
        return threading.get_ident() == thread

    def replace(owner: object, name: str, replacement: object) -> None:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, replacement)

    def divert(owner: object, name: str, instead: Callable[..., Any]) -> None:
        usual = getattr(owner, name)
        replace(owner, name, lambda *a, **k: (instead if is_sealed() else usual)(*a, **k))

    with _SEAL_LOCK, ExitStack() as undo:
        if find_spec("huggingface_hub"):
            constants = import_module("huggingface_hub.constants")
            was_offline = constants.HF_HUB_OFFLINE
            replace(constants, "HF_HUB_OFFLINE", _Flag(lambda: is_sealed() or bool(was_offline)))
            divert(import_module("huggingface_hub").HfApi, "repo_exists", _no_repository)
        if find_spec("transformers") and find_spec("kernels"):
            for home in ("transformers.integrations.hub_kernels", "kernels"):
                divert(import_module(home), "get_kernel", _no_kernel)
            undo.callback(_forget_missing_kernels)
        try:
            yield
        finally:
            thread = None  # A module that was imported meanwhile may keep a replacement.


class _Flag:
    """Stands for a constant that is only ever tested for truth."""

    def __init__(self, is_set: Callable[[], bool]) -> None:
        self._is_set = is_set

    def __bool__(self) -> bool:
        return self._is_set()


def _no_repository(_: object, name: str, **__: object) -> bool:
    """transformers asks this of a backbone's name, and else takes it for one of timm's."""
    if "/" in name:
        raise ModelError(
            f"This model takes its backbone from {name}, and only its own configuration is read. "
            "Build the model yourself and pass the module."
        )
    return False


def _forget_missing_kernels() -> None:
    """transformers looks for flash attention while some models are imported, and remembers."""
    for name, check in vars(import_module("transformers.utils.import_utils")).items():
        if name.startswith("is_flash_attn") and hasattr(check, "cache_clear"):
            check.cache_clear()


def _no_kernel(name: object = "", *_: object, **__: object) -> None:
    raise FileNotFoundError(f"GraphView loads no kernel from the Hub, such as {name}.")
