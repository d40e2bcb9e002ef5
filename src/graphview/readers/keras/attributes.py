"""Makes a layer's config readable."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .network import LayerCall, LayerTensor, Weight, leaves

_HIDDEN = ("name", "module", "registered_name", "shared_object_id", "build_config")


def plain(item: Any) -> Any:
    """Undoes the tagging of what JSON cannot hold, and drops the code of lambdas."""
    if isinstance(item, list | tuple):
        return [plain(part) for part in item]
    if not isinstance(item, Mapping):
        return item
    config = item.get("config")
    match item.get("class_name"):
        case "__tuple__":
            return plain(item["items"] if config is None else config["value"])
        case "__slice__":
            return slice(config["start"], config["stop"], config["step"])  # type: ignore[index]
        case "__ellipsis__":
            return ...
        case "__lambda__":
            return "<lambda>"
        case "function":
            return config
        case "DTypePolicy" | "FloatDTypePolicy" | "Policy" if isinstance(config, Mapping):
            return config.get("name")
    # Keras 2 marks the marshalled code in `function` by a `function_type` beside it.
    return {
        key: "<lambda>" if item.get(f"{key}_type") == "lambda" else plain(part)
        for key, part in item.items()
    }


def holds_tensor(argument: Any) -> bool:
    return any(isinstance(leaf, LayerTensor | Weight) for leaf in leaves(argument))


def settings(call: LayerCall) -> dict[str, Any]:
    """The layer's config, and the keywords of the call that are no tensors."""
    keywords = {k: v for k, v in call.kwargs.items() if v is not None and not holds_tensor(v)}
    return dict(plain({**call.layer.config, **keywords}))


def attributes(call: LayerCall) -> dict[str, Any]:
    given = {f"argument {i}": plain(x) for i, x in enumerate(call.args) if not holds_tensor(x)}
    items = (settings(call) | given).items()
    return {key: _shown(item) for key, item in items if key not in _HIDDEN and item is not None}


def _shown(item: Any) -> Any:
    """An object such as an initializer reads as the call that makes it."""
    if isinstance(item, list):
        return tuple(map(_shown, item))
    if not isinstance(item, dict):
        return item if item is None or isinstance(item, str | int | float) else repr(item)
    config = item.get("config") if "class_name" in item else item
    pairs = config.items() if isinstance(config, dict) else ()
    text = ", ".join(f"{k}={_shown(v)}" for k, v in pairs if v is not None and k not in _HIDDEN)
    return f"{item['class_name']}({text})" if "class_name" in item else f"{{{text}}}"
