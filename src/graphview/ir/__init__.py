"""The graph IR that all formats share. It imports no framework and nothing else of ours."""

from .builder import GraphBuilder, ModelBuilder
from .errors import ModelError
from .graph import Binding, Graph, GraphKind, Node, Value, ValueRole
from .model import Model
from .operators import Category, Meaning, OpSpec
from .shapes import CallTypes, TypeTable
from .types import UNKNOWN, Dim, Shape, Tensor, Type, element_count

__all__ = [
    "UNKNOWN",
    "Binding",
    "CallTypes",
    "Category",
    "Dim",
    "Graph",
    "GraphBuilder",
    "GraphKind",
    "Meaning",
    "Model",
    "ModelBuilder",
    "ModelError",
    "Node",
    "OpSpec",
    "Shape",
    "Tensor",
    "Type",
    "TypeTable",
    "Value",
    "ValueRole",
    "element_count",
]
