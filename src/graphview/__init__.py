"""A Jupyter widget for exploring machine-learning models."""

from .ir import Graph, Model, ModelError, Node, Value
from .readers import load
from .readers.hlo.entry import xla
from .scene.boxes import Box, Link
from .widget import GraphView

__all__ = [
    "Box",
    "Graph",
    "GraphView",
    "Link",
    "Model",
    "ModelError",
    "Node",
    "Value",
    "load",
    "xla",
]
