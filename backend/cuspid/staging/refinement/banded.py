"""Least squares over poses, where every residual ties two poses and some count only when positive.

With poses ordered by stage and then by tooth, the normal matrix is banded, and Cholesky takes milliseconds.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from cuspid.geometry.compiled import kernel

MOST_ROUNDS = 12


class Residuals(NamedTuple):
    """Rows of `value + slopes[0] · x[poses[0]] + slopes[1] · x[poses[1]]`."""

    poses: np.ndarray  # (N, 2) which unknown poses; -1 for one that is fixed
    slopes: np.ndarray  # (N, 2, 6)
    value: np.ndarray  # (N,)
    one_sided: np.ndarray  # (N,)

    def cost(self) -> float:
        return float(np.sum(np.where(self.one_sided, np.maximum(self.value, 0), self.value) ** 2))


def residuals(poses: np.ndarray, slopes: np.ndarray, value: np.ndarray, *, one_sided: bool) -> Residuals:
    """Flattens rows of any shape (...); `poses` (..., 2) broadcasts."""
    poses = np.broadcast_to(poses, (*value.shape, 2)).reshape(-1, 2)
    return Residuals(poses, slopes.reshape(-1, 2, 6), value.ravel(), np.full(value.size, one_sided))


def joined(*parts: Residuals) -> Residuals:
    return Residuals(*map(np.concatenate, zip(*parts, strict=True)))


def minimize(rows: Residuals, count: int, damping: np.ndarray) -> np.ndarray:
    """The moves (count, 6) of least cost plus `damping` (6,) times their squares, by Newton's method on active rows."""
    both = (rows.poses >= 0).all(1)
    width = 6 * (np.ptp(rows.poses[both], axis=1).max(initial=0) + 1)
    moves, value, damping = np.zeros(6 * count), rows.value, np.tile(damping, count)
    for _ in range(MOST_ROUNDS):
        active = ~rows.one_sided | (value > 0)
        band, slope = _normal_equations(rows.poses, rows.slopes, value, active, count, width)
        band[:, 0] += damping
        step = -solveh_banded(band.T, slope + damping * moves, overwrite_ab=True, lower=True, check_finite=False)
        change = _changes(rows.poses, rows.slopes, step)
        length = _best_length(value, change, rows.one_sided, damping * step @ moves, damping * step @ step)
        moves, value = moves + length * step, value + length * change
        if np.abs(length * step).max() < 1e-4 or (active == ~rows.one_sided | (value > 0)).all():
            break
    return moves.reshape(-1, 6)


@kernel
def _normal_equations(
    poses: np.ndarray, slopes: np.ndarray, value: np.ndarray, active: np.ndarray, count: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """JᵀJ with `band[column, row - column]` holding its lower half, and Jᵀr."""
    band, slope = np.zeros((6 * count, width)), np.zeros(6 * count)
    for index in range(len(value)):
        for one in range(2):
            if not active[index] or poses[index, one] < 0:
                continue
            for i in range(6):
                column, factor = 6 * poses[index, one] + i, slopes[index, one, i]
                slope[column] += factor * value[index]
                for other in range(2):
                    offset = 6 * poses[index, other] - column
                    for j in range(max(-offset, 0), 6):
                        band[column, offset + j] += factor * slopes[index, other, j]
    return band, slope


@kernel
def _changes(poses: np.ndarray, slopes: np.ndarray, step: np.ndarray) -> np.ndarray:
    change = np.zeros(len(poses))
    for index in range(len(poses)):
        for one in range(2):
            if poses[index, one] >= 0:
                for i in range(6):
                    change[index] += slopes[index, one, i] * step[6 * poses[index, one] + i]
    return change


@kernel
def _best_length(value: np.ndarray, change: np.ndarray, one_sided: np.ndarray, slope: float, curvature: float) -> float:
    """The cost along a step is convex and piecewise quadratic, so Newton's method finds its minimum in a few tries."""
    length = 1.0
    for _ in range(8):
        first, second = slope + length * curvature, curvature + 1e-300
        for index in range(len(value)):
            there = value[index] + length * change[index]
            if there > 0 or not one_sided[index]:
                first, second = first + there * change[index], second + change[index] ** 2
        length = max(length - first / second, 0.0)
    return length
