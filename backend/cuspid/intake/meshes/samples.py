"""A few hundred points that stand for a mesh, however finely it is triangulated."""

import numpy as np

from cuspid.geometry.sampling import areas_of, scattered, some_triangles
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
    return scattered(corners, POINTS, areas).points if areas.sum() > 0 else None


def spreads(points: np.ndarray) -> np.ndarray:
    """Standard deviations (3,) along the principal axes, the smallest first."""
    return np.sqrt(np.linalg.eigvalsh(np.cov(points.T)).clip(min=0))
