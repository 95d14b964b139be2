"""What refinement minimizes, as residuals in small moves (shift, then turn) of each tooth in its own frame.

`unknown` (T, S + 1) numbers the poses that may move, and is -1 for the others.
"""

import numpy as np

from cuspid.geometry.contact import Contacts, rigid_slopes
from cuspid_shared import rigid

from ..limits import surface_steps
from ..problem import StagingProblem
from .banded import Residuals, residuals

LIMIT_AIM = 0.98
NEARLY = 0.3  # steps that use less of a limit than this are left out of the linear model
# A straight line is the shortest path, and turning is what makes room for little travel.
STEP_SCALE = 1 / np.array([0.25, 0.25, 0.2, *np.radians([1.5, 1.5, 2.0])])
POSE_SCALE = 0.1 * STEP_SCALE
FAN = np.radians([0, -15, 15, -45, 45, -100, 100])  # tangents to the round horizontal limit, about the step's direction


class Steps:
    """The steps (N, 6) that have an unknown pose at either end, and their slopes (N, 6, 2, 6) in those two poses."""

    def __init__(self, frames: np.ndarray, unknown: np.ndarray) -> None:
        poses = np.stack([unknown[:, :-1], unknown[:, 1:]], axis=-1)
        self.tooth, self.stage = np.nonzero(poses.max(-1) >= 0)
        self.poses = poses[self.tooth, self.stage]
        self.motion = rigid.inverse(frames[self.tooth, self.stage]) @ frames[self.tooth, self.stage + 1]
        self.value = rigid.to_vector(self.motion)
        half_turn = rigid.cross_matrix(self.value[:, 3:]) / 2
        self.slopes = np.zeros((len(self.value), 6, 2, 6))
        self.slopes[:, :3, 0, :3], self.slopes[:, :3, 1, :3] = -np.eye(3), self.motion[:, :3, :3]
        self.slopes[:, :3, 0, 3:] = rigid.cross_matrix(self.value[:, :3])
        self.slopes[:, 3:, 0, 3:], self.slopes[:, 3:, 1, 3:] = half_turn - np.eye(3), half_turn + np.eye(3)

    def along(self, step: np.ndarray, directions: np.ndarray, bound: np.ndarray, weight: float) -> Residuals:
        """For the steps numbered `step` (R,), the excess of `directions` (R, 6) · step over `bound` (R,)."""
        value = np.einsum("ri,ri->r", directions, self.value[step]) - bound
        slopes = directions[:, None] @ self.slopes[step].reshape(-1, 6, 12)
        return residuals(self.poses[step], weight * slopes, weight * value, one_sided=True)


def step_departure(steps: Steps, proposed_steps: np.ndarray) -> Residuals:
    """Keeps the proposal's timing, and makes any detour smooth."""
    value = (steps.value - proposed_steps[steps.tooth, steps.stage]) * STEP_SCALE
    return residuals(steps.poses[:, None], steps.slopes * STEP_SCALE[:, None, None], value, one_sided=False)


def pose_departure(frames: np.ndarray, proposed: np.ndarray, unknown: np.ndarray) -> Residuals:
    """Keeps a detour short."""
    free = unknown >= 0
    away = rigid.inverse(proposed[free]) @ frames[free]
    slopes = np.zeros((len(away), 6, 2, 6))
    slopes[:, :3, 0, :3], slopes[:, 3:, 0, 3:] = away[:, :3, :3], np.eye(3)
    poses = np.column_stack([unknown[free], np.full(len(away), -1)])[:, None]
    return residuals(poses, slopes * POSE_SCALE[:, None, None], rigid.to_vector(away) * POSE_SCALE, one_sided=False)


def limit_excess(problem: StagingProblem, steps: Steps, aim: np.ndarray, weight: float) -> Residuals:
    """Each step's share of each limit, beyond its tooth's `aim` (T,)."""
    limits = problem.limits[steps.tooth]
    share = steps.value / limits
    directions = np.zeros((len(share), len(FAN) + 8, 6))
    heading = np.arctan2(share[:, 1], share[:, 0])[:, None] + FAN
    directions[:, : len(FAN), 0], directions[:, : len(FAN), 1] = np.cos(heading), np.sin(heading)
    directions[:, len(FAN) :] = np.vstack([np.eye(6)[2:], -np.eye(6)[2:]])
    step, side = np.nonzero(np.einsum("nki,ni->nk", directions, share) > -NEARLY)
    return steps.along(step, directions[step, side] / limits[step], aim[steps.tooth[step]], weight)


def surface_excess(
    problem: StagingProblem, frames: np.ndarray, steps: Steps, aim: np.ndarray, weight: float
) -> list[Residuals]:
    """The same for the farthest-moving point of each tooth whose surface step is capped."""
    rows = []
    for index in np.unique(steps.tooth):
        if cap_mm := problem.settings.limits_of(problem.numbers[index]).surface_mm:
            step, vertices = np.flatnonzero(steps.tooth == index), problem.teeth[index].capped.field.vertices
            distance, vertex = (part[steps.stage[step]] for part in surface_steps(vertices, frames[index]))
            point = vertices[vertex]
            heading = (rigid.move(steps.motion[step], point[:, None])[:, 0] - point) / (distance[:, None] + 1e-12)
            directions = rigid_slopes(point, heading) / cap_mm
            curved = distance / cap_mm - np.einsum("ri,ri->r", directions, steps.value[step])
            rows.append(steps.along(step, directions, aim[index] - curved, weight))
    return rows


def penetration(
    found: Contacts,
    teeth: np.ndarray,
    frames: np.ndarray,
    unknown: np.ndarray,
    aim_mm: float | np.ndarray,
    weight: float,
) -> Residuals:
    """Each contact's depth beyond `aim_mm`. `teeth` (P, 2) are the pairs that were searched."""
    both, stage = teeth[found.pair], found.stage[:, None]
    slopes = weight * found.slopes(frames[both, stage])
    return residuals(unknown[both, stage], slopes, weight * (found.depth_mm - aim_mm), one_sided=True)
