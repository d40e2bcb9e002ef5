"""Counts parameters, FLOPs and activation bytes, on the IR alone."""

from .meter import Amounts, Meter
from .report import Cost, NodeCost

__all__ = ["Amounts", "Cost", "Meter", "NodeCost"]
