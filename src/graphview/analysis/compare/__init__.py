"""Matches two versions of a model, on the IR alone."""

from .comparison import Comparison, Rewrite, compare_models

__all__ = ["Comparison", "Rewrite", "compare_models"]
