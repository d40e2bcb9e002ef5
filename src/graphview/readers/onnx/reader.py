"""Reads an ONNX source into a model, and keeps the way back to its proto."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from onnx import ModelProto

from ...gc_pause import gc_paused
from ...ir import Model, ModelBuilder
from ..common.source import Source, StampedFile
from .checks import check_nesting, checker_warning
from .external import WeightFiles
from .graphs import GraphReader
from .shapes import type_table
from .skeleton import skeleton_of_content, skeleton_of_proto
from .tensors import OnnxTensorReader
from .types import text


@dataclass(frozen=True, slots=True, repr=False)
class OnnxSource:
    """`Model.native`: the way back to the whole model, weights included."""

    _source: Source
    weight_files: WeightFiles

    @property
    def path(self) -> Path | None:
        return self._source.path

    @property
    def file(self) -> StampedFile | None:
        """The file at `path`, if it holds this very model and not the one it was edited from."""
        content = self._source.content
        return content if isinstance(content, StampedFile) else None

    @property
    def is_live(self) -> bool:
        """Whether `proto` may return a message that the caller of `load` still holds."""
        return self._source.content is None

    def proto(self) -> ModelProto:
        """The model without its external data. It may be the caller's own: copy it to edit it.

        Raises `ModelError` if the file has changed.
        """
        if self._source.content:
            return cast(ModelProto, ModelProto.FromString(self._source.content.read()))
        return cast(ModelProto, self._source.live)


def onnx_source(model: Model) -> OnnxSource:
    """The source of a model that is known to be ONNX. `abilities` refuses the others."""
    assert isinstance(model.native, OnnxSource)
    return model.native


@gc_paused()
def read(source: Source, weight_files: WeightFiles | None = None) -> Model:
    """Reads a model. An edited version passes the `weight_files` of its original."""
    weight_files = weight_files or WeightFiles(source.path)
    if source.content:
        proto, set_aside = skeleton_of_content(source, source.content)
    else:
        proto, set_aside = skeleton_of_proto(cast(ModelProto, source.live))
    if not proto.HasField("graph"):
        raise source.damaged("ONNX", "it holds no graph")
    name = source.path.stem if source.path else text(proto.graph.name) or "model"
    builder = ModelBuilder(name, "ONNX")
    tensors = OnnxTensorReader(set_aside, weight_files, builder.warn)
    graphs = GraphReader(proto, builder, tensors)
    graphs.read()
    check_nesting(graphs.definitions, builder.warn)
    builder.slow_check = partial(checker_warning, proto)
    if "" in graphs.stated_opsets:
        builder.description = f"ONNX opset {graphs.stated_opsets['']}"
    builder.files += (file.path for file in weight_files.readable)
    native = OnnxSource(source, weight_files)
    return builder.finish(type_table(graphs.definitions, tensors), native=native)
