"""Builds the model of a configuration without weights, and draws it as a live module."""

from __future__ import annotations

import traceback
from dataclasses import replace
from pathlib import Path

from ...ir import Model, ModelError
from ..common.extras import require
from ..common.source import Source, StampedFile
from .building import constructor_of
from .configuration import Configuration
from .format import CONFIG, PIPELINE
from .hub import fetch_configuration
from .internals import sealed


def read(source: Source) -> Model:
    require("torch", "huggingface")
    from ..pytorch.live.entry import read as read_module
    from .hollow import build_hollow
    from .weights import lend_weights

    configuration, folder = _configuration_of(source)
    warnings: list[str] = []
    files: list[Path] = []
    with sealed():
        try:
            module = build_hollow(constructor_of(configuration, warnings.append))
        except ModelError:
            raise
        except Exception as error:  # A configuration may hold anything.
            said = " ".join(traceback.format_exception_only(error)[0].split()).rstrip(".")
            raise ModelError(
                f"{configuration.label} cannot be built from its configuration: {said}. "
                "Check the configuration, or build the model yourself and pass the module."
            ) from error
        if folder:
            checkpoint = lend_weights(module, folder)
            warnings += checkpoint.warnings
            files += [folder / CONFIG, *checkpoint.files]
        model = read_module(Source(live=module, inputs=source.inputs))
    if configuration.is_quantised:
        warnings.append("The checkpoint is quantised. This is the model before quantisation.")
    return replace(
        model,
        description=f"{model.description}, from a configuration",
        noticed=(*dict.fromkeys(warnings), *model.noticed),
        files=tuple(files),
    )


def _configuration_of(source: Source) -> tuple[Configuration, Path | None]:
    """The configuration, and the folder that may hold its weights."""
    if source.address:
        file = StampedFile.of(fetch_configuration(source.address))
        return Configuration.of_file(source.address, file), None
    if source.content:
        folder = source.path and source.path.parent
        return Configuration.of_file(str(folder or "the data"), source.content), folder
    if source.path is None:
        return _of_object(source.live), None
    if not (source.path / CONFIG).is_file():
        parts = ", ".join(sorted(path.parent.name for path in source.path.glob(f"*/{CONFIG}")))
        raise ModelError(
            f"{source.path} holds a pipeline, as its {PIPELINE} shows. "
            f"Pass the folder of one of its parts{parts and ': '}{parts}."
        )
    file = StampedFile.of(source.path / CONFIG)
    return Configuration.of_file(str(source.path), file), source.path


def _of_object(config: object) -> Configuration:
    kind = type(config)
    configuration = Configuration.of(f"The {kind.__name__}", config.to_dict())  # type: ignore[attr-defined]
    if not kind.__module__.startswith("transformers."):
        raise configuration.needs_code("a class that transformers does not ship")
    return configuration
