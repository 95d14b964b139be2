"""A few hundred points that stand for a mesh, however finely it is triangulated."""

from functools import lru_cache

import numpy as np

from cuspid_shared.mesh import Mesh

POINTS = 768
MOST_FACES_READ = 1536


def sample(mesh: Mesh) -> np.ndarray | None:
    """Points (POINTS, 3) spread evenly over the surface, in random order; None where it has no area."""
    corners = some_triangles(mesh, MOST_FACES_READ)
    areas = areas_of(corners)
    # A speck far away must not count toward the mesh's size.
    probes = corners[:: len(corners) // 32 + 1, 0]
    squared_reach = ((corners[:, 0] - np.sort(probes, axis=0)[len(probes) // 2]) ** 2) @ np.ones(3)
    if len(corners) > 32:
        areas[squared_reach > 36 * np.sort(squared_reach)[len(corners) * 3 // 4]] = 0
    if not areas.sum() > 0:
        return None
    shares, weights = _spread()
    chosen = np.searchsorted(np.cumsum(areas), shares * areas.sum())
    return (weights[:, None] @ corners.take(chosen, axis=0))[:, 0]


def some_triangles(mesh: Mesh, most: int) -> np.ndarray:
    """The corners (N, 3, 3) of up to `most` triangles: the same ones in any mesh with as many."""
    return mesh.vertices.take(mesh.faces.take(_chosen(len(mesh.faces), most), axis=0), axis=0).astype(float)


def areas_of(corners: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2


def spreads(points: np.ndarray) -> np.ndarray:
    """Standard deviations (3,) along the principal axes, the smallest first."""
    return np.sqrt(np.linalg.eigvalsh(np.cov(points.T)).clip(min=0))


@lru_cache(maxsize=128)
def _chosen(count: int, most: int) -> np.ndarray:
    if count <= most:
        return np.arange(count)
    # One from each stretch of the list: a plain stride could beat against a subdivision's pattern.
    return ((np.arange(most) + np.random.default_rng(0).random(most)) * (count / most)).astype(int)


@lru_cache
def _spread() -> tuple[np.ndarray, np.ndarray]:
    """Where each point falls in the summed area (POINTS,), and in its triangle (POINTS, 3)."""
    random = np.random.default_rng(0)
    return (random.permutation(POINTS) + 0.5) / POINTS, random.dirichlet(np.ones(3), POINTS)
