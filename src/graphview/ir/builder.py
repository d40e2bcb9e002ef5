"""How readers make a model: the only code that writes to the IR."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, make_dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar

from .failure import Failure, IdleLayer
from .graph import Binding, Graph, GraphKind, Node, Value, ValueRole
from .model import Model
from .operators import UNKNOWN_OP, OpSpec
from .shapes import TypeTable
from .types import UNKNOWN, Quantization, Tensor, Type

_Frozen = TypeVar("_Frozen")
_NOTHING: Mapping[Any, Any] = MappingProxyType({})
_assign = object.__setattr__
_NAMED_LAYERS = 8
"""A warning names no more layers than fit a line or two."""


def _maker(frozen: type[_Frozen]) -> Callable[..., _Frozen]:
    """A constructor for a frozen dataclass with slots that is several times as quick as its own.

    That one makes a call for each field. This one fills an unfrozen twin and changes its class.
    """
    names = [field.name for field in fields(frozen)]  # type: ignore[arg-type]
    twin = make_dataclass(frozen.__name__, names, slots=True, eq=False, repr=False)

    def make(*values: object) -> _Frozen:
        made: _Frozen = twin(*values)
        made.__class__ = frozen
        return made

    return make


_make_value, _make_node = _maker(Value), _maker(Node)


def _read_only(mapping: Mapping[Any, Any] | None) -> Mapping[Any, Any]:
    if mapping is None:
        return _NOTHING
    return MappingProxyType(mapping) if isinstance(mapping, dict) else mapping


class _Ids:
    """Hands out a name if it is free, or else its fallback, with a number if that is taken."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._repeats: Counter[str] = Counter()

    def claim(self, prefix: str, name: str, fallback: str = "") -> str:
        base = prefix + name
        if name and base not in self._used:
            self._used.add(base)
            return base
        claimed = base = prefix + fallback if fallback else base
        while claimed in self._used:
            self._repeats[base] += 1
            claimed = f"{base}#{self._repeats[base]}"
        self._used.add(claimed)
        return claimed


class ModelBuilder:
    """Collects graphs. The one of kind `main` leads, and the rest keep their order."""

    def __init__(self, name: str, description: str) -> None:
        self.name = name
        self.description = description
        self.files: list[Path] = []
        self.failure: Failure | None = None
        self.idle_layers: list[IdleLayer] = []
        self.slow_check: Callable[[], str | None] | None = None
        self.node_ids = _Ids()
        self.value_ids = _Ids()
        self._graph_keys = _Ids()
        self._listed: list[GraphBuilder] = []
        self._parts: list[GraphBuilder] = []
        self._warnings: dict[str, None] = {}

    def graph(self, name: str, kind: GraphKind, *, key: str | None = None) -> GraphBuilder:
        """Starts a graph. `key` goes into its ids, so it should survive a re-export."""
        key = "" if kind == "main" else self._graph_keys.claim("", key or name, kind)
        self._listed.append(GraphBuilder(self, name, kind, key))
        return self._listed[-1]

    def parts(self, name: str) -> GraphBuilder:
        """Starts a graph for `Node.parts`, which `Model.graphs` does not list."""
        key = self._graph_keys.claim("parts:", name)
        self._parts.append(GraphBuilder(self, name, "fusion", key))
        return self._parts[-1]

    def warn(self, message: str) -> None:
        self._warnings[message] = None

    def finish(self, types: TypeTable | None = None, *, native: object = None) -> Model:
        types = types or TypeTable()
        if self.idle_layers and not self.failure:
            self._warn_of_idle_layers()
        if self.failure:
            _assign(self.failure.node.graph, "failed", self.failure.node)
        builders = self._listed + self._parts
        shared: dict[Value, dict[Node, None]] = {}
        for builder in builders:
            for node in builder.seal(types).nodes:
                for value in node.inputs:
                    if value is None:
                        continue
                    if not (first := value.consumers):
                        _assign(value, "consumers", (node,))
                    elif value in shared:
                        shared[value][node] = None
                    elif first[0] is not node:
                        shared[value] = {first[0]: None, node: None}
        for value, readers in shared.items():
            _assign(value, "consumers", tuple(readers))
        graphs = sorted((b.graph for b in self._listed), key=lambda graph: graph.kind != "main")
        return Model(
            self.name,
            self.description,
            tuple(graphs),
            tuple(self._warnings),
            types,
            native,
            files=tuple(self.files),
            failure=self.failure,
            idle_layers=tuple(self.idle_layers),
            slow_check=self.slow_check,
        )

    def _warn_of_idle_layers(self) -> None:
        names = [layer.name for layer in self.idle_layers]
        rest = f" and {len(names) - _NAMED_LAYERS} more" if len(names) > _NAMED_LAYERS else ""
        self.warn(f"Never called on these inputs: {', '.join(names[:_NAMED_LAYERS])}{rest}.")


class GraphBuilder:
    """Makes values first and the nodes between them after, so nodes may come in any order.

    `graph` exists from the start, so a call may name a body that is still to be read.
    Append the graph's boundary to `inputs` and `outputs`. An input may have a producer, as a
    TensorFlow placeholder does.
    """

    def __init__(self, model: ModelBuilder, name: str, kind: GraphKind, key: str) -> None:
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.values: dict[str, Value] = {}
        self.scope_classes: dict[tuple[str, ...], str] = {}
        self._model = model
        self._nodes: list[Node] = []
        self._ghosts: list[Node] = []
        self._openers: list[Node] = []
        self._prefix = f"{key}::" if key else ""
        values, classes = MappingProxyType(self.values), MappingProxyType(self.scope_classes)
        self.graph = Graph(key, name, kind, (), (), (), values, classes, TypeTable())

    def value(
        self,
        name: str,
        declared: Type = UNKNOWN,
        *,
        role: ValueRole = "activation",
        data: Tensor | None = None,
        attrs: Mapping[str, Any] | None = None,
        quantization: Quantization | None = None,
        is_ghost: bool = False,
    ) -> Value:
        """Makes a new value. If its name repeats, `values` keeps the first."""
        value_id = self._model.value_ids.claim(self._prefix, name)
        value = _make_value(
            value_id,
            name,
            self.graph,
            declared,
            role,
            data,
            _NOTHING if attrs is None else _read_only(attrs),
            None,
            (),
            quantization,
        )
        if not is_ghost:
            self.values.setdefault(name, value)
        return value

    def node(
        self,
        op: str,
        inputs: Iterable[Value | None],
        outputs: Iterable[Value],
        *,
        name: str = "",
        domain: str = "",
        attrs: Mapping[str, Any] | None = None,
        scope: tuple[str, ...] = (),
        spec: OpSpec = UNKNOWN_OP,
        bodies: Mapping[str, Graph] | None = None,
        bindings: Mapping[str, Binding] | None = None,
        parts: Graph | None = None,
        metadata: Mapping[str, str] | None = None,
        title: str | None = None,
        omitted_outputs: tuple[int, ...] = (),
        is_ghost: bool = False,
    ) -> Node:
        """Makes a node. `attrs` and `metadata` may be mappings that decode on first use."""
        results = tuple(outputs)
        fallback = (results[0].name if results else "") or op
        node = _make_node(
            self._model.node_ids.claim(self._prefix, name, fallback),
            name,
            op,
            domain,
            _read_only(attrs),
            scope,
            tuple(inputs),
            results,
            (),
            _read_only(bodies) if bodies else _NOTHING,
            parts,
            self.graph,
            spec,
            _read_only(bindings) if bindings else _NOTHING,
            _read_only(metadata),
            title,
            omitted_outputs,
        )
        for value in results:
            _assign(value, "producer", node)
        (self._ghosts if is_ghost else self._nodes).append(node)
        if (bodies or parts) and not is_ghost:
            self._openers.append(node)
        return node

    @staticmethod
    def run_after(node: Node, control_inputs: Iterable[Node]) -> None:
        _assign(node, "control_inputs", tuple(control_inputs))

    def seal(self, types: TypeTable) -> Graph:
        _assign(self.graph, "inputs", tuple(self.inputs))
        _assign(self.graph, "outputs", tuple(self.outputs))
        _assign(self.graph, "nodes", tuple(self._nodes))
        _assign(self.graph, "ghosts", tuple(self._ghosts))
        _assign(self.graph, "openers", tuple(self._openers))
        _assign(self.graph, "types", types)
        return self.graph
