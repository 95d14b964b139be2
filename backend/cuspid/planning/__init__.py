"""From a case to a checked plan: target, proposal, refinement, bite, check."""

from .planner import alternatives, plan

__all__ = ["alternatives", "plan"]
