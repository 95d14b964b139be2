"""Farthest points of a tooth, which depend neither on the order of its vertices nor on how it lies."""

import numpy as np

from cuspid.geometry.compiled import kernel
from cuspid.geometry.surface import vertex_normals
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

POINTS = 400
FEWEST_VERTICES, MOST_VERTICES = 1000, 6000
KINDS = 16


def farthest_points(surface: Mesh) -> np.ndarray:
    """A cloud (POINTS, 6) of points and outward normals on a welded, outward mesh. Every prefix is even too."""
    vertices, faces = np.ascontiguousarray(surface.vertices, float), surface.faces
    while len(vertices) < FEWEST_VERTICES:
        from trimesh.remesh import subdivide

        vertices, faces = subdivide(vertices, faces)[:2]
    # Distance from the middle gives an order that the file's own does not enter.
    outermost_first = np.argsort(-np.square(vertices - vertices.mean(0)).sum(1))
    candidates = outermost_first[:: -(-len(vertices) // MOST_VERTICES)]
    chosen = candidates[_spread(np.ascontiguousarray((vertices[candidates] - vertices[0]).T, np.float32), POINTS)]
    return np.hstack([vertices[chosen], vertex_normals(vertices, faces)[chosen]])


def seen_from(frames: np.ndarray, clouds: np.ndarray) -> np.ndarray:
    """Clouds (..., N, 6) in the coordinates of `frames` (..., 4, 4)."""
    points = rigid.move(rigid.inverse(frames), clouds[..., :3])
    return np.concatenate([points, clouds[..., 3:] @ frames[..., :3, :3]], axis=-1)


def as_right_side(teeth: list[int], clouds: np.ndarray) -> np.ndarray:
    """Clouds (T, N, 6) with those of left teeth mirrored: the networks know right teeth only."""
    flips = np.array([[-1, 1, 1] * 2 if fdi.is_left(tooth) else [1] * 6 for tooth in teeth], clouds.dtype)
    return clouds * flips[:, None]


def kind_index(tooth: int) -> int:
    """The jaw and position as one number below KINDS. Milk molars pass for first molars and premolars."""
    position = 6 if fdi.is_milk(tooth) and fdi.position(tooth) == 5 else fdi.position(tooth)
    return 8 * fdi.is_lower(tooth) + position - 1


@kernel
def _spread(axes: np.ndarray, count: int) -> np.ndarray:
    """Farthest point sampling of the points `axes` (3, V), from the first."""
    x, y, z = axes[0], axes[1], axes[2]
    nearest = np.full(len(x), np.inf, np.float32)
    ranks = nearest.view(np.int32)  # ordered as the distances are, and their maximum vectorizes
    chosen = np.zeros(count, np.int64)
    for index in range(1, count):
        last = chosen[index - 1]
        last_x, last_y, last_z = x[last], y[last], z[last]
        for point in range(len(x)):
            dx, dy, dz = x[point] - last_x, y[point] - last_y, z[point] - last_z
            nearest[point] = min(nearest[point], dx * dx + dy * dy + dz * dz)
        farthest = np.int32(0)
        for point in range(len(x)):
            farthest = max(farthest, ranks[point])
        while ranks[chosen[index]] != farthest:
            chosen[index] += 1
    return chosen
