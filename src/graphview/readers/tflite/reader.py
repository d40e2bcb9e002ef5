"""The steps from a source to a model."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter

from ...ir import GraphKind, Model, ModelBuilder
from ..common.limits import MAX_NESTING, check_operator_count, too_deep
from ..common.source import Content, MemoryFile, Source
from .graphs import Subgraph, fill_graph
from .operators import operator_type, read_operator
from .tables import Flatbuffer, FlatbufferDamage, Table, check_index
from .tensors import TfliteTensorReader


def read(source: Source) -> Model:
    """`Model.native` is the source, from which an interpreter can be made."""
    assert source.content
    try:
        if source.head[4:8] != b"TFL3":
            raise FlatbufferDamage("it lacks the identifier TFL3")
        with _mapped(source.content) as data:
            root = Flatbuffer(data).root()
            subgraphs = _subgraphs(root, source.content)
            signatures = _signatures(root, subgraphs)
            _check_remainder(root)
        return _build(source, subgraphs, signatures)
    except FlatbufferDamage as damage:
        raise source.damaged("TFLite", str(damage)) from None


@contextmanager
def _mapped(content: Content) -> Iterator[bytes | mmap.mmap]:
    """Mapping leaves the weights' pages unread."""
    if isinstance(content, MemoryFile):
        yield content.data
        return
    with content.open() as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _subgraphs(root: Table, content: Content) -> list[Subgraph]:
    tables = list(root.tables(2))
    if not tables:
        raise FlatbufferDamage("it holds no graph")
    check_operator_count(sum(table.vector(3, 4).size // 4 for table in tables))
    types = list(map(operator_type, root.tables(1)))
    tensors = TfliteTensorReader(root, tables, content)
    return [
        Subgraph(
            table.text(4) or (f"subgraph {index}" if index else "main"),
            [tensors.read(tensor, at) for at, tensor in enumerate(table.tables(0))],
            table.integers(1),
            table.integers(2),
            [read_operator(op, types, len(tables), content) for op in table.tables(3)],
        )
        for index, table in enumerate(tables)
    ]


def _signatures(root: Table, subgraphs: list[Subgraph]) -> dict[str, int]:
    """Each signature's subgraph. Its tensors learn the names that callers use for them."""
    signatures = {}
    for table in root.tables(7):
        index = check_index(table.number(4, "<I"), len(subgraphs), "subgraph")
        signatures[table.text(2)] = index
        tensors = subgraphs[index].tensors
        for slot, label in enumerate(("signature input", "signature output")):
            for port in table.tables(slot):
                tensor = tensors[check_index(port.number(1, "<I"), len(tensors), "tensor")]
                tensor.attrs[label] = port.text(0)
    return signatures


def _check_remainder(root: Table) -> None:
    """Nothing draws the description or the metadata, but a cut may have fallen in them."""
    root.vector(3)
    for entry in root.tables(6):
        entry.vector(0)


def _entry(source: Source, signatures: dict[str, int]) -> int:
    if source.signature is None:
        return signatures.get("serving_default", next(iter(signatures.values()), 0))
    if source.signature not in signatures:
        raise source.no_such_signature(signatures)
    return signatures[source.signature]


def _check_nesting(subgraphs: list[Subgraph]) -> None:
    callees = {
        index: {body for operator in subgraph.operators for body in operator.bodies.values()}
        for index, subgraph in enumerate(subgraphs)
    }
    depths: dict[int, int] = {}
    try:
        for index in TopologicalSorter(callees).static_order():
            depths[index] = max((depths[body] + 1 for body in callees[index]), default=0)
    except CycleError:
        raise FlatbufferDamage("a subgraph runs itself") from None
    if max(depths.values()) > MAX_NESTING:
        raise too_deep("subgraphs", MAX_NESTING)


def _build(source: Source, subgraphs: list[Subgraph], signatures: dict[str, int]) -> Model:
    _check_nesting(subgraphs)
    entry = _entry(source, signatures)
    names = {index: key for key, index in signatures.items()}
    description = f"TFLite, signature {names[entry]}" if len(names) > 1 else "TFLite"
    model = ModelBuilder(source.path.stem if source.path else "model", description)
    operators = [operator for subgraph in subgraphs for operator in subgraph.operators]
    kinds: dict[int, GraphKind] = {
        body: operator.body_kind for operator in operators for body in operator.bodies.values()
    }
    kinds[entry] = "main"
    graphs = [
        model.graph(names.get(index) or subgraph.name, kinds.get(index, "function"))
        for index, subgraph in enumerate(subgraphs)
    ]
    for index in sorted(range(len(graphs)), key=lambda index: index != entry):
        fill_graph(model, index, subgraphs, graphs)
    if unknown := sorted({op.type.op for op in operators if not op.type.is_known}):
        model.warn(
            f"Some operators are newer than the `tflite` package: {', '.join(unknown)}. "
            "They are drawn by their codes."
        )
    return model.finish(native=source)
