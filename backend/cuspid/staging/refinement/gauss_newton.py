"""Bending a proposal, as little as it takes, until it keeps the limits and no teeth collide.

Gauss-Newton over all stages at once. Limits and contacts are penalties, stiffened whenever progress stalls.
"""

from dataclasses import dataclass

import numpy as np

from cuspid_shared import rigid
from cuspid_shared.progress import Progress, silent

from ..clearance import ACCEPTED_MM, AIMED_MM, Clearance
from ..controls import free_stages
from ..limits import limit_use, steps_of, surface_steps
from ..problem import ROUNDING, Motion
from . import costs
from . import wall_margins as wall_margins
from .banded import Residuals, joined, minimize

MOST_ITERATIONS = 40
LOOK_AHEAD_MM = 0.1  # contacts this close to counting are in the linear model, so that a step does not run into them
FIRST_STIFFNESS, LAST_STIFFNESS = 12.0, 400.0
LEAST_DAMPING = 0.02
STALLED = 0.1  # the share of the cost that a step must remove to count as progress


@dataclass(frozen=True, eq=False)
class _Linearized:
    frames: np.ndarray
    rows: Residuals
    excess: float  # the worst breach of a rule, in millimetres or shares of a limit; none at or below zero
    keeps_margins: bool


class Refinement:
    """The problem for the teeth `among`, with the lower jaw opened by `bite` (S + 1, 4, 4) if both jaws are in it."""

    def __init__(
        self, clearance: Clearance, proposal: Motion, among: np.ndarray, bite: np.ndarray | None = None
    ) -> None:
        self.clearance, self.problem, self.among, self.bite = clearance, clearance.problem, among, bite
        self.proposed, self.proposed_steps = proposal.frames, steps_of(proposal.frames)
        self.free = free_stages(self.problem, proposal.stages)
        self.free[np.setdiff1d(np.arange(len(self.free)), among)] = False
        self.unknown = np.where(self.free, np.cumsum(self.free.T).reshape(self.free.T.shape).T - 1, -1)
        # A tooth that needs nearly all of its limit cannot stay as far below it as the others.
        self.aim = np.clip(self.problem.need / (self.free.sum(1) + 1), costs.LIMIT_AIM, 0.999)
        self.wished_mm = wall_margins.wished_depths(clearance, proposal.frames, among)
        self.stiffness = FIRST_STIFFNESS
        self.exact = np.zeros((len(clearance.solids),) * 2, bool)  # pairs where the grid passed over something

    def solve(self, frames: np.ndarray, progress: Progress = silent) -> tuple[np.ndarray, bool]:
        """The frames that were reached from the given ones, and whether they keep the rules."""
        now, damping, gain = self._linearized(frames), LEAST_DAMPING, float(self.free.any())
        for iteration in range(MOST_ITERATIONS):
            progress(1 - 0.8**iteration, "Clearing collisions")
            if now.excess <= 0 and (now.keeps_margins or gain < STALLED):
                if self._holds_exactly(now.frames):
                    return now.frames, True
                now = self._linearized(now.frames)
            if not self.free.any():
                break
            moves = minimize(now.rows, self.free.sum(), damping * costs.STEP_SCALE**2)
            frames = now.frames.copy()
            frames[self.free] = frames[self.free] @ rigid.from_vector(moves[self.unknown[self.free]])
            tried = self._linearized(frames)
            gain = 1 - tried.rows.cost() / max(now.rows.cost(), 1e-12)
            if gain > 0 or tried.excess <= 0 < now.excess:
                now, damping = tried, max(damping / 3, LEAST_DAMPING)
            else:  # the step went further than the contacts were known
                damping = max(8 * damping, self.stiffness / 50)
                if gain < -0.03:
                    continue
            if gain < STALLED and now.excess > 0:
                if self.stiffness >= LAST_STIFFNESS and gain < 0.02:
                    break
                self.stiffness = min(2.5 * self.stiffness, LAST_STIFFNESS)
                now = self._linearized(now.frames)
        return now.frames, now.excess <= 0 and self._holds_exactly(now.frames)

    def _shown(self, frames: np.ndarray) -> np.ndarray:
        return frames if self.bite is None else self.clearance.opened(frames, self.bite)

    def _linearized(self, frames: np.ndarray) -> _Linearized:
        shown, steps = self._shown(frames), costs.Steps(frames, self.unknown)
        pairs = self.clearance.pairs(shown, LOOK_AHEAD_MM, self.among)
        # Where neither tooth can move, and the bite does not, there is nothing to learn.
        movable = self.free[pairs.teeth].any(1) | self.clearance.across(pairs)[:, None]
        wished = self.wished_mm[tuple(pairs.solids.T)] - np.nan_to_num(pairs.given_mm) + AIMED_MM
        reach = np.where(movable, np.minimum(wished, AIMED_MM) - LOOK_AHEAD_MM, np.inf)
        found = self.clearance.contacts(shown, pairs, reach, self.exact[tuple(pairs.solids.T)])
        wished = wished[found.pair, found.stage]
        doubted = found.only(wished < AIMED_MM)
        wished = wished[wished < AIMED_MM]
        rows = joined(
            costs.step_departure(steps, self.proposed_steps),
            costs.pose_departure(frames, self.proposed, self.unknown),
            costs.limit_excess(self.problem, steps, self.aim, self.stiffness),
            *costs.surface_excess(self.problem, frames, steps, self.aim, self.stiffness),
            costs.penetration(found, pairs.teeth, shown, self.unknown, AIMED_MM, self.stiffness),
            costs.penetration(doubted, pairs.teeth, shown, self.unknown, wished, wall_margins.STIFFNESS),
        )
        use = limit_use(steps.value[:, None], self.problem.limits[steps.tooth]).max(initial=0)
        for index in self.among:
            if cap_mm := self.problem.settings.limits_of(self.problem.numbers[index]).surface_mm:
                use = max(
                    use, surface_steps(self.problem.teeth[index].capped.field.vertices, frames[index])[0].max() / cap_mm
                )
        excess = max(found.depth_mm.max(initial=0) - ACCEPTED_MM, use - 1 - ROUNDING)
        return _Linearized(frames, rows, excess, bool((doubted.depth_mm - wished <= ACCEPTED_MM - AIMED_MM).all()))

    def _holds_exactly(self, frames: np.ndarray) -> bool:
        shown = self._shown(frames)
        pairs = self.clearance.pairs(shown, among=self.among)
        broken = pairs.solids[self.clearance.added_mm(shown, pairs, ACCEPTED_MM).max(1) > ACCEPTED_MM + 1e-9]
        self.exact[tuple(broken.T)] = True
        return not len(broken)
