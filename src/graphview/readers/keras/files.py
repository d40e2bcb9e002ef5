"""Opens `.keras` archives, HDF5 files and JSON configs."""

from __future__ import annotations

import json
import zipfile
import zlib
from typing import Any

from ...ir import Model, ModelBuilder, ModelError
from ..common.source import Content, Source
from .config import BrokenConfig, ConfigReader, chain
from .graphs import GraphWriter
from .network import LayerTensor
from .weights import ARCHIVE_WEIGHTS, WeightFile, text

_MAX_CONFIG_BYTES = 256 << 20
_UNREADABLE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError)
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


def read_file(source: Source, content: Content) -> Model:
    try:
        return _read(source, content)
    except ModelError:
        raise
    except RecursionError as error:
        raise source.damaged("Keras", "its config is nested too deeply") from error
    except json.JSONDecodeError as error:
        cause = f"its JSON is invalid at line {error.lineno}, column {error.colno}"
        raise source.damaged("Keras", cause) from error
    except (BrokenConfig, *_UNREADABLE) as error:
        raise source.damaged("Keras", str(error)) from error
    except UnicodeDecodeError as error:
        raise source.damaged("Keras", "it is no archive, HDF5 file or UTF-8 text") from error
    except _MALFORMED as error:
        raise source.damaged("Keras", f"its config is malformed ({error!r})") from error


def _read(source: Source, content: Content) -> Model:
    weights, version = None, None
    if source.head.startswith(b"PK"):
        entry, version, weights = _archive(source, content)
    elif source.head.startswith(b"\x89HDF"):
        weights = WeightFile(content, in_archive=False)
        with weights.open() as file:
            if "model_config" not in file.attrs:
                raise _only_weights(source)
            entry = json.loads(text(file.attrs["model_config"]))
            version = text(file.attrs.get("keras_version", ""))
    else:
        entry = json.loads(content.read().decode("utf-8-sig"))
    if not isinstance(entry, dict) or not {"class_name", "config"} <= entry.keys():
        raise ModelError(
            f"{source.label} holds JSON, but no Keras model. "
            "Pass what model.to_json() or model.save() wrote."
        )
    reader = ConfigReader()
    model = reader.layer(entry)
    description = f"Keras {version or entry.get('keras_version', '')}".strip()
    builder = ModelBuilder(source.path.stem if source.path else model.name, description)
    if model.network is None:
        builder.warn(
            f"The file does not record how the layers of {model.op} connect, because its code "
            "decides that. Load the model in Keras and pass it with inputs=."
        )
    writer = GraphWriter(
        builder, model.network or chain(model.name, LayerTensor(), "input", [model])
    )
    if weights:
        weights.attach(model, reader.members)
    return writer.finish(source)


def _archive(source: Source, content: Content) -> tuple[Any, str | None, WeightFile | None]:
    with content.open() as stream, zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
        if "config.json" not in names:
            if ARCHIVE_WEIGHTS in names:
                raise _only_weights(source)
            raise BrokenConfig("the archive has no config.json")
        metadata = _json_member(archive, "metadata.json") if "metadata.json" in names else {}
        weights = WeightFile(content, in_archive=True) if ARCHIVE_WEIGHTS in names else None
        return _json_member(archive, "config.json"), metadata.get("keras_version"), weights


def _json_member(archive: zipfile.ZipFile, name: str) -> Any:
    if archive.getinfo(name).file_size > _MAX_CONFIG_BYTES:
        raise BrokenConfig(f"its {name} exceeds the limit of {_MAX_CONFIG_BYTES >> 20} MB")
    return json.loads(archive.read(name))


def _only_weights(source: Source) -> ModelError:
    return ModelError(
        f"{source.label} holds only weights, and no graph. "
        "Save the whole model with model.save('model.keras'), or pass the live model."
    )
