"""The table of formats. It imports no reader and no framework."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..ir import Model
from .common.dot import is_dot
from .common.source import Source
from .coreml.sniff import is_coreml_file, is_coreml_package
from .hlo.sniff import is_xla
from .nncase.passes import find_passes, is_dump
from .nncase.sniff import is_nncase
from .pytorch.pt2.sniff import is_pytorch_file
from .tensorflow_signs import is_tensorflow_file, is_tensorflow_folder


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    """What `format=` calls it."""
    reader: str | Callable[[Source], Model]
    """A module with `read(source: Source) -> Model`, imported on first use, or that function."""
    suffixes: tuple[str, ...] = ()
    """In lower case. They break ties, and choose the reader that explains a damaged file."""
    sniff: Callable[[Source], bool] | None = None
    """Whether a file or bytes look like this format, judging by `Source.head`."""
    folder: Callable[[Source], bool] | None = None
    """Whether a folder holds this format."""
    classes: tuple[str, ...] = ()
    """The live objects that it reads, as `module.Class`."""
    has_signatures: bool = False
    """Whether its reader heeds `Source.signature`."""
    versions: Callable[[Source], Mapping[str, object] | None] | None = None
    """For a folder that holds a sequence of versions: each one's label and source, in order."""
    is_plugin: bool = False
    """Another package's reader is given any source that names its format."""

    def reads_object(self, live: object) -> bool:
        """Looks only in imported modules: nobody holds an instance of any other's classes."""
        for path in self.classes:
            module, _, name = path.rpartition(".")
            if isinstance(live, getattr(sys.modules.get(module), name, ())):
                return True
        return False


# A small ir_version, then the tag of another of ModelProto's fields.
_ONNX_START = re.compile(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42\x72]")

# HDF5, an archive that starts with one of Keras's members, or the JSON of a model.
_KERAS_START = re.compile(
    rb"\x89HDF\r\n|PK\x03\x04.{26}(metadata\.json|config\.json|model\.weights\.h5)"
    rb'|(\xef\xbb\xbf)?\s*\{.*"class_name"\s*:',
    re.DOTALL,
)

FORMATS = [
    # Before TensorFlow, because a Keras model may also be a tf.Module.
    Format(
        "keras",
        "graphview.readers.keras",
        suffixes=(".keras", ".h5", ".hdf5", ".json"),
        sniff=lambda source: bool(_KERAS_START.match(source.head)),
        classes=("keras.Model", "keras.Layer", "tf_keras.Model", "tf_keras.layers.Layer"),
    ),
    # Before ONNX, whose files start alike.
    Format(
        "coreml",
        "graphview.readers.coreml.reader",
        suffixes=(".mlmodel",),
        sniff=is_coreml_file,
        folder=is_coreml_package,
        classes=(
            "coremltools.models.MLModel",
            "coremltools.converters.mil.Program",
            "coremltools.proto.Model_pb2.Model",
        ),
        has_signatures=True,
    ),
    Format(
        "onnx",
        "graphview.readers.onnx",
        suffixes=(".onnx",),
        sniff=lambda source: (
            bool(_ONNX_START.match(source.head)) and not is_tensorflow_file(source)
        ),
        classes=("onnx.ModelProto",),
    ),
    Format(
        "hlo",
        "graphview.readers.hlo.reader",
        suffixes=(".hlo", ".hlo.txt", ".hlo.pb", ".hloproto.pb"),
        sniff=lambda source: is_xla(source.head),
        classes=("jax.stages.Lowered", "jax.stages.Compiled"),
    ),
    # After Keras, whose layers are instances of these classes too.
    Format(
        "tensorflow",
        "graphview.readers.tensorflow",
        suffixes=(".pb", ".pbtxt", ".meta"),
        sniff=is_tensorflow_file,
        folder=is_tensorflow_folder,
        classes=(
            "tensorflow.Module",
            "tensorflow.Graph",
            "tensorflow.python.types.core.PolymorphicFunction",
            "tensorflow.python.types.core.ConcreteFunction",
            "tensorflow.python.trackable.autotrackable.AutoTrackable",
            "tensorflow.core.framework.graph_pb2.GraphDef",
            "tensorflow.core.protobuf.meta_graph_pb2.MetaGraphDef",
        ),
        has_signatures=True,
    ),
    # After Keras, whose layers are modules on its PyTorch backend.
    Format(
        "torch",
        "graphview.readers.pytorch.live",
        classes=("torch.nn.Module", "torch.export.ExportedProgram"),
    ),
    Format(
        "tflite",
        "graphview.readers.tflite",
        suffixes=(".tflite", ".lite"),
        sniff=lambda source: source.head[4:8] == b"TFL3",
        has_signatures=True,
    ),
    Format(
        "pt2",
        "graphview.readers.pytorch.pt2.reader",
        suffixes=(".pt2", ".pt", ".pth", ".safetensors"),
        sniff=lambda source: is_pytorch_file(source.head),
        has_signatures=True,
    ),
    Format("builder", "graphview.readers.builder", classes=("graphview.Builder",)),
    Format(
        "webdnn",
        "graphview.readers.webdnn",
        sniff=lambda source: is_dot(source.head) and b"webdnn_ir" in source.head,
        classes=("webdnn.graph.graph.Graph",),
    ),
    Format(
        "nncase",
        "graphview.readers.nncase.reader",
        suffixes=(".il",),
        sniff=lambda source: is_nncase(source.head),
        folder=is_dump,
        versions=find_passes,
    ),
]
