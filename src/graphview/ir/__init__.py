"""The graph IR that all formats share. It imports no framework and nothing else of ours."""

from .builder import GraphBuilder, ModelBuilder
from .constants import scalar_constant, small_constant
from .describing import DECLARED, meaning_of, settings_of
from .errors import ModelError
from .failure import Argument, Failure, IdleLayer
from .graph import Binding, Graph, GraphKind, Node, Value, ValueRole
from .meanings import COPIES, Meaning
from .model import Model
from .operators import Category, OpSpec
from .shapes import CallTypes, TypeTable
from .types import UNKNOWN, Dim, Quantization, Shape, Tensor, Type, element_count

__all__ = [
    "COPIES",
    "DECLARED",
    "UNKNOWN",
    "Argument",
    "Binding",
    "CallTypes",
    "Category",
    "Dim",
    "Failure",
    "Graph",
    "GraphBuilder",
    "GraphKind",
    "IdleLayer",
    "Meaning",
    "Model",
    "ModelBuilder",
    "ModelError",
    "Node",
    "OpSpec",
    "Quantization",
    "Shape",
    "Tensor",
    "Type",
    "TypeTable",
    "Value",
    "ValueRole",
    "element_count",
    "meaning_of",
    "scalar_constant",
    "settings_of",
    "small_constant",
]
