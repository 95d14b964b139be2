"""Meshes to and from manifold3d, which unites them exactly."""

import numpy as np
from manifold3d import Manifold, Mesh64

from cuspid_shared.mesh import Mesh


def solid_of(mesh: Mesh) -> Manifold:
    return Manifold(Mesh64(np.ascontiguousarray(mesh.vertices, float), np.ascontiguousarray(mesh.faces, np.uint64)))


def mesh_of(solid: Manifold) -> Mesh:
    surface = solid.to_mesh64()
    return Mesh(np.array(surface.vert_properties), np.array(surface.tri_verts, np.int32))
