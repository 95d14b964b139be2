"""Rays and nearest points on meshes that need not be closed."""

import igl
import numpy as np

from cuspid_shared.mesh import Mesh


def first_hits(mesh: Mesh, starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """How far each ray (N, 3) goes before it meets the mesh; infinite where it never does."""
    vertices, faces, tree = mesh.vertices.astype(float), mesh.faces.astype(np.int64), igl.AABB()
    tree.init(vertices, faces)
    face, distance, _ = tree.intersect_ray_first(vertices, faces, starts, directions)
    return np.where(face < 0, np.inf, distance)


def distances_mm(points: np.ndarray, surface: Mesh) -> np.ndarray:
    """Exact and unsigned."""
    arrays = np.asarray(points, float), np.asarray(surface.vertices, float), np.asarray(surface.faces, np.int64)
    return np.sqrt(igl.point_mesh_squared_distance(*arrays)[0])
