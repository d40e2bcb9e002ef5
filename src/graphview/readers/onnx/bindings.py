"""How the ports of ONNX's control flow meet those of its bodies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from onnx import GraphProto, NodeProto

from ...ir import Binding, GraphKind

_LOOPS = ("Loop", "Scan", "SequenceMap", "BeamSearch", "GreedySearch", "Sampling")


def body_kind(op: str) -> GraphKind:
    return "loop" if op in _LOOPS else "branch"


def bind_subgraph(node: NodeProto, body: GraphProto, inputs: int, version: int) -> Binding:
    """`inputs` counts the body's inputs, and `version` is the opset of the node's domain."""
    outputs = len(body.output)
    op = node.op_type if node.domain in ("", "ai.onnx") else ""
    if op == "Loop":
        # The trip count is not the iteration number, and the condition is not returned.
        carried = [(index - 1, index) for index in range(1, inputs)]
        bound = _bind(node, inputs, outputs, first_result=1, carried=carried)
        return replace(bound, arguments=(None, *bound.arguments[1:]))
    if op == "Scan":
        scanned = next((a.i for a in node.attribute if a.name == "num_scan_inputs"), 0)
        carried = [(index, index) for index in range(min(inputs - scanned, inputs))]
        # Opset 8 passes the sequence lengths first.
        return _bind(node, inputs, outputs, first_argument=int(version < 9), carried=carried)
    if op in ("If", "SequenceMap"):
        return _bind(node, inputs, outputs)
    # Only the operator knows what it does with its graph.
    return Binding((None,) * inputs, tuple(None for name in node.output if name))


def bind_call(node: NodeProto, inputs: int, outputs: int) -> Binding:
    return _bind(node, inputs, outputs)


def _bind(
    node: NodeProto,
    inputs: int,
    outputs: int,
    *,
    first_argument: int = 0,
    first_result: int = 0,
    carried: Iterable[tuple[int, int]] = (),
) -> Binding:
    given = {index for index, name in enumerate(node.input) if name}
    arguments = range(first_argument, first_argument + inputs)
    results = (index for index, name in enumerate(node.output, first_result) if name)
    return Binding(
        tuple(index if index in given else None for index in arguments),
        tuple(index if index < outputs else None for index in results),
        tuple(pair for pair in carried if pair[0] < outputs),
    )
