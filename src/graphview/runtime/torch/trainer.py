"""The `Trainer` of live PyTorch modules."""

from .saving import saved_bytes
from .training import execute_backward, parameters_of, with_loss
from .watching import watching

__all__ = ["execute_backward", "parameters_of", "saved_bytes", "watching", "with_loss"]
