"""A tooth as a solid to print and to show."""

import igl
import numpy as np
from scipy.spatial import KDTree

from cuspid.geometry.solid import Solid
from cuspid.geometry.surface import vertex_normals
from cuspid.teeth import Tooth
from cuspid_shared.mesh import Mesh

from .booleans import mesh_of, solid_of

ON_SCAN_MM = 1e-3
ROUNDS = 8
SUNK_MM = 0.02, 0.3  # at the edge of a hole, and a millimetre from it


def with_filled_walls(tooth: Tooth) -> Mesh:
    """The user's own triangles, closed. Where the scan lacks a wall, the completed one fills the hole.

    A mere cap would leave a pit there, and an aligner formed in the pit would press on the real tooth.
    """
    capped = Mesh(tooth.capped.vertices, tooth.capped.faces)
    if tooth.completed is None:
        return capped
    own = Mesh(capped.vertices, capped.faces[: len(tooth.mesh.faces)].astype(np.int64))
    filling = Mesh(tooth.completed.vertices, tooth.completed.faces.astype(np.int64))
    return mesh_of(solid_of(capped) + solid_of(_sunk(filling, own)))


def smoothed(completed: Solid) -> Mesh:
    return Mesh(*igl.loop(completed.vertices, completed.faces.astype(np.int64)))


def _sunk(filling: Mesh, scan: Mesh) -> Mesh:
    """The completed crown is a resampling, so it is sunk out of sight wherever the scan has a surface."""
    seen = igl.point_mesh_squared_distance(filling.vertices, scan.vertices, scan.faces)[0] < ON_SCAN_MM**2
    depths = np.interp(KDTree(filling.vertices[~seen]).query(filling.vertices)[0], (0.2, 1.2), SUNK_MM)
    normals, corners = vertex_normals(filling), scan.vertices[scan.faces]
    probes = np.vstack([scan.vertices[np.unique(scan.faces)], corners.mean(axis=1)])
    for _ in range(ROUNDS):
        vertices = filling.vertices - depths[:, None] * normals
        distances, _ = Solid(Mesh(vertices, filling.faces), is_closed=True).signed_distance(probes)
        if distances.min() > -ON_SCAN_MM:
            break
        # Where the scan is still covered, the nearest triangle goes down by that much.
        covered, deeper = distances < 0, np.zeros(len(depths))
        nearest = igl.point_mesh_squared_distance(probes[covered], vertices, filling.faces)[1]
        np.maximum.at(deeper, filling.faces[nearest], 0.005 - 1.2 * distances[covered, None])
        depths, probes = depths + deeper, probes[distances < 0.1]
    return Mesh(filling.vertices - depths[:, None] * normals, filling.faces)
