"""Completing the contact walls that a scanner cannot see.

The template is fitted to what was seen, which gives the walls a tooth's shape. What the fit leaves over around each
hole is carried across it by a Gaussian process, so that a wall leaves its rim at the slope that the scan has there.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import KDTree

from cuspid.anatomy.fitting import Fit, Round, refine_fit
from cuspid.anatomy.mean_crowns import template_of
from cuspid.anatomy.template_fit import PRIOR, TemplateEvidence, fitted_points, with_modes
from cuspid.geometry.compiled import kernel
from cuspid.geometry.distance import Field, dot, minus, nearest, row
from cuspid.geometry.sampling import Cloud
from cuspid.geometry.solid import Solid
from cuspid.geometry.surface import holes, vertex_normals
from cuspid.geometry.tree import MAX_DEPTH
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

FIT_ROUNDS = [Round(weight / 0.06**2, 0.8) for weight in (4, 12, 36, 36, 36)]
LEAST_RIM_MM = 3.0  # less than this, above the gum, is a blemish that a fan mends well enough
ABOVE_GUM_MM = -1.5  # in the tooth's frame
LEAST_SEEN = 0.25  # of the template's points; what is less like a tooth is not completed as one
ON_RIM_MM = 0.02
WALL_FACING = (-0.8, -0.5)  # the normal's z, from base to wall
SUPPORT_MM = 1.0  # how far from a hole the scan is consulted
# The leftover: its size, the distance past which it is unrelated, and the noise on it.
LEFTOVER_MM, ALIKE_MM, NOISE_MM = 0.08, 4.5, 0.012


class Walls(NamedTuple):
    """A crown as completed from its own scan alone."""

    crown: Solid
    freedom: np.ndarray  # (V,), from zero on the scanned surface to one where nothing near was seen


def completed_crown(tooth: int, size: np.ndarray, cloud: Cloud, capped: Solid, rim: np.ndarray) -> Walls | None:
    """The whole crown, closed, or None where the scan lacks no wall. `rim` (E, 2) is where the scan is open."""
    edges = capped.field.vertices[rim]
    lengths = np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1)
    if lengths @ (edges[:, 0, 2] > ABOVE_GUM_MM) < LEAST_RIM_MM:
        return None
    template, factors = template_of(tooth)
    faces = template.faces if factors[0] > 0 else template.faces[:, ::-1].copy()
    start = with_modes(Fit(capped.frame[None], size[None], np.zeros((1, 0))))
    fit = refine_fit(start, TemplateEvidence([tooth], [cloud]), FIT_ROUNDS, PRIOR)[0]
    points = rigid.move(rigid.inverse(capped.frame) @ fit.pose, fitted_points(tooth, fit))
    normals = vertex_normals(Mesh(points, faces))

    feet, vertex = _nearest_points(capped.field, points, np.empty(MAX_DEPTH, np.int32))
    on_rim = _in_balls(feet, edges.mean(1), lengths / 2 + ON_RIM_MM)
    on_cap = vertex >= len(capped.vertices) - holes(rim).max() - 1  # the caps' centres are the last vertices
    seen = ~on_cap & ~on_rim
    if seen.mean() < LEAST_SEEN:
        return None
    # A wall faces sideways. What faces the gum is left as the cap has it.
    wallness = np.interp(normals[:, 2], WALL_FACING, (0, 1)) * ~seen * ~template.base
    wall = wallness > 0
    support = seen & ~template.base & _in_balls(points, points[wall], np.full(wall.sum(), SUPPORT_MM))
    if not support.any():
        return None
    leftover = np.einsum("pi,pi->p", feet - points, normals)
    alike = covariance(points[support], points[support]) + (NOISE_MM / LEFTOVER_MM) ** 2 * np.eye(support.sum())
    pull = cho_solve(cho_factor(alike, overwrite_a=True, check_finite=False), leftover[support], check_finite=False)
    walls = points[wall] + (covariance(points[wall], points[support]) @ pull)[:, None] * normals[wall]
    feet[wall] += wallness[wall, None] * (walls - feet[wall])
    freedom = np.zeros(len(feet))
    freedom[~seen] = np.minimum(KDTree(feet[seen]).query(feet[~seen])[0] / SUPPORT_MM, 1)
    return Walls(Solid(Mesh(rigid.move(capped.frame, feet), faces), capped.frame, is_closed=True), freedom)


@kernel
def _nearest_points(field: Field, points: np.ndarray, stack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    feet, vertices = points.copy(), np.empty(len(points), np.int64)
    for point in range(len(points)):
        way, _, vertices[point] = nearest(field, row(points, point), stack, np.inf)
        for axis in range(3):
            feet[point, axis] += way[axis]
    return feet, vertices


@kernel
def _in_balls(points: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Which points lie in any of a few balls."""
    least = np.full(len(points), np.inf)
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    for ball in range(len(centres)):
        centre, radius = row(centres, ball), radii[ball]
        for point in range(len(points)):
            off = minus((x[point], y[point], z[point]), centre)
            least[point] = min(least[point], dot(off, off) - radius**2)
    return least < 0


@kernel
def covariance(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Wendland's covariance, which is as smooth as a bent plate and costs no exponentials."""
    alike = np.empty((len(points), len(others)))
    for point in range(len(points)):
        for other in range(len(others)):
            off = minus(row(points, point), row(others, other))
            share = min(np.sqrt(dot(off, off)) / ALIKE_MM, 1.0)
            alike[point, other] = (1 - share) ** 4 * (1 + 4 * share)
    return alike
