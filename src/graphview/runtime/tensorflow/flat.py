"""Inlines the calls of a graph, since TensorFlow can only fetch from the outermost one."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from ...analysis.tracing import CallPath
from ...ir import Graph, Node, Value
from ...readers.tensorflow.calls import uses
from ...readers.tensorflow.entry import Proto
from ...readers.tensorflow.names import node_name, with_ancestors
from ...readers.tensorflow.ports import Definitions

_EFFECTS = re.compile(
    r"Assign.*|(Resource)?(Sparse)?Apply[A-Z].*|ResourceScatter.*|(Resource)?CountUpTo"
    r"|Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update)|(Resource)?StridedSliceAssign|Destroy.*"
    r"|Save.*|Restore.*|MergeV2Checkpoints|Write.*|Queue.*|InitializeTable.*"
    r"|LookupTable(Import|Insert|Remove).*"
)
# How each operator changes the depth of TensorFlow 1's branches and loops. A loop is entered and
# then switched into, and one Exit undoes both.
_GATES = {"Switch": 1, "Enter": 1, "Merge": -1, "Exit": -2}


class Sighting(NamedTuple):
    tensor: str
    path: CallPath
    value: Value


class FlatGraph:
    """A copy of a graph with its calls inlined.

    The outermost nodes keep their names, and a call becomes an identity of its results.
    """

    def __init__(self, graph_def: Proto, main: Graph) -> None:
        self.graph_def = type(graph_def)(versions=graph_def.versions, library=graph_def.library)
        self.origins: dict[str, tuple[Node, CallPath]] = {}
        self.sightings: list[Sighting] = []
        self._library = {f.signature.name: f for f in graph_def.library.function}
        self._definitions = Definitions(f.signature for f in self._library.values())
        self._gated = _gated({proto.name: proto for proto in graph_def.node})
        self._add(graph_def.node, main, (), "", lambda reference: reference)
        self.protos = {proto.name: proto for proto in self.graph_def.node}

    def steps(self, outputs: list[str]) -> list[str]:
        """The nodes to run in order: what the outputs need, or else all that has no effects."""
        order = with_ancestors(self.protos, map(node_name, outputs) if outputs else self.origins)
        avoided: set[str] = set()
        for name in () if outputs else order:
            proto = self.protos[name]
            if _EFFECTS.fullmatch(proto.op) or avoided.intersection(map(node_name, proto.input)):
                avoided.add(name)
        return [name for name in order if name not in avoided and name not in self._gated]

    def _add(
        self,
        protos: Proto,
        graph: Graph,
        path: CallPath,
        prefix: str,
        resolve: Callable[[str], str],
        after: tuple[str, ...] = (),
    ) -> None:
        nodes = {node.name: node for node in graph.nodes}
        for proto in protos:
            copy = self.graph_def.node.add()
            copy.CopyFrom(proto)
            copy.name, copy.device = prefix + proto.name, ""
            copy.input[:] = [*map(resolve, proto.input), *after]
            copy.attr.pop("_class", None)
            if node := nodes.get(proto.name):
                self._inline(copy, node, path)
                self.origins[copy.name] = node, path
                self.sightings += [
                    Sighting(f"{copy.name}:{index}", path, value)
                    for index, value in enumerate(node.outputs)
                    if not value.is_constant
                ]

    def _inline(self, call: Proto, node: Node, path: CallPath) -> None:
        called = uses(call, self._library)
        if len(called) != 1 or called[0].kind != "function" or not called[0].returns:
            return
        role, function = called[0].role, self._library.get(called[0].function)
        if not function or function.signature.attr or call.name in self._gated:
            return
        if role not in node.bodies or any(outer is node for outer, _ in path):
            return
        signature, body, inside = function.signature, node.bodies[role], (*path, (node, role))
        given = [r if ":" in r else f"{r}:0" for r in call.input if not r.startswith("^")]
        after = tuple(r for r in call.input if r.startswith("^"))
        names = [str(arg.name) for arg in signature.input_arg]
        arguments: dict[str, str] = dict(zip(names, given, strict=True))
        protos = {proto.name: proto for proto in function.node_def}
        prefix = f"{call.name}/inlined/"

        def resolve(reference: str) -> str:
            name = node_name(reference)
            if reference in arguments:
                return arguments[reference]
            if reference.startswith("^"):
                return "^" + (prefix + name if name in protos else node_name(arguments[name]))
            _, output, index = reference.split(":")
            ports = self._definitions.ports(protos[name])
            first = [port.name for port in ports[1]].index(output) if ports else 0
            return f"{prefix}{name}:{first + int(index)}"

        self.sightings += map(Sighting, given, [inside] * len(given), body.inputs)
        self._add(function.node_def, body, inside, prefix, resolve, after)
        results = [resolve(function.ret[arg.name]) for arg in signature.output_arg]
        effects = [resolve(f"^{name}") for name in function.control_ret.values()]
        call.op = "IdentityN" if results else "NoOp"
        call.input[:] = [*results, *effects, *after]
        call.ClearField("attr")
        if results:
            call.attr["T"].list.type.extend(arg.type for arg in signature.output_arg)


def _gated(protos: dict[str, Proto]) -> set[str]:
    """The nodes within TensorFlow 1's branches and loops, which may never run, or run often."""
    depths: dict[str, int] = {}
    for name in with_ancestors(protos, protos):
        sources = [source for source in map(node_name, protos[name].input) if source in protos]
        heads_loop = any(protos[source].op.endswith("NextIteration") for source in sources)
        change = 0 if heads_loop else _GATES.get(protos[name].op.removeprefix("Ref"), 0)
        depths[name] = max(max((depths.get(s, 0) for s in sources), default=0) + change, 0)
    return {name for name, depth in depths.items() if depth}
