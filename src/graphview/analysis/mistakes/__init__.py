"""Says in plain words why an operator refused its inputs, from its settings and their types."""

from .attempt import Explanation
from .explaining import explain, subject_of

__all__ = ["Explanation", "explain", "subject_of"]
