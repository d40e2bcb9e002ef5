"""The steps from a source to a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from ...ir import GraphBuilder, Model, ModelBuilder
from ..common.lazy import LazyMapping
from ..common.source import Source, StampedFile
from .live import live_function, origins_in
from .mil import Block, ModuleOrigin, saved_function
from .networks import blob, fill_network
from .package import Blobs, model_file
from .programs import fill_function
from .schema import CoremlDamage, model_class, settings
from .tensors import feature_type


def read(source: Source) -> Model:
    """`Model.native` is the source."""
    model = ModelBuilder(source.path.stem if source.path else "model", "Core ML")
    live: Any = source.live
    try:
        if hasattr(live, "functions"):
            model.description = "Core ML MIL program"
            default = getattr(live, "default_function_name", "")
            _functions(model, source, live.functions, default, live_function)
        else:
            spec, folder, file = _specification(source)
            origins = origins_in(getattr(live, "_mil_program", None))
            _Filler(model, Blobs(folder, file, model.warn), origins).top(spec, source)
    except (DecodeError, UnicodeDecodeError):
        raise source.damaged("Core ML", "its protobuf cannot be parsed") from None
    except CoremlDamage as damage:
        raise source.damaged("Core ML", str(damage)) from None
    return model.finish(native=source)


def _specification(source: Source) -> tuple[Any, Path | None, Path | None]:
    """The Model message, the folder from which it names its weight files, and its own file."""
    live: Any = source.live
    if hasattr(live, "get_spec"):
        return live.get_spec(), Path(live.weights_dir).parent if live.weights_dir else None, None
    if live is not None:
        return type(live).FromString(live.SerializeToString()), None, None
    path, content = source.path, source.content
    if content is None:
        assert path
        path = model_file(path)
        content = StampedFile.of(path)
    return model_class().FromString(content.read()), path.parent if path else None, path


def _entry(names: Iterable[str], default: str) -> str:
    ordered = sorted(names, key=lambda name: (name != default, name != "main", name))
    if not ordered:
        raise CoremlDamage("its program has no function")
    return ordered[0]


def _functions(
    model: ModelBuilder,
    source: Source,
    functions: Mapping[str, Any],
    default: str,
    block_of: Callable[[Any], Block],
) -> None:
    names = sorted(functions)
    if source.signature is not None and source.signature not in names:
        raise source.no_such_signature(names)
    entry = _entry(names, source.signature or default)
    if len(names) > 1:
        model.description += f", function {entry}"
    for name in sorted(names, key=lambda name: name != entry):
        graph = model.graph(name, "main" if name == entry else "function")
        fill_function(model, graph, block_of(functions[name]))


class _Filler:
    def __init__(
        self, model: ModelBuilder, blobs: Blobs, origins: Mapping[str, ModuleOrigin]
    ) -> None:
        self._model = model
        self._blobs = blobs
        self._origins = origins

    def top(self, spec: Any, source: Source) -> None:
        kind = _kind(spec)
        title = "Program" if kind == "mlProgram" else kind[0].upper() + kind[1:]
        self._model.description = f"Core ML {title}"
        if kind == "mlProgram":
            default = spec.description.defaultFunctionName
            _functions(self._model, source, spec.mlProgram.functions, default, self._block)
        elif source.signature is not None:
            raise source.no_such_signature(())
        else:
            self._fill(self._model.graph("main", "main"), spec)

    def _block(self, function: Any) -> Block:
        return saved_function(function, self._blobs, self._origins)

    def _fill(self, graph: GraphBuilder, spec: Any) -> None:
        kind = _kind(spec)
        if kind == "mlProgram":
            functions = spec.mlProgram.functions
            entry = functions[_entry(functions, spec.description.defaultFunctionName)]
            fill_function(self._model, graph, self._block(entry))
        elif kind.startswith("neuralNetwork"):
            fill_network(self._model, graph, spec, kind)
        elif kind.startswith("pipeline"):
            pipeline = spec.pipeline if kind == "pipeline" else getattr(spec, kind).pipeline
            self._stages(graph, spec, pipeline.models, list(pipeline.names))
        else:
            self._stages(graph, spec, [spec], [kind])

    def _stages(self, graph: GraphBuilder, spec: Any, stages: Any, names: list[str]) -> None:
        """A node for each model. Those that are no graph, such as trees, stay closed."""
        features = [*spec.description.input, *spec.description.state]
        graph.inputs += (graph.value(f.name, feature_type(f.type)) for f in features)
        known = {value.name: value for value in graph.inputs}
        for index, stage in enumerate(stages):
            kind = _kind(stage)
            name = names[index] if index < len(names) else f"model{index}"
            types = {f.name: feature_type(f.type) for f in stage.description.output}
            taken, returned = [f.name for f in stage.description.input], list(types)
            bodies = {}
            if kind.startswith(("mlProgram", "neuralNetwork", "pipeline")):
                body = self._model.graph(name, "function")
                self._fill(body, stage)
                bodies["model"] = body.graph
                taken, returned = [v.name for v in body.inputs], [v.name for v in body.outputs]
                types = {value.name: value.declared for value in body.outputs} | types
            outputs = [graph.value(output, types[output]) for output in returned]
            graph.node(
                kind,
                map(known.get, taken),  # An optional input may be absent.
                outputs,
                name=name,
                attrs=None if bodies else LazyMapping(settings, getattr(stage, kind)),
                bodies=bodies,
                title=name if bodies else None,
            )
            known.update(zip(returned, outputs, strict=True))
        graph.outputs += (blob(known, feature.name) for feature in spec.description.output)


def _kind(spec: Any) -> str:
    kind: str | None = spec.WhichOneof("Type")
    if kind is None:
        raise CoremlDamage("it holds no kind of model that this coremltools knows")
    return kind
