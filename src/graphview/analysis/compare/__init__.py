"""Matches two versions of a model, on the IR alone."""

from .annotated import Annotated, annotate
from .comparison import Comparison, Rewrite, compare_models

__all__ = ["Annotated", "Comparison", "Rewrite", "annotate", "compare_models"]
