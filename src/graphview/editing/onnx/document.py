"""The versions of an edited model. They share one copy of the weights."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

from onnx import GraphProto, ModelProto

from ...ir import Model
from ...readers.common.source import Source
from ...readers.onnx.reader import OnnxSource, read

_EDITABLE = ("node", "output", "value_info")


@dataclass(frozen=True, slots=True, repr=False)
class EditedSource(OnnxSource):
    """`Model.native` of one version."""

    _document: Document
    _structure: ModelProto

    @property
    def is_live(self) -> bool:
        return False

    def proto(self) -> ModelProto:
        return self._document.whole(self._structure)


class Document:
    """One copy of a model, from which any version is made by putting in its structure.

    A structure is a `ModelProto` with only what edits touch: nodes, outputs, types and functions.
    """

    def __init__(self, model: Model, source: OnnxSource) -> None:
        self._name, self._format = model.name, model.format
        self._path, self._weight_files = source.path, source.weight_files
        self._files = model.files
        self._working = source.proto()
        if source.is_live:
            self._working = copy.copy(self._working)
        self.original = ModelProto()
        _copy_structure(self._working, self.original)

    def model(self, structure: ModelProto) -> Model:
        """Reads the version that has this structure."""
        _copy_structure(structure, self._working)
        # The reader copies the nodes, and keeps only references to weights, which never change.
        model = read(Source(self._path, live=self._working), self._weight_files)
        native = self.source(structure)
        return replace(
            model, name=self._name, format=self._format, files=self._files, native=native
        )

    def source(self, structure: ModelProto) -> EditedSource:
        """`Model.native` for the version that has this structure."""
        source = Source(self._path, live=self._working)
        return EditedSource(source, self._weight_files, self, structure)

    def whole(self, structure: ModelProto) -> ModelProto:
        """Returns a new proto of the version that has this structure, weights included."""
        proto = ModelProto()
        proto.CopyFrom(self._working)
        _copy_structure(structure, proto)
        return proto

    @property
    def fixed(self) -> ModelProto:
        """A proto in which to read what no edit changes: inputs, initializers and opsets."""
        return self._working


def _copy_structure(source: ModelProto, target: ModelProto) -> None:
    graph: GraphProto = target.graph
    for field in _EDITABLE:
        graph.ClearField(field)
        getattr(graph, field).extend(getattr(source.graph, field))
    target.ClearField("functions")
    target.functions.extend(source.functions)
