"""A surface as a few thousand samples, the same however its mesh is ordered, turned or subdivided."""

import numpy as np

from cuspid_shared.mesh import Mesh

from .compiled import kernel
from .distance import cross, dot, minus, row

CELL_MM = 0.3
MOST_CELLS = 160  # along one axis
FEWEST_TRIANGLES = 2000
ROUGH_SAMPLES = 160


def surface_samples(mesh: Mesh) -> np.ndarray:
    """Rows of point, unit normal and area (N, 7): the triangles pooled on a lattice along the surface's own axes."""
    vertices, faces = mesh.vertices, mesh.faces
    while len(faces) < FEWEST_TRIANGLES:
        corners = vertices[faces]
        middles = (corners + np.roll(corners, -1, axis=1)) / 2
        tips = np.stack([corners, middles, np.roll(middles, 1, axis=1)], axis=2)
        vertices = np.concatenate([middles.reshape(-1, 3), tips.reshape(-1, 3)])
        faces = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    triangles = _measured(vertices, faces)
    return _on_lattice(triangles, CELL_MM) if triangles[:, 6].any() else triangles[:0]


def even_cloud(samples: np.ndarray, count: int) -> np.ndarray:
    """Evenly spread points and normals (count, 6). Unlike farthest points, they do not jump with rounding."""
    weighted = np.column_stack([samples[:, :3], samples[:, 3:6] * samples[:, 6:], samples[:, 6]])
    cells = _on_lattice(weighted, np.sqrt(samples[:, 6].sum() / count))
    return np.resize(cells[np.argsort(-cells[:, 6])[:count], :6], (count, 6))


def _on_lattice(triangles: np.ndarray, cell_mm: float) -> np.ndarray:
    points, area = triangles[:, :3], triangles[:, 6]
    away = points - area @ points / area.sum()
    along = away @ np.linalg.eigh(away.T * area @ away)[1]
    along *= np.copysign(1, area @ (along * along * along))  # an eigenvector's sign is arbitrary, and the skew is not
    pooled = _pooled(triangles, along / max(cell_mm, 2 * np.abs(along).max() / (MOST_CELLS - 2)))
    pooled[:, :3] /= pooled[:, 6:]
    pooled[:, 3:6] /= np.linalg.norm(pooled[:, 3:6], axis=1, keepdims=True) + 1e-300
    return pooled


def thinned(samples: np.ndarray) -> np.ndarray:
    """A few samples of equal weight."""
    area = np.cumsum(samples[:, 6])
    few = samples[np.searchsorted(area, (np.arange(ROUGH_SAMPLES) + 0.5) * area[-1] / ROUGH_SAMPLES)]
    few[:, 6] = 1
    return few


@kernel
def _measured(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Rows of centre, normal times area, and area."""
    rows = np.empty((len(faces), 7))
    for face in range(len(faces)):
        a, b, c = row(vertices, faces[face, 0]), row(vertices, faces[face, 1]), row(vertices, faces[face, 2])
        normal = cross(minus(b, a), minus(c, a))
        rows[face, 6] = np.sqrt(dot(normal, normal)) / 2
        for axis in range(3):
            rows[face, axis], rows[face, 3 + axis] = (a[axis] + b[axis] + c[axis]) / 3, normal[axis] / 2
    return rows


@kernel
def _pooled(triangles: np.ndarray, in_cells: np.ndarray) -> np.ndarray:
    """Each occupied cell's sums, with centres weighted by area, in the lattice's order."""
    cells = np.zeros(len(triangles), np.int64)
    for face in range(len(triangles)):
        for axis in range(3):
            cells[face] = cells[face] * MOST_CELLS + int(in_cells[face, axis] + MOST_CELLS / 2)
    slots = np.zeros(cells.max() - cells.min() + 1, np.int32)
    cells -= cells.min()
    for face in range(len(triangles)):
        slots[cells[face]] |= triangles[face, 6] > 0
    occupied = np.flatnonzero(slots)
    slots[occupied] = np.arange(len(occupied))
    sums = np.zeros((len(occupied), 7))
    for face in range(len(triangles)):
        for column in range(7):
            sums[slots[cells[face]], column] += triangles[face, column] * (triangles[face, 6] if column < 3 else 1)
    return sums
