"""Opens GraphDef, MetaGraphDef and SavedModel files, without TensorFlow."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory, text_format  # type: ignore[import-untyped, unused-ignore]
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

from ...ir import UNKNOWN, ModelError, Type
from ..common.extras import require
from ..common.source import HEAD_BYTES, Source, StampedFile
from .entry import WHOLE_GRAPH, Capture, Entry, Proto, choose_signature
from .format import Message, binary_message, is_checkpoint, saved_model_in, text_message
from .skeleton import skeleton
from .tensors import dtype_name, read_shape
from .weights import variable_role

_MAX_PROTO_BYTES = 2**31 - 1


def open_file(source: Source) -> Entry:
    if source.content is None:
        source = _file_in_folder(source)
    kind, proto = parse(source)
    name = source.path.stem if source.path else "graph"
    if kind != "SavedModel":
        return entry_of_proto(source, proto, name)
    if not proto.meta_graphs:
        raise source.damaged("TensorFlow", "it holds no graph")
    if source.path and name.lower() == "saved_model":
        name = source.path.parent.name
    meta = serving_graph(proto)
    entry = entry_of_proto(source, meta, name)
    entry.description = entry.description.replace("MetaGraph", "SavedModel")
    if len(proto.meta_graphs) > 1:
        tags = ", ".join(meta.meta_info_def.tags)
        entry.warnings.append(f"Of {len(proto.meta_graphs)} graphs, this is the one tagged {tags}.")
    return entry


def serving_graph(saved_model: Proto) -> Proto:
    return min(saved_model.meta_graphs, key=lambda graph: "serve" not in graph.meta_info_def.tags)


def entry_of_proto(source: Source, proto: Proto, name: str) -> Entry:
    """From a GraphDef or a MetaGraphDef."""
    if proto.DESCRIPTOR.name == "GraphDef":
        if source.signature != WHOLE_GRAPH:
            choose_signature(source, ())
        return Entry(name, "TensorFlow GraphDef", proto, file=source.content, native=source)
    info = proto.meta_info_def
    description = " ".join(filter(None, ("TensorFlow", info.tensorflow_version, "MetaGraph")))
    entry = Entry(name, description, proto.graph_def, info.stripped_op_list.op)
    entry.file, entry.native = source.content, source
    signatures = sorted(key for key in proto.signature_def if not key.startswith("__saved_model"))
    functions = _saved_functions(proto)
    chosen = choose_signature(source, dict.fromkeys([*signatures, *functions, WHOLE_GRAPH]))
    if chosen in signatures:
        signature = proto.signature_def[chosen]
        entry.signature = chosen
        entry.inputs = dict(_tensors(signature.inputs))
        entry.outputs = list(_tensors(signature.outputs))
    elif chosen in functions:
        entry.function = functions[chosen]
        entry.captures = _bound_variables(proto, functions[chosen])
    if chosen != WHOLE_GRAPH:
        entry.description += f", signature {chosen}"
    return entry


def _tensors(infos: Proto) -> list[tuple[str, str]]:
    """Tensor names and labels. A sparse or ragged tensor is several tensors."""
    found = []
    for key, info in sorted(infos.items()):
        if info.name:
            found.append((info.name, key))
        for part in ("indices", "values", "dense_shape"):
            if name := getattr(info.coo_sparse, f"{part}_tensor_name"):
                found.append((name, f"{key}.{part}"))  # noqa: PERF401
        found += [(c.name, f"{key}[{i}]") for i, c in enumerate(info.composite_tensor.components)]
    return found


def _saved_functions(meta: Proto) -> dict[str, str]:
    """By the saved object's attribute, the library function of its first trace."""
    objects = meta.object_graph_def.nodes
    library = {function.signature.name for function in meta.graph_def.library.function}
    found = {
        child.local_name: traces[0]
        for child in (objects[0].children if objects else ())
        if 0 <= child.node_id < len(objects)
        and (traces := objects[child.node_id].function.concrete_functions)
        and traces[0] in library
    }
    return {name: found[name] for name in sorted(found, key=lambda n: (n != "__call__", n))}


def _bound_variables(meta: Proto, name: str) -> dict[str, Capture]:
    objects = meta.object_graph_def.nodes
    function = next(f for f in meta.graph_def.library.function if f.signature.name == name)
    bound = meta.object_graph_def.concrete_functions[name].bound_inputs
    captures = {}
    for argument, index in zip(function.signature.input_arg[::-1], bound[::-1], strict=False):
        if 0 <= index < len(objects) and objects[index].HasField("variable"):
            variable = objects[index].variable
            held = Type(dtype_name(variable.dtype), read_shape(variable.shape))
            captures[argument.name] = Capture(f"{variable.name}:0", held, variable_role(held))
        else:
            captures[argument.name] = Capture(argument.name, UNKNOWN, "constant")
    return captures


def _file_in_folder(source: Source) -> Source:
    assert source.path is not None
    path = saved_model_in(source.path)
    if path is None:
        raise _no_graph(source, source.path)
    content = StampedFile.of(path)
    return replace(source, path=path, content=content, head=content.read(0, HEAD_BYTES))


def _no_graph(source: Source, folder: Path) -> ModelError:
    graph = max(folder.glob("*.meta"), default=None) or saved_model_in(folder.parent)
    step = (
        f"Open {graph}, which has the graph."
        if graph
        else "Restore it into its model, then pass the model or its SavedModel."
    )
    return ModelError(f"{source.label} is a checkpoint: it holds weights but no graph. {step}")


def parse(source: Source, *, whole: bool = False) -> tuple[Message, Proto]:
    """Large tensors stay in the file unless the `whole` message is wanted."""
    assert source.content is not None
    as_text = text_message(source.head)
    kind = as_text or binary_message(source.head)
    if kind is None and source.path and is_checkpoint(source):
        raise _no_graph(source, source.path.parent)
    name = source.path.name.lower() if source.path else ""
    if kind is None:
        kind = "MetaGraphDef" if name.endswith(".meta") else "GraphDef"
        kind = "SavedModel" if name.startswith("saved_model.") else kind
    if source.content.size > _MAX_PROTO_BYTES:
        raise source.damaged("TensorFlow", "it is past the 2 GB that a protocol buffer can hold")
    proto = _message_class(kind)()
    try:
        if as_text or (name.endswith(".pbtxt") and not binary_message(source.head)):
            text = source.content.read().decode("utf-8-sig")
            text_format.Parse(text, proto, allow_unknown_field=True)
        else:
            proto.ParseFromString(
                source.content.read() if whole else skeleton(source.content, kind)
            )
    except text_format.ParseError as error:
        where = f" at line {error.GetLine()}" if error.GetLine() else ""
        detail = str(error).rpartition("': ")[2][:120].rstrip(".")
        raise source.damaged("TensorFlow", f"its text is wrong{where} ({detail})") from error
    except ModelError:
        raise
    except (DecodeError, ValueError, RecursionError) as error:
        raise source.damaged("TensorFlow", f"it cannot be decoded as a {kind}") from error
    return kind, proto


@cache
def _message_class(kind: Message) -> Proto:
    if kind == "GraphDef":
        return require("tensorboard.compat.proto.graph_pb2", "tensorflow").GraphDef
    meta = require("tensorboard.compat.proto.meta_graph_pb2", "tensorflow").MetaGraphDef
    if kind == "MetaGraphDef":
        return meta
    pool = meta.DESCRIPTOR.file.pool
    with suppress(KeyError):  # The pool outlives a reload of this module.
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"graphview.{kind}"))
    # TensorBoard lacks this wrapper.
    file = descriptor_pb2.FileDescriptorProto(
        name="graphview/saved_model.proto",
        package="graphview",
        syntax="proto3",
        dependency=[meta.DESCRIPTOR.file.name],
    )
    fields = file.message_type.add(name=kind).field
    fields.add(name="saved_model_schema_version", number=1, type="TYPE_INT64")
    fields.add(
        name="meta_graphs",
        number=2,
        type="TYPE_MESSAGE",
        label="LABEL_REPEATED",
        type_name=f".{meta.DESCRIPTOR.full_name}",
    )
    added = pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name[kind])
