"""Fitting a tooth's template to its scan: pose, size along each axis, and shape.

The fit is a matrix that takes the scan into the template's space, where the misfit is measured along normals.
"""

from dataclasses import dataclass

import numpy as np

from cuspid.geometry.compiled import inlined_kernel, kernel
from cuspid.geometry.distance import Point, cross, dot, minus, moved, row, scaled
from cuspid_shared import rigid

from .mean_crowns import LOOKUP_CELL_MM, LOOKUP_CELLS, Template, template_of

# The misfit is weighed as if the surface were this many independent measurements of this accuracy.
ROUGH_WEIGHT, FINE_WEIGHT = 30 / 0.25**2, 36 / 0.06**2
WALL_FROM, WALL_WEIGHT = (0.4, 0.8), 0.25  # a surface is a contact wall as its normal turns along x
TURN_SPREAD = np.radians(35)  # of a tooth about its first guess
LONGEST_STEP = np.repeat([1.5, 0.35, 0.15], 3)  # shift, turn and size: past these, partners are no longer the same
SIZE_SPREAD, PROPORTION_SPREAD = 0.12, 0.04
SIZE_PRECISION = np.linalg.inv(SIZE_SPREAD**2 + PROPORTION_SPREAD**2 * np.eye(3))


@dataclass(frozen=True, eq=False)
class Match:
    tooth: int
    frame: np.ndarray  # (4, 4)
    log_size: np.ndarray  # (3,)
    cost: float = 0.0

    @property
    def to_template(self) -> np.ndarray:
        """(3, 4)"""
        return rigid.inverse(self.frame)[:3] / (template_of(self.tooth)[1] * np.exp(self.log_size))[:, None]


def rough_match(tooth: int, samples: np.ndarray, starts: np.ndarray, guess: np.ndarray) -> list[Match]:
    """The mean crown fitted from each of the rotations `starts` (N, 3, 3), and drawn gently toward `guess`."""
    template, factors = template_of(tooth)
    heights = template.points[:, 2] * factors[2]
    # A root or a long crown must not drag the start: it is placed by the top of the tooth.
    height = starts[:, :, 2] @ samples[:, :3].T
    top = height.max(1, keepdims=True)
    crown = height > top - np.ptp(heights)
    centre = crown @ samples[:, :3] / crown.sum(1, keepdims=True)
    centre += starts[:, :, 2] * (top - heights.max() - np.sum(centre * starts[:, :, 2], axis=1, keepdims=True))
    frames, log_sizes = rigid.compose(starts, centre), np.zeros((len(starts), 3))
    for reach_mm in (2.5, 2.0, 1.5, 1.2, 1.0, 0.8, 0.8, 0.8):
        to_template = rigid.inverse(frames)[:, :3] / (factors * np.exp(log_sizes))[..., None]
        normal_matrix, slope, misfit = _rough_equations(template, samples, to_template, reach_mm)
        stray = rigid.turn_of(guess.swapaxes(-1, -2) @ frames[:, :3, :3])
        step = _solved(ROUGH_WEIGHT * normal_matrix, ROUGH_WEIGHT * slope, stray, log_sizes, factors)
        frames, log_sizes = frames @ rigid.from_vector(step[:, :6]), log_sizes + step[:, 6:]
    costs = ROUGH_WEIGHT * misfit + np.sum((stray / TURN_SPREAD) ** 2 + log_sizes @ SIZE_PRECISION * log_sizes, axis=1)
    return [Match(tooth, *found) for found in zip(frames, log_sizes, costs, strict=True)]


def fine_match(start: Match, samples: np.ndarray) -> Match:
    """The frame rests on the surfaces that every scan has, so that it is the same with or without the walls."""
    return fitted_shape(start, samples, rounds=5, wall_weight=WALL_WEIGHT)[0]


def fitted_shape(start: Match, samples: np.ndarray, rounds: int, wall_weight: float) -> tuple[Match, np.ndarray]:
    """Lets the shape vary too, so that an unusual cusp does not tilt the frame. Also gives each point's height (P,)."""
    template, factors = template_of(start.tooth)
    match, heights = start, np.zeros(len(template.points))
    trust = np.interp(np.abs(template.normals[:, 0]), WALL_FROM, (1, wall_weight))
    for _ in range(rounds):
        weight, point = _gathered(template, samples, match.to_template, heights)
        rows = _fine_rows(template, FINE_WEIGHT * weight * trust / (weight @ trust + 1e-300), point)
        products = rows.T @ rows
        stray = rigid.turn_of(start.frame[:3, :3].T @ match.frame[:3, :3])
        step = _solved(products[:-1, :-1], products[:-1, -1], stray, match.log_size, factors)
        match = Match(match.tooth, match.frame @ rigid.from_vector(step[:6]), match.log_size + step[6:9], start.cost)
        heights = template.modes @ step[9:]
    return match, heights


def _solved(
    normal_matrix: np.ndarray, slope: np.ndarray, stray: np.ndarray, log_size: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """A Gauss-Newton step with the priors: shift and turn in the tooth's frame, size, and then the shape itself."""
    turn_signs = np.sign(factors) * np.sign(factors[0])  # a mirror reverses the turns about the other two axes
    precision = np.eye(slope.shape[-1])
    precision[3:6, 3:6] /= TURN_SPREAD**2
    precision[6:9, 6:9] = SIZE_PRECISION
    now = np.zeros_like(slope)
    now[..., 3:6], now[..., 6:9] = stray * turn_signs, log_size
    step = np.linalg.solve(normal_matrix + precision, (slope - now @ precision)[..., None])[..., 0]
    step /= np.maximum(np.abs(step[..., :9] / LONGEST_STEP).max(-1, keepdims=True), 1)
    step[..., :3] *= factors * np.exp(log_size)
    step[..., 3:6] *= turn_signs
    return step


@inlined_kernel
def _cell(coordinate: float) -> int:
    return int(min(max(coordinate / LOOKUP_CELL_MM + LOOKUP_CELLS / 2, 0), LOOKUP_CELLS - 1))


@inlined_kernel
def _partner(template: Template, samples: np.ndarray, index: int, to_template: np.ndarray) -> tuple[Point, int, float]:
    """A sample in the template's space, the template's nearest point, and how far the two face the same way."""
    point = moved(to_template, row(samples, index))
    first = template.lookup[_cell(point[0]), _cell(point[1]), _cell(point[2])]
    off = minus(point, row(template.points, first))
    nearest, least = first, dot(off, off)
    for slot in range(template.neighbours.shape[1]):
        off = minus(point, row(template.points, template.neighbours[first, slot]))
        if dot(off, off) < least:
            nearest, least = template.neighbours[first, slot], dot(off, off)
    normal = samples[index, 3], samples[index, 4], samples[index, 5]
    normal = dot(row(to_template, 0), normal), dot(row(to_template, 1), normal), dot(row(to_template, 2), normal)
    normal = scaled(normal, 1 / np.sqrt(dot(normal, normal) + 1e-300))
    # What faces the gum is a cap or an undercut, which one scan has and the next has not.
    return point, nearest, min(dot(normal, row(template.normals, nearest)), 2.5 * (normal[2] + 0.63))


@inlined_kernel
def _slopes(point: Point, normal: Point) -> tuple[float, ...]:
    """How fast the template's surface rises there as it shifts, turns and grows."""
    return (*normal, *cross(point, normal), point[0] * normal[0], point[1] * normal[1], point[2] * normal[2])


@kernel
def _rough_equations(
    template: Template, samples: np.ndarray, to_template: np.ndarray, reach_mm: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each start: JᵀJ (9, 9), Jᵀr (9,) and the mean robust misfit, in which the base and roots count as misses."""
    starts = len(to_template)
    normal_matrix, slope, misfit = np.zeros((starts, 9, 9)), np.zeros((starts, 9)), np.zeros(starts)
    for start in range(starts):
        matrix = to_template[start]
        for index in range(len(samples)):
            point, nearest, facing = _partner(template, samples, index, matrix)
            normal, off = row(template.normals, nearest), minus(point, row(template.points, nearest))
            trust = min(max(2 * facing, 0.0), 1.0) * (not template.base[nearest]) / len(samples)
            closeness = 1 / (1 + dot(off, off) / reach_mm**2)
            misfit[start] += reach_mm**2 * (1 / len(samples) - trust * closeness)
            jacobian = _slopes(point, normal)
            for i in range(9):
                weighted = trust * closeness**2 * jacobian[i]
                slope[start, i] += weighted * dot(off, normal)
                for j in range(9):
                    normal_matrix[start, i, j] += weighted * jacobian[j]
    return normal_matrix, slope, misfit


@kernel
def _fine_rows(template: Template, weight: np.ndarray, position: np.ndarray) -> np.ndarray:
    """A weighted row for each point that was seen: its slopes in pose, size and shape, and last its misfit."""
    seen, modes = np.flatnonzero(weight), template.modes.shape[1]
    rows = np.empty((len(seen), 10 + modes))
    for index, point in enumerate(seen):
        root, normal = np.sqrt(weight[point]), row(template.normals, point)
        slopes = _slopes(row(position, point), normal)
        for column in range(9):
            rows[index, column] = root * slopes[column]
        for mode in range(modes):
            rows[index, 9 + mode] = root * template.modes[point, mode]
        rows[index, -1] = root * dot(minus(row(position, point), row(template.points, point)), normal)
    return rows


@kernel
def _gathered(
    template: Template, samples: np.ndarray, to_template: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scan's trusted area (P,) and mean position (P, 3) at each point of a template raised by `heights`."""
    weight, position = np.zeros(len(heights)), np.zeros((len(heights), 3))
    for index in range(len(samples)):
        point, nearest, facing = _partner(template, samples, index, to_template)
        if facing > 0.2 and not template.base[nearest]:
            rise = scaled(row(template.normals, nearest), heights[nearest])
            off = minus(minus(point, row(template.points, nearest)), rise)
            trust = samples[index, 6] * min(2 * (facing - 0.2), 1.0) / (1 + dot(off, off) / 0.8**2) ** 2
            weight[nearest] += trust
            for axis in range(3):
                position[nearest, axis] += trust * point[axis]
    for nearest in range(len(heights)):
        for axis in range(3):
            position[nearest, axis] /= weight[nearest] + 1e-300
    return weight, position
