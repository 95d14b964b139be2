"""Points that stand for a surface: pooled on a lattice to be steady, or scattered to be quick."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from .compiled import kernel
from .distance import cross, dot, minus, row

CELL_MM = 0.3
MOST_CELLS = 160  # along one axis
FEWEST_TRIANGLES = 2000  # a coarser mesh is split first, so that each triangle is about a cell's size


class Cloud(NamedTuple):
    """Points (N, 3) of a surface, its unit normals (N, 3) there, and the area (N,) that each point stands for."""

    points: np.ndarray
    normals: np.ndarray
    areas: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return self.areas @ self.points / self.areas.sum()

    def only(self, kept: np.ndarray) -> "Cloud":
        return Cloud(*(part[kept] for part in self))

    def moved(self, matrix: np.ndarray) -> "Cloud":
        return Cloud(rigid.move(matrix, self.points), self.normals @ matrix[:3, :3].T, self.areas)

    def stretched(self, factors: np.ndarray) -> "Cloud":
        return Cloud(self.points * factors, unit(self.normals / factors), self.areas)

    def thinned(self, count: int) -> "Cloud":
        """`count` of the points, which stand for equal areas."""
        few = self.only(_at_even_steps(self.areas, count))
        return few._replace(areas=np.full(count, self.areas.sum() / count))

    def even(self, count: int) -> "Cloud":
        """`count` evenly spread points. Unlike the farthest ones, they do not jump with rounding."""
        rows = np.column_stack([self.points, self.normals * self.areas[:, None], self.areas])
        cells = _on_lattice(rows, np.sqrt(self.areas.sum() / count))
        return cells.only(np.resize(np.argsort(-cells.areas)[:count], count))

    def farthest(self, count: int) -> "Cloud":
        """Farthest point sampling, from the outermost point. Every prefix of the result is evenly spread too."""
        order = np.argsort(-np.square(self.points - self.centre).sum(1))
        axes = np.ascontiguousarray((self.points[order] - self.centre).T, np.float32)
        return self.only(order[_farthest_first(axes, count)])


def pooled(surface: Mesh) -> Cloud:
    """A few thousand points for a tooth, the same however its mesh is ordered, turned or subdivided."""
    triangles = _triangles(surface)
    return _on_lattice(triangles, CELL_MM) if triangles[:, 6].any() else _cloud_of(triangles[:0])


def facets(surface: Mesh) -> Cloud:
    """A point for every triangle, where the lattice's rounding would matter."""
    triangles = _triangles(surface)
    return Cloud(triangles[:, :3].copy(), triangles[:, 3:6] / (triangles[:, 6:] + 1e-300), triangles[:, 6].copy())


def scattered(corners: np.ndarray, count: int, weights: np.ndarray | None = None) -> Cloud:
    """`count` points in random order, exactly on triangles (F, 3, 3), which share them by area or by `weights` (F,)."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    order, shares = _scatter(count)
    chosen = _at_even_steps(areas if weights is None else weights, count)[order]
    points = (shares[:, None] @ corners.take(chosen, axis=0))[:, 0]
    return Cloud(points, unit(normals[chosen]), np.full(count, areas.sum() / count))


def some_triangles(mesh: Mesh, most: int) -> np.ndarray:
    """The corners (N, 3, 3) of up to `most` triangles: the same ones in any mesh with as many."""
    return mesh.vertices.take(mesh.faces.take(_chosen(len(mesh.faces), most), axis=0), axis=0).astype(float)


def areas_of(corners: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2


def cells_of(points: np.ndarray, cell_mm: np.ndarray | float) -> np.ndarray:
    """A number for the cube of a lattice that each point (..., 3) lies in."""
    return np.floor(points / cell_mm).astype(np.int64) @ (1, 1 << 20, 1 << 40)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., 3) at length one, or zero."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300)


def _triangles(surface: Mesh) -> np.ndarray:
    vertices, faces = surface.vertices, surface.faces
    while len(faces) < FEWEST_TRIANGLES:
        corners = vertices[faces]
        middles = (corners + np.roll(corners, -1, axis=1)) / 2
        tips = np.stack([corners, middles, np.roll(middles, 1, axis=1)], axis=2)
        vertices = np.concatenate([middles.reshape(-1, 3), tips.reshape(-1, 3)])
        faces = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    return _measured(np.ascontiguousarray(vertices, float), np.require(faces, np.int32, ["C", "W"]))


def _at_even_steps(weights: np.ndarray, count: int) -> np.ndarray:
    total = np.cumsum(weights)
    return np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count)


@lru_cache(maxsize=16)
def _scatter(count: int) -> tuple[np.ndarray, np.ndarray]:
    """An order for the points (count,), and where each falls in its triangle (count, 3)."""
    random = np.random.default_rng(0)
    return random.permutation(count), random.dirichlet(np.ones(3), count)


@lru_cache(maxsize=128)
def _chosen(count: int, most: int) -> np.ndarray:
    if count <= most:
        return np.arange(count)
    # One from each stretch of the list: a plain stride could beat against a subdivision's pattern.
    return ((np.arange(most) + np.random.default_rng(0).random(most)) * (count / most)).astype(int)


def _on_lattice(rows: np.ndarray, cell_mm: float) -> Cloud:
    """Pools rows of point, normal times area, and area, in cells along the surface's own axes."""
    points, area = rows[:, :3], rows[:, 6]
    away = points - area @ points / area.sum()
    along = away @ np.linalg.eigh(away.T * area @ away)[1]
    along *= np.copysign(1, area @ (along * along * along))  # an eigenvector's sign is arbitrary, and the skew is not
    return _cloud_of(_summed_by_cell(rows, along / max(cell_mm, 2 * np.abs(along).max() / (MOST_CELLS - 2))))


def _cloud_of(sums: np.ndarray) -> Cloud:
    return Cloud(sums[:, :3] / sums[:, 6:], unit(sums[:, 3:6]), sums[:, 6].copy())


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
def _summed_by_cell(triangles: np.ndarray, in_cells: np.ndarray) -> np.ndarray:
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


@kernel
def _farthest_first(axes: np.ndarray, count: int) -> np.ndarray:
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
