"""Proposers say how the teeth should move, given when. They may break any rule: refinement makes their motion valid."""

from functools import partial
from typing import Protocol

import numpy as np

from cuspid.motion.model.motion_model import motion_model
from cuspid.motion.model.sampling import sampled
from cuspid.staging.controls import least_stages
from cuspid.staging.problem import Motion, StagingProblem
from cuspid.staging.timing import Timing, timing
from cuspid.workspace import Workspace
from cuspid_shared.fdi import Arch
from cuspid_shared.settings import Settings


class Proposer(Protocol):
    can_vary: bool  # whether other timings and seeds give motions that are worth comparing

    def stages(self, timed: Timing) -> dict[Arch, int]:
        """How many stages it wants for a pattern's timing."""

    def propose(self, timings: list[Timing], seed: int) -> list[Motion]:
        """For each timing, a motion from the start to the end in that timing's stages."""


class StraightLines:
    can_vary = False

    def stages(self, timed: Timing) -> dict[Arch, int]:
        return timed.stages

    def propose(self, timings: list[Timing], seed: int) -> list[Motion]:
        return [timed.motion() for timed in timings]


class Diffusion:
    """Samples of the motion model."""

    can_vary = True

    def __init__(self, model: str | None, workspace: Workspace) -> None:
        self._model, self._workspace = partial(motion_model, model, workspace), workspace

    def stages(self, timed: Timing) -> dict[Arch, int]:
        return self._workspace.device.run(lambda _: self._model().stages(timed))

    def propose(self, timings: list[Timing], seed: int) -> list[Motion]:
        return self._workspace.device.run(lambda _: sampled(self._model(), timings, seed))


def proposer_for(settings: Settings, workspace: Workspace) -> Proposer:
    return Diffusion(settings.model, workspace) if settings.method == "diffusion" else StraightLines()


def proposals(problem: StagingProblem, proposer: Proposer, count: int) -> list[Motion]:
    """Up to `count` motions. The first has the pattern's timing, and the others vary it."""
    settings, least = problem.settings, least_stages(problem)
    timed = timing(problem, "simultaneous" if settings.method == "interpolate" else settings.pattern)
    wanted = dict.fromkeys(least, settings.stages) if settings.stages else proposer.stages(timed)
    timed = timed.within({arch: max(wanted[arch], least[arch]) for arch in least})
    others = range(1, count if proposer.can_vary else 1)
    varied = [timed.varied(np.random.default_rng([settings.seed, index, 1])) for index in others]
    return proposer.propose([timed, *varied], settings.seed)
