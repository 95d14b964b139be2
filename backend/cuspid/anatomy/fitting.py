"""The one fitter of a crown to a surface: Gauss-Newton on its pose, its size along each axis, and its shape.

A shape model takes part through `Evidence`, which pairs the surface with the crown as fitted so far. The mean crowns
do so in `template_fit`, and the crown generator in `cuspid.crowns.model.encode`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cuspid.geometry.compiled import kernel
from cuspid.geometry.distance import cross, row
from cuspid_shared import rigid

POSE, TURN, SIZE, SHAPE = slice(0, 6), slice(3, 6), slice(6, 9), slice(9, None)  # of the unknowns
LONGEST_STEP = np.repeat([1.5, 0.35, 0.15], 3)  # shift, turn and log size: past these, partners are no longer the same
SCALES = 0.2, 2.5


@dataclass(frozen=True, eq=False)
class Fit:
    """The crown `pose @ (scale * shape(code))`. All fields may have the same leading axis, for a batch of fits."""

    pose: np.ndarray  # (4, 4)
    scale: np.ndarray  # (3,)
    code: np.ndarray  # (K,), in standard deviations
    cost: Any = 0.0  # the misfit, on the scale of the evidence that gave it

    def __getitem__(self, which: Any) -> "Fit":
        return Fit(self.pose[which], self.scale[which], self.code[which], self.cost[which])

    def stepped(self, step: np.ndarray) -> "Fit":
        """After a step (9 + K,): a shift and a turn in the crown's own frame, its log size, and its code."""
        scale = (self.scale * np.exp(step[..., SIZE])).clip(*SCALES)
        return Fit(self.pose @ rigid.from_vector(step[..., POSE]), scale, self.code + step[..., SHAPE], self.cost)


class Round(NamedTuple):
    """One step. The pose should settle first, while the evidence is light and so the shape stiff."""

    weight: float  # of the mean squared miss: so many independent measurements, over the square of their error
    reach_mm: float  # points much further than this from the crown hardly count


class Prior(NamedTuple):
    """Standard deviations about the usual crown. Those of a code are 1."""

    size: float  # of the logarithm of its overall size
    proportion: float  # and of that along one axis alone
    turn: float = np.inf  # in radians, from where the fit began

    def precision(self, unknowns: int) -> np.ndarray:
        precision = np.eye(unknowns)
        precision[POSE, POSE] = np.diag(np.repeat([1e-3, 1e-3 + self.turn**-2], 3))
        precision[SIZE, SIZE] = np.linalg.inv(self.size**2 + self.proportion**2 * np.eye(3))
        return precision


# From a fit and its round to `normal_equations` (..., 10 + K, 10 + K), weighted, and the fit's misfit (...).
Evidence = Callable[[Fit, Round], tuple[np.ndarray, Any]]


def refine_fit(start: Fit, evidence: Evidence, rounds: Iterable[Round], prior: Prior) -> Fit:
    """The likeliest crown near `start`, or a batch of them. Its cost is the misfit before the last step."""
    fit, precision = start, prior.precision(9 + start.code.shape[-1])
    for round_ in rounds:
        equations, misfit = evidence(fit, round_)
        slope = equations[..., :-1, -1] - deviations(fit, start) @ precision
        step = np.linalg.solve(equations[..., :-1, :-1] + precision, slope[..., None])[..., 0]
        fit = replace(fit, cost=misfit).stepped(shortened_step(step))
    return fit


def shortened_step(step: np.ndarray) -> np.ndarray:
    return step / np.maximum(np.abs(step[..., :9] / LONGEST_STEP).max(-1, keepdims=True), 1)


def deviations(fit: Fit, start: Fit) -> np.ndarray:
    """The unknowns (..., 9 + K) that the prior holds: the turn from `start`, the log size and the code."""
    turn = rigid.turn_of(start.pose[..., :3, :3].swapaxes(-1, -2) @ fit.pose[..., :3, :3])
    return np.concatenate([np.zeros_like(turn), turn, np.log(fit.scale), fit.code], axis=-1)


@kernel
def normal_equations(
    points: np.ndarray, normals: np.ndarray, rises: np.ndarray, misses_mm: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """JᵀJ, with Jᵀr as a last row and column, for N points of a crown in its own frame.

    Each should move along its normal by `misses_mm` (N,), and does so by `rises` (N, K) with each number of the code.
    """
    rows = np.empty((len(points), 10 + rises.shape[1]))
    for index in range(len(points)):
        root, point, normal = np.sqrt(weights[index]), row(points, index), row(normals, index)
        turning = cross(point, normal)
        for axis in range(3):
            rows[index, axis], rows[index, 3 + axis] = root * normal[axis], root * turning[axis]
            rows[index, 6 + axis] = root * point[axis] * normal[axis]
        for mode in range(rises.shape[1]):
            rows[index, 9 + mode] = root * rises[index, mode]
        rows[index, -1] = root * misses_mm[index]
    return rows.T @ rows
