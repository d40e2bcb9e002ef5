"""When each activation lives, and where it could lie in memory."""

from .plan import Allocation, MemoryPlan, Space
from .planner import plan_model

__all__ = ["Allocation", "MemoryPlan", "Space", "plan_model"]
