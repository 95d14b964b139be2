"""Straight lines and shortest turns: at an even pace for `interpolate`, and timed by the pattern for `optimize`."""

from dataclasses import replace
from typing import Any

from cuspid.staging.problem import Motion, StagingProblem
from cuspid.staging.timing import timing


def propose(problem: StagingProblem, count: int) -> list[Motion]:
    settings = problem.settings
    if settings.method == "interpolate":
        problem = replace(problem, settings=replace(settings, pattern="simultaneous"))
    timed = timing(problem)
    return [
        (timed.within(dict.fromkeys(problem.arches, settings.stages)) if settings.stages else timed).motion()
    ] * count


def proposer(method: str) -> Any:
    from cuspid.motion.model import sampling

    return sampling.propose if method == "diffusion" else propose
