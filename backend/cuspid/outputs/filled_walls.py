"""A tooth as a solid to print and to show."""

import igl
import numpy as np
from scipy.spatial import KDTree

from cuspid.anatomy.mean_crowns import template_of
from cuspid.geometry.parts import part
from cuspid.geometry.solid import Solid
from cuspid.geometry.surface import holes, open_surface, vertex_normals
from cuspid.teeth import Tooth
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from .booleans import mesh_of, solid_of

ON_SCAN_MM = 1e-3
ROUNDS = 8
CAP_MM = 8.0
BITING_NORMAL = 0.2  # the least z of a normal
SUNK_MM = 0.02, 0.3  # at the edge of a hole, and a millimetre from it


def with_filled_walls(tooth: Tooth) -> Mesh:
    """The user's own triangles, closed. Where the scan lacks a wall, the completed one fills the hole.

    A mere cap would leave a pit there, and an aligner formed in the pit would press on the real tooth.
    """
    capped = _with_deep_cap(tooth) if tooth.is_shallow else Mesh(tooth.capped.vertices, tooth.capped.faces)
    if tooth.completed is None:
        return capped
    own = Mesh(capped.vertices, capped.faces[: len(tooth.mesh.faces)].astype(np.int64))
    lowered = tooth.is_shallow * CAP_MM / 4 * np.outer(template_of(tooth.fdi)[0].base, tooth.frame[:3, 2])
    filling = Mesh(tooth.completed.vertices - lowered, tooth.completed.faces.astype(np.int64))
    return mesh_of(solid_of(capped) + solid_of(_sunk(filling, own)))


def biting_surface(tooth: Tooth) -> Mesh:
    """The user's own triangles that face the other jaw, in the tooth's frame."""
    own = open_surface(tooth.mesh)[0].moved(rigid.inverse(tooth.frame))
    return part(own.vertices, own.faces[vertex_normals(own)[own.faces, 2].max(1) > BITING_NORMAL])


def _with_deep_cap(tooth: Tooth) -> Mesh:
    """Under a shallow crown a flat cap would cut through the fossae, so its centre goes down like a root."""
    surface, rim = open_surface(tooth.mesh)
    vertices = tooth.capped.vertices.copy()
    if len(rim):
        lengths = np.linalg.norm(np.subtract(*surface.vertices[rim.T]), axis=1)
        vertices[len(surface.vertices) + np.bincount(holes(rim), lengths).argmax()] -= CAP_MM * tooth.frame[:3, 2]
    return Mesh(vertices, tooth.capped.faces)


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
