"""A few hundred points that stand for a mesh, however finely it is triangulated."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from cuspid.geometry.sampling import Cloud, areas_of, scattered, some_triangles
from cuspid_shared.mesh import Mesh

POINTS = 768
FACES_READ_A_POINT = 2
LARGEST_COORDINATE = 1e9
Result = TypeVar("Result")


def once_a_mesh(work: Callable[[Mesh], Result]) -> Callable[[Mesh], Result]:
    """Keeps the result for as long as the mesh lives, since several checks ask for it."""
    results: WeakKeyDictionary[Mesh, Result] = WeakKeyDictionary()

    @wraps(work)
    def remembered(mesh: Mesh) -> Result:
        if mesh not in results:
            results[mesh] = work(mesh)
        return results[mesh]

    return remembered


def is_measurable(mesh: Mesh) -> bool:
    return not mesh.flaw and max(-mesh.vertices.min(), mesh.vertices.max()) < LARGEST_COORDINATE


def sample(mesh: Mesh) -> np.ndarray | None:
    """Points (POINTS, 3) spread evenly over the surface, in random order; None where it has no area."""
    return cloud.points if (cloud := cloud_of(mesh)) else None


@once_a_mesh
def cloud_of(mesh: Mesh) -> Cloud | None:
    """The same points, with their normals and the area that each stands for."""
    return scatter(mesh, POINTS)


def scatter(mesh: Mesh, count: int) -> Cloud | None:
    corners = some_triangles(mesh, FACES_READ_A_POINT * count)
    areas = areas_of(corners)
    # A speck far away must not count toward the mesh's size.
    probes = corners[:: len(corners) // 32 + 1, 0]
    squared_reach = ((corners[:, 0] - np.sort(probes, axis=0)[len(probes) // 2]) ** 2) @ np.ones(3)
    if len(corners) > 32:
        areas[squared_reach > 36 * np.sort(squared_reach)[len(corners) * 3 // 4]] = 0
    if not areas.sum() > 0:
        return None
    share = areas.sum() * len(mesh.faces) / len(corners) / count
    return scattered(corners, count, areas)._replace(areas=np.full(count, share))


def spreads(points: np.ndarray) -> np.ndarray:
    """Standard deviations (3,) along the principal axes, the smallest first."""
    return np.sqrt(np.linalg.eigvalsh(np.cov(points.T)).clip(min=0))


def directions(count: int) -> np.ndarray:
    """Unit vectors (count, 3) spread evenly over the sphere, from its top down."""
    steps = np.arange(count) + 0.5
    heights, bearings = 1 - 2 * steps / count, steps * np.pi * (3 - 5**0.5)
    return np.column_stack([*np.sqrt(1 - heights**2) * [np.cos(bearings), np.sin(bearings)], heights])
