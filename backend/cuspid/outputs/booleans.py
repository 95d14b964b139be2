"""Meshes, to and from the libraries: manifold3d for unions, libigl for normals."""

import igl
import numpy as np
from manifold3d import Manifold, Mesh64

from cuspid_shared.mesh import Mesh


def solid_of(mesh: Mesh) -> Manifold:
    return Manifold(Mesh64(np.ascontiguousarray(mesh.vertices, float), np.ascontiguousarray(mesh.faces, np.uint64)))


def mesh_of(solid: Manifold) -> Mesh:
    surface = solid.to_mesh64()
    return Mesh(np.array(surface.vert_properties), np.array(surface.tri_verts, np.int32))


def normals_of(mesh: Mesh) -> np.ndarray:
    return np.nan_to_num(igl.per_vertex_normals(mesh.vertices.astype(float), mesh.faces.astype(np.int64)))
