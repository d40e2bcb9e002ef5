"""Chooses the class that a configuration names, from those that its library ships."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from ...ir import ModelError
from ..common.extras import require
from .configuration import Configuration
from .internals import base_class_name, configuration_class, from_config

_OLDEST_TRANSFORMERS = (5, 3)
"""Before it, a configuration could name code to load in more ways than are taken out."""
Warn = Callable[[str], None]


def constructor_of(configuration: Configuration, warn: Warn) -> Callable[[], Any]:
    """Returns a function that builds the model."""
    settings = configuration.settings
    if "model_type" in settings and "_class_name" not in settings:
        return _of_transformers(configuration, warn)
    if "_class_name" in settings:
        return _of_diffusers(configuration)
    if "architecture" in settings and "pretrained_cfg" in settings:
        return _of_timm(configuration)
    if configuration.has_own_code:
        raise configuration.needs_code("its model")
    raise ModelError(
        f"The configuration of {configuration.label} names no model_type, so it is not from "
        "transformers, diffusers or timm. Pass the model file itself."
    )


def require_transformers() -> ModuleType:
    transformers = require("transformers", "huggingface")
    if tuple(map(int, transformers.__version__.split(".")[:2])) < _OLDEST_TRANSFORMERS:
        raise ModelError(
            f"transformers {transformers.__version__} may run code that a configuration names. "
            'Run `pip install "transformers>=5.3"`, or build the model and pass the module.'
        )
    return transformers


def _of_transformers(configuration: Configuration, warn: Warn) -> Callable[[], Any]:
    transformers, label = require_transformers(), configuration.label
    settings = copy.deepcopy(configuration.settings)
    kind, listed = str(settings["model_type"]), settings.get("architectures")
    if kind == "mistral" and "layer_types" in settings:  # As `AutoConfig` reads it.
        kind = settings["model_type"] = "ministral"
    name = str(listed[0]) if isinstance(listed, list) and listed else ""
    config_class = configuration_class(kind)
    model_class = _shipped(transformers, name, transformers.PreTrainedModel)
    if configuration.has_own_code and not (config_class and (model_class or not name)):
        raise configuration.needs_code(name or f"the type {kind!r}")
    if config_class is None:
        raise _unknown(label, f"the type {kind!r}", transformers)
    if model_class is None:
        model_class = _shipped(transformers, base_class_name(kind), transformers.PreTrainedModel)
        if model_class is None:
            raise ModelError(
                f"{label} names no class that transformers has for the type {kind!r}. "
                "Set architectures in its configuration."
            )
        if name:
            warn(f"transformers has no {name}, so this is only its {model_class.__name__}.")
    if configuration.has_own_code:
        warn(
            f"{label} has code of its own, which was not run. "
            f"This is the {model_class.__name__} of transformers, which may differ."
        )
    is_untied = settings.get("tie_word_embeddings") is False

    def build() -> Any:
        model = from_config(model_class, _part_for(model_class, config_class.from_dict(settings)))
        if is_untied and getattr(model.config, "tie_word_embeddings", False):
            _untie_head(model)
        return model

    return build


def _untie_head(model: Any) -> None:
    """transformers ties every T5, and undoes that only on seeing the stored weights differ."""
    if (head := model.get_output_embeddings()) is not None:
        head.weight = copy.deepcopy(head.weight)


def _part_for(model_class: Any, config: Any) -> Any:
    """A class may be for only one part of a configuration, such as its text."""
    parts = (getattr(config, name, None) for name in config.sub_configs)
    return next((c for c in (config, *parts) if type(c) is model_class.config_class), config)


def _of_diffusers(configuration: Configuration) -> Callable[[], Any]:
    name = str(configuration.settings["_class_name"])
    diffusers = _library("diffusers", configuration)
    if model_class := _shipped(diffusers, name, diffusers.ModelMixin):
        return partial(model_class.from_config, configuration.settings)
    if configuration.has_own_code:
        raise configuration.needs_code(name)
    raise _unknown(configuration.label, f"the model {name}", diffusers)


def _of_timm(configuration: Configuration) -> Callable[[], Any]:
    timm, settings = _library("timm", configuration), configuration.settings
    name = str(settings["architecture"])
    if not timm.is_model(name):
        raise _unknown(configuration.label, f"the architecture {name!r}", timm)

    def build() -> Any:
        options = {key: settings[key] for key in ("num_classes", "global_pool") if key in settings}
        stated = settings["pretrained_cfg"]
        sizes = {key: stated[key] for key in ("input_size", "fixed_input_size") if key in stated}
        options |= settings.get("model_args") or {}
        return timm.create_model(name, pretrained=False, pretrained_cfg_overlay=sizes, **options)

    return build


def _library(name: str, configuration: Configuration) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise ModelError(
            f"{configuration.label} is a model of {name}, which cannot be imported ({error}). "
            f"Run `pip install {name}`."
        ) from error


def _shipped(library: ModuleType, name: str, base: type) -> Any:
    """The library's own model class of that name, or None."""
    found = getattr(library, name, None) if name.isidentifier() and name[0] != "_" else None
    if isinstance(found, type) and getattr(found, "is_dummy", False):
        found()  # It stands in for a class that needs another package, and raises to name that.
    is_model = isinstance(found, type) and issubclass(found, base)
    return found if is_model and found.__module__.startswith(f"{library.__name__}.") else None


def _unknown(label: str, what: str, library: ModuleType) -> ModelError:
    return ModelError(
        f"{label} is of {what}, which {library.__name__} {library.__version__} does not have. "
        f"Run `pip install --upgrade {library.__name__}`, or build it yourself and pass the module."
    )
