"""The `Trainer` of live Keras models."""

from .training import execute_backward, parameters_of, saved_bytes, with_loss
from .watching import watching

__all__ = ["execute_backward", "parameters_of", "saved_bytes", "watching", "with_loss"]
