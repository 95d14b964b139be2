"""Pairing a scan's points with a generated surface."""

from typing import NamedTuple

import igl
import numpy as np
from scipy.spatial import cKDTree

from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

FACING_MM = 0.3  # how much a difference of normals counts, so that the two sides of a thin edge stay apart
SPACING_MM = 0.45  # further than this from a vertex, a point is off the surface rather than between its vertices
NOISE_MM = 0.04  # misses above this count by their length, and not by its square


class Scan(NamedTuple):
    """Points and unit normals (N, 3), spread over a surface."""

    points: np.ndarray
    normals: np.ndarray

    def moved(self, matrix: np.ndarray) -> "Scan":
        return Scan(rigid.move(matrix, self.points), self.normals @ matrix[:3, :3].T)

    def scaled(self, factors: np.ndarray) -> "Scan":
        return Scan(self.points * factors, _unit(self.normals / factors))


class Pairs(NamedTuple):
    """For each point of a scan: moving `vertex` by `miss_mm` along `normal` would bring the surface to it."""

    vertex: np.ndarray
    normal: np.ndarray
    miss_mm: np.ndarray
    weight: np.ndarray  # up to 1 / N


def scan_of(surface: Mesh, count: int) -> Scan:
    """The same points for the same outward-facing surface, however it lies."""
    corners = surface.vertices[surface.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    area = np.linalg.norm(normals, axis=1)
    # Scanners spend small triangles on fine detail, which therefore counts for more than its area.
    weight = np.cumsum(np.sqrt(area))
    faces = np.searchsorted(weight, (np.arange(count) + 0.5) * weight[-1] / count)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), count)
    return Scan(np.einsum("nc,nci->ni", shares, corners[faces]), _unit(normals[faces]))


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    return igl.per_vertex_normals(np.asarray(vertices, float), np.asarray(faces, np.int64))


def paired(scan: Scan, vertices: np.ndarray, faces: np.ndarray, reach_mm: float) -> Pairs:
    """Points much further than `reach_mm` from the surface, such as stray fragments, get next to no weight."""
    normals = vertex_normals(vertices, faces)
    tree = cKDTree(np.hstack([vertices, FACING_MM * normals]), balanced_tree=False, compact_nodes=False)
    vertex = tree.query(np.hstack([scan.points, FACING_MM * scan.normals]))[1]
    offset = scan.points - vertices[vertex]
    distance = np.linalg.norm(offset, axis=1)
    # Halfway between the two normals, the miss is free of the surface's curvature.
    normal = np.where(distance[:, None] > SPACING_MM, _unit(offset), _unit(normals[vertex] + scan.normals))
    miss = np.sum(offset * normal, axis=1)
    facing = (2 * np.sum(normals[vertex] * scan.normals, axis=1) + 1).clip(0.2, 1)
    weight = facing / np.hypot(1, miss / NOISE_MM) / (1 + (miss / reach_mm) ** 2)
    return Pairs(vertex, normal, miss, weight / len(vertex))


def distances_mm(points: np.ndarray, surface: Mesh) -> np.ndarray:
    """Exact and unsigned."""
    arrays = np.asarray(points, float), np.asarray(surface.vertices, float), np.asarray(surface.faces, np.int64)
    return np.sqrt(igl.point_mesh_squared_distance(*arrays)[0])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
