"""The steps from a source to a model."""

from __future__ import annotations

from functools import partial

from ...ir import Graph, GraphBuilder, GraphKind, Model, ModelBuilder, TypeTable
from ..common.limits import MAX_NESTING, check_operator_count, too_deep
from ..common.source import Source
from .calls import readable_name, uses
from .entry import Entry, Proto
from .files import open_file
from .graphs import Bodies, Context, NodeReader, Overrides, captured_value
from .live import open_object
from .names import node_name, with_ancestors
from .ports import Definitions
from .types import PLACEHOLDERS, argument_types
from .weights import is_frozen

_REST = "rest of the entry graph"


def read(source: Source) -> Model:
    entry = open_file(source) if source.path or source.content else open_object(source)
    graph_def = entry.graph_def
    if not graph_def.node:
        raise source.damaged("TensorFlow", "its graph is empty")
    functions = graph_def.library.function
    check_operator_count(len(graph_def.node) + sum(len(f.node_def) for f in functions))
    return _ModelReader(source, entry).read()


class _ModelReader:
    """Reads a function when it is first called, so that its results' shapes reach the caller."""

    def __init__(self, source: Source, entry: Entry) -> None:
        self._entry = entry
        self._model = ModelBuilder(entry.name, entry.description)
        self._library = {f.signature.name: f for f in entry.graph_def.library.function}
        self._graphs: dict[str, Graph] = {}
        self._heights: dict[Graph, int] = {}
        self._open: list[Graph] = []
        signatures = (function.signature for function in self._library.values())
        self._context = Context(
            Definitions([*entry.op_defs, *signatures]),
            self._bodies,
            partial(source.damaged, "TensorFlow"),
            entry.file,
            is_frozen(entry),
        )

    def read(self) -> Model:
        entry = self._entry
        if entry.function:
            self._function(entry.function, "main")
        self._read_entry_graph()
        for name in sorted(self._library):
            self._function(name, "function")
        for warning in entry.warnings:
            self._model.warn(warning)
        return self._model.finish(native=entry.native)

    def _read_entry_graph(self) -> None:
        """Under a signature, what it does not need goes to a graph of its own."""
        entry = self._entry
        returned = [_tensor_name(name) for name, _ in entry.outputs]
        overrides = Overrides(
            {} if entry.function else entry.captures,
            {node_name(name): label for name, label in entry.inputs.items()},
            {_tensor_name(name): label for name, label in entry.outputs if label},
        )
        nodes = NodeReader(self._context, entry.graph_def.node, {}, returned, overrides)
        leading = set() if entry.function else set(nodes.protos)
        if entry.signature:
            leading = set(with_ancestors(nodes.protos, map(node_name, [*entry.inputs, *returned])))
            for name in map(node_name, returned):
                if nodes.protos[name].op.endswith("PartitionedCall"):
                    overrides.titles[name] = entry.signature
        builders: dict[bool, GraphBuilder] = {}
        if not entry.function:
            builders[True] = self._model.graph(entry.name, "main")
        if len(leading) < len(nodes.protos):
            builders[False] = self._model.graph(_REST, "function")
        nodes.read(lambda name: builders[name in leading])
        for name, proto in nodes.protos.items():
            if proto.op in PLACEHOLDERS and name not in overrides.captures:
                builders[name in leading].inputs.append(nodes.value(name))
        if not entry.function:
            builders[True].outputs += map(nodes.value, returned)

    def _bodies(self, node: Proto) -> Bodies:
        bodies = []
        for use in uses(node, self._library):
            if use.function in self._library:
                bodies.append((use, self._function(use.function, use.kind)))
            else:
                self._model.warn(f"The function {use.function!r} is missing, so it cannot open.")
        if self._open and bodies:
            height = 1 + max(self._heights[body] for _, body in bodies)
            self._heights[self._open[-1]] = max(height, self._heights[self._open[-1]])
        return bodies

    def _function(self, name: str, kind: GraphKind) -> Graph:
        known = self._graphs.get(name)
        if len(self._open) + (self._heights[known] if known else 1) > MAX_NESTING:
            raise too_deep("functions", MAX_NESTING)
        if known:
            return known
        function = self._library[name]
        builder = self._model.graph(name, kind, key=readable_name(name))
        self._graphs[name], self._heights[builder.graph] = builder.graph, 1
        captures = self._entry.captures if kind == "main" else {}
        arguments = {}
        for arg, held in zip(function.signature.input_arg, argument_types(function), strict=True):
            if arg.name in captures:
                arguments[arg.name] = captured_value(builder, captures[arg.name], held)
            else:
                arguments[arg.name] = builder.value(arg.name, held)
                builder.inputs.append(arguments[arg.name])
        # Sealing early shows the boundary to callers, a recursive one included.
        builder.seal(TypeTable())
        returned = [function.ret.get(arg.name, "") for arg in function.signature.output_arg]
        nodes = NodeReader(self._context, function.node_def, arguments, returned, Overrides())
        self._open.append(builder.graph)
        nodes.read(lambda _: builder)
        self._open.pop()
        builder.outputs += map(nodes.value, returned)
        return builder.seal(TypeTable())


def _tensor_name(reference: str) -> str:
    return reference if ":" in reference else f"{reference}:0"
