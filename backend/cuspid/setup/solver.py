"""The least step that meets linear goals, and that lets the weakest give way where they conflict."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from cuspid.geometry.compiled import kernel

FAR = 30.0  # stands in for a side without a bound
FINAL_GAP = 1e-4
MAX_ITERATIONS = 40
LEAST_SLOPE = 1e-6  # less is the rounding of a finite difference
_SIDES = np.array([[1.0], [-1.0]])


class Goals(NamedTuple):
    """Values (..., M) that should lie between `low` and `high`.

    A miss is resisted with a constant `force`, so a goal is met exactly unless stronger ones stand against it. With
    `give`, the force builds up instead, by one for every `give` of the miss, which shares a miss out among many goals.
    """

    value: np.ndarray
    low: np.ndarray | float
    high: np.ndarray | float
    force: np.ndarray | float
    give: np.ndarray | float = 0.0


def joined(parts: Iterable[Goals]) -> Goals:
    values, *others = zip(*parts, strict=True)
    spread = ([np.full(v.shape[-1], x, float) for v, x in zip(values, field, strict=True)] for field in others)
    return Goals(np.concatenate(values, axis=-1), *map(np.concatenate, spread))


def least_step(stiffness: np.ndarray, pull: np.ndarray, goals: Goals, slopes: np.ndarray) -> np.ndarray:
    """The step x (N,) with the least of ½ stiffness·x² − pull·x plus the goals' misses, whose values gain slopes @ x.

    Mehrotra's interior-point method. Each side of each goal has a `push` between zero and the goal's force, `room` left
    before its bound, and a `miss` beyond it.
    """
    slopes = np.where(np.abs(slopes) > LEAST_SLOPE, slopes, 0)
    reached = slopes.any(1) & np.greater(goals.force, 0)  # goals between teeth that hold still are as they are
    goals = Goals(*(np.broadcast_to(field, reached.shape)[reached] for field in goals))
    by_goal = csr_array(slopes[reached])  # a goal bears on a tooth or two
    by_unknown = by_goal.T
    bound = np.minimum([goals.high - goals.value, goals.value - goals.low], FAR)
    step, room, miss = np.zeros(len(pull)), np.maximum(bound, 0) + 1, np.maximum(-bound, 0) + 10 / goals.force
    push = np.minimum(10 / room, goals.force / 2)
    for _ in range(MAX_ITERATIONS):
        spare = goals.force - push
        gap = (room * push + miss * spare).mean() / 2
        if gap < 1.5 * FINAL_GAP:
            break
        weight = 1 / (goals.give + room / push + miss / spare)
        normal = _normal_matrix(by_goal.indptr, by_goal.indices, by_goal.data, weight.sum(0), stiffness)
        factor = cho_factor(normal.T, overwrite_a=True, check_finite=False)
        excess = _SIDES * (by_goal @ step) - bound - goals.give * push
        room_aim = miss_aim = np.zeros_like(room)
        for correcting in (False, True):
            shortfall = excess + room_aim / push - miss_aim / spare
            unbalanced = pull - stiffness * step - by_unknown @ (_SIDES * (push + weight * shortfall)).sum(0)
            d_step = cho_solve(factor, unbalanced, check_finite=False)
            d_push = weight * (_SIDES * (by_goal @ d_step) + shortfall)
            d_room, d_miss = (room_aim - room * d_push) / push - room, (miss_aim + miss * d_push) / spare - miss
            share = 0.99 / max(0.99, np.max([-d_push / push, d_push / spare, -d_room / room, -d_miss / miss]))
            after = push + share * d_push, room + share * d_room, miss + share * d_miss
            if not correcting:
                gap_after = (after[1] * after[0] + after[2] * (goals.force - after[0])).mean() / 2
                aim = max(gap * (gap_after / gap) ** 3, FINAL_GAP)
                room_aim, miss_aim = aim - share * d_room * d_push, aim + share * d_miss * d_push
        step, (push, room, miss) = step + share * d_step, after
    return step


@kernel
def _normal_matrix(
    starts: np.ndarray, columns: np.ndarray, slopes: np.ndarray, weights: np.ndarray, stiffness: np.ndarray
) -> np.ndarray:
    """The lower triangle of Sᵀ diag(weights) S + diag(stiffness), for S in compressed rows."""
    normal = np.diag(stiffness)
    for goal in range(len(weights)):
        for one in range(starts[goal], starts[goal + 1]):
            weighted, row = weights[goal] * slopes[one], normal[columns[one]]
            for other in range(starts[goal], one + 1):
                row[columns[other]] += weighted * slopes[other]
    return normal
