"""Walks the graphs and tensors of a model's protobuf message."""

from __future__ import annotations

from collections.abc import Iterator

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto

Body = GraphProto | FunctionProto


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def nested(body: Body) -> Iterator[Body]:
    """A body and the subgraphs in it, at any depth."""
    yield body
    for node in body.node:
        for graph in subgraphs(node):
            yield from nested(graph)


def all_bodies(proto: ModelProto) -> list[Body]:
    tops: list[Body] = [proto.graph, *proto.functions]
    return [body for top in tops for body in nested(top)]


def tensors(proto: ModelProto) -> Iterator[TensorProto]:
    for body in all_bodies(proto):
        attributes = [attribute for node in body.node for attribute in node.attribute]
        sparse = [a.sparse_tensor for a in attributes if a.HasField("sparse_tensor")]
        if isinstance(body, GraphProto):
            yield from body.initializer
            sparse += body.sparse_initializer
        else:
            attributes += body.attribute_proto
        for attribute in attributes:
            yield from [attribute.t] if attribute.HasField("t") else attribute.tensors
            sparse += attribute.sparse_tensors
        yield from (tensor for item in sparse for tensor in (item.values, item.indices))
