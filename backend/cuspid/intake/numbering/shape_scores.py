"""How much a mesh looks like a given tooth.

Only the top of the crown is compared, so roots, bases and missing walls do not matter, and neither does winding.
Costs here and in the modules that use them are on the scale of negative log-likelihoods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cuspid.anatomy.mean_crowns import mean_crown, template_of
from cuspid_shared import rigid

MODEL_POINTS, CAP_POINTS = 192, 32
POSE_NUMBERS, MODES = 7, 20  # a shift, a turn and a size; then the shape
STIFFNESS = np.array([0.3] * 3 + [3.0] * 3 + [30.0] + [0.08] * MODES)
COMPARED_SHARE = 0.58  # of the crown's height
FLOOR_MM, FAR_MM = 0.06, 0.9  # distances say nothing more below the one, or above the other
POINT_SPACING_MM = 1.0  # an offset along the surface counts only beyond this
BASE_REACH_MM = 1.3
SHAPE_WEIGHT = 12.0
SIZE_SPREAD, LEAN_SPREAD = 0.08, np.radians(14)
TOOTHLIKE_MM = 0.24
DOUBT, DECISIVE = 3.0, 10.0
BATCH = 32


@dataclass(frozen=True)
class ShapeScores:
    """One entry for each comparison."""

    distance_mm: np.ndarray  # root mean square, between the mesh and the mean crown
    log_size: np.ndarray  # of the mesh, relative to the mean crown
    lean: np.ndarray  # of the fitted long axis from where it began, in radians

    def __getitem__(self, which: slice | np.ndarray | list[int]) -> "ShapeScores":
        return ShapeScores(self.distance_mm[which], self.log_size[which], self.lean[which])

    @property
    def cost(self) -> np.ndarray:
        shape = SHAPE_WEIGHT * np.log(np.hypot(self.distance_mm, FLOOR_MM) / FLOOR_MM)
        return shape + surprise(self.log_size / SIZE_SPREAD) + surprise(self.lean / LEAN_SPREAD)


def surprise(deviations: np.ndarray) -> np.ndarray:
    """Like a normal distribution's, with heavy tails: patients are not all typical."""
    return 2.5 * np.log1p(np.square(deviations) / 4)


def compare(samples: Sequence[np.ndarray], teeth: Sequence[int], starts: np.ndarray) -> ShapeScores:
    """Fit the mean crown of `teeth[i]` to `samples[i]`, beginning with the tooth's axes at `starts[i]` (3, 3)."""
    batches = [
        _fitted(np.array(samples[first : first + BATCH]), teeth[first : first + BATCH], starts[first : first + BATCH])
        for first in range(0, len(teeth), BATCH)
    ]
    return ShapeScores(*map(np.concatenate, zip(*batches, strict=True)))


def _fitted(points: np.ndarray, teeth: Sequence[int], starts: np.ndarray) -> tuple[np.ndarray, ...]:
    model, levers, cut = (np.array(part) for part in zip(*map(_model, teeth), strict=True))
    points = ((points - points.mean(1, keepdims=True)) @ starts).astype(np.float32)
    points[..., 2] += model[..., 2].max(1, keepdims=True) - points[..., 2].max(1, keepdims=True)
    shift = -_crown(points, cut, 48).mean(1) * (1, 1, 0)
    rotation, log_size = np.broadcast_to(np.eye(3), starts.shape), np.zeros(len(teeth))

    def placed(points: np.ndarray) -> np.ndarray:
        linear = rotation.swapaxes(1, 2) * np.exp(-log_size)[:, None, None]
        return points @ linear.astype(np.float32) + shift[:, None].astype(np.float32)

    for count in (48, 80):
        crown = _crown(points, cut, count, heights=placed(points)[..., 2])
        for _ in range(3):
            lever, gap, _ = _pairs(placed(crown), model, levers[..., :POSE_NUMBERS])
            step = _step(lever, gap, log_size)
            turn = rigid.rotation_of(step[:, 3:6])
            shift = (turn @ shift[..., None])[..., 0] * np.exp(step[:, 6:]) + step[:, :3]
            rotation, log_size = turn @ rotation, log_size - step[:, 6]

    # The last step lets the shape vary too, at a price: what is usual for this tooth hardly counts against it.
    crown = _crown(placed(points), cut, 224)
    lever, gap, apart = _pairs(crown, model, levers)
    # The base of a short crown reaches above the cut, inside the model.
    is_base = np.pad(crown[..., 2] < cut[:, None] + BASE_REACH_MM, ((0, 0), (0, CAP_POINTS))) & (gap < -0.6)
    lever[is_base], gap[is_base], apart[is_base] = 0, 0.25, 0
    step = _step(lever, gap, log_size)
    gap = gap + (lever @ step[..., None].astype(np.float32))[..., 0]
    squared = np.minimum(gap**2 + (apart - POINT_SPACING_MM).clip(min=0) ** 2, FAR_MM**2)
    price = step[:, POSE_NUMBERS:] ** 2 @ STIFFNESS[POSE_NUMBERS:] / gap.shape[1]
    distance = np.sqrt(0.7 * squared[:, :-CAP_POINTS].mean(1) + 0.3 * squared[:, -CAP_POINTS:].mean(1) + price)
    return distance, log_size - step[:, 6], np.arccos(rotation[:, 2, 2].clip(-1, 1))


def _step(lever: np.ndarray, gap: np.ndarray, log_size: np.ndarray) -> np.ndarray:
    """A robust Gauss-Newton step, with a loose pull toward the usual size so that no mesh shrinks to a point."""
    trusted = lever.swapaxes(1, 2) / (1 + (gap[:, None] / 0.7) ** 2)
    slope = (trusted @ gap[..., None]).astype(float)
    slope[:, 6, 0] -= STIFFNESS[6] * log_size
    return -np.linalg.solve(trusted @ lever + np.diag(STIFFNESS[: lever.shape[-1]]), slope)[..., 0]


def _crown(points: np.ndarray, cut: np.ndarray, count: int, heights: np.ndarray | None = None) -> np.ndarray:
    """The first `count` points (B, count, 3) above the cut, repeated where there are fewer."""
    below = (points[..., 2] if heights is None else heights) < cut[:, None]
    rank = np.arange(count) % (~below).sum(1, keepdims=True).clip(min=8)
    return _picked(points, np.take_along_axis(np.argsort(below, axis=1, kind="stable"), rank, 1))


def _pairs(points: np.ndarray, model: np.ndarray, levers: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each point with the model's nearest, then each of the model's biting surface with the nearest point.

    Without the second, a root's tip would pass for a cusp. Gives the levers, gaps along the normal, and distances.
    """
    to_model, to_points = _nearest(points, model), _nearest(model[:, :CAP_POINTS], points)
    partner = np.concatenate([to_model, np.broadcast_to(np.arange(CAP_POINTS), to_points.shape)], axis=1)
    offset = np.concatenate([points, _picked(points, to_points)], axis=1) - _picked(model, partner)
    lever = _picked(levers, partner)
    return lever, _dot(offset, lever[..., :3]), np.sqrt(_dot(offset, offset))


def _nearest(points: np.ndarray, among: np.ndarray) -> np.ndarray:
    lifted = np.concatenate([among, -_dot(among, among)[..., None] / 2], axis=-1)
    return (np.concatenate([points, np.ones_like(points[..., :1])], axis=-1) @ lifted.swapaxes(1, 2)).argmax(-1)


def _picked(points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return points.reshape(-1, points.shape[-1]).take(
        indices + points.shape[1] * np.arange(len(points))[:, None], axis=0
    )


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)


@cache
def _model(tooth: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Points of the mean crown's top, with those on the biting surface first; their levers; the height of the cut.

    A point's levers say how far it moves along its normal with each number of pose, size and shape.
    """
    crown, (template, _) = mean_crown(tooth), template_of(tooth)
    height = crown.points[:, 2]
    cut = height.max() - COMPARED_SHARE * np.ptp(height)
    top = np.flatnonzero((height > cut - 0.6) & (crown.normals[:, 2] > -0.5))
    biting = top[(crown.normals[top, 2] > 0.3) & (height[top] > cut + 1)]
    chosen = np.concatenate([_evenly(crown.points, biting, CAP_POINTS), _evenly(crown.points, top, MODEL_POINTS)])
    point, normal = crown.points[chosen], crown.normals[chosen]
    levers = np.column_stack([normal, np.cross(point, normal), _dot(point, normal), template.modes[chosen, :MODES]])
    return point.astype(np.float32), levers.astype(np.float32), cut


def _evenly(points: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """`count` of the indices, taken at even steps along a curve that fills space."""
    cells = ((points[among] - points.min(0)) / np.ptp(points, axis=0).max() * 31).astype(np.int64)
    bits = np.arange(5)[:, None, None]
    order = np.argsort(((cells >> bits & 1) << (3 * bits + np.arange(3))).sum((0, 2)), kind="stable")
    return among[order[np.linspace(0, len(among) - 1, count).astype(int)]]
