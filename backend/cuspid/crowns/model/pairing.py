"""Pairing a scan's points with a generated surface."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from cuspid.geometry.sampling import Cloud, areas_of, scattered, unit
from cuspid.geometry.surface import vertex_normals
from cuspid_shared.mesh import Mesh

FACING_MM = 0.3  # how much a difference of normals counts, so that the two sides of a thin edge stay apart
SPACING_MM = 0.45  # further than this from a vertex, a point is off the surface rather than between its vertices
NOISE_MM = 0.04  # misses above this count by their length, and not by its square


class Pairs(NamedTuple):
    """For each point of a scan: moving `vertex` by `miss_mm` along `normal` would bring the surface to it."""

    vertex: np.ndarray
    normal: np.ndarray
    miss_mm: np.ndarray
    weight: np.ndarray  # up to 1 / N


def scan_points(surface: Mesh, count: int) -> Cloud:
    """Scanners spend small triangles on fine detail, which therefore counts for more than its area."""
    corners = surface.vertices[surface.faces]
    return scattered(corners, count, np.sqrt(areas_of(corners)))


def paired(scan: Cloud, vertices: np.ndarray, faces: np.ndarray, reach_mm: float) -> Pairs:
    """Points much further than `reach_mm` from the surface, such as stray fragments, get next to no weight."""
    normals = vertex_normals(Mesh(vertices, faces))
    tree = cKDTree(np.hstack([vertices, FACING_MM * normals]), balanced_tree=False, compact_nodes=False)
    vertex = tree.query(np.hstack([scan.points, FACING_MM * scan.normals]))[1]
    offset = scan.points - vertices[vertex]
    distance = np.linalg.norm(offset, axis=1)
    # Halfway between the two normals, the miss is free of the surface's curvature.
    normal = np.where(distance[:, None] > SPACING_MM, unit(offset), unit(normals[vertex] + scan.normals))
    miss = np.sum(offset * normal, axis=1)
    facing = (2 * np.sum(normals[vertex] * scan.normals, axis=1) + 1).clip(0.2, 1)
    weight = facing / np.hypot(1, miss / NOISE_MM) / (1 + (miss / reach_mm) ** 2)
    return Pairs(vertex, normal, miss, weight / len(vertex))
