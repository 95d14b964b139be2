"""From a proposed motion to a valid one: the problem, its timing and limits, refinement, the bite and the check."""
