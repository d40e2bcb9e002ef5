"""A Jupyter widget for exploring machine-learning models."""

from .editing import EditError
from .ir import Graph, Model, ModelError, Node, Value
from .readers import load
from .readers.builder import Builder
from .readers.hlo.entry import xla
from .scene.boxes import Box, Link
from .tools import compare, cost, describe, optimize, plan_memory
from .view.features.teaching import Step
from .view.live import prepare_notebook as _prepare_notebook
from .widget import GraphView

__all__ = [
    "Box",
    "Builder",
    "EditError",
    "Graph",
    "GraphView",
    "Link",
    "Model",
    "ModelError",
    "Node",
    "Step",
    "Value",
    "compare",
    "cost",
    "describe",
    "load",
    "optimize",
    "plan_memory",
    "xla",
]

_prepare_notebook()
