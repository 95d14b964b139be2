"""The codes whose crowns cannot pass through themselves.

A short crown with a deep fossa lies well within a normal distribution, yet its base would break through its top. Wall
thickness and edge length are close to linear in the code, so each bounds the code by a half-space.
"""

import igl
import numpy as np

from cuspid.geometry.surface import vertex_normals
from cuspid_shared.mesh import Mesh

from ..model.crown_model import CrownModel
from ..model.library import Generator
from ..model.network import LATENTS
from ..model.reference_mesh import ReferenceMesh

LOST = 0.36  # at the limit, a wall or an edge has lost this share of what it has on the mean crown
SKIN_MM = 1e-3
FACING = 0.4  # surfaces that meet at a sharper cosine than this are a corner, not the two sides of a wall


def generator_of(
    template: ReferenceMesh, weights: dict[str, np.ndarray], size_spread: float, size: float = 1.0
) -> Generator:
    """A trained network with its limits."""
    crowns = CrownModel(11, Generator(template, weights, size_spread, np.zeros((LATENTS, 1))), coarse=True)
    limits = _limits(*crowns.linearized(np.zeros(LATENTS)), crowns.faces)
    return Generator(template, weights, size_spread, limits, size)


def _limits(vertices: np.ndarray, motions: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """A matrix (16, L) such that `code @ limits <= 1` is safe, from a crown (V, 3) and its motions (16, V, 3)."""
    faces, normals = faces.astype(np.int64), vertex_normals(Mesh(vertices, faces))
    tree = igl.AABB()
    tree.init(vertices, faces)
    across, _, shares = tree.intersect_ray_first(vertices, faces, vertices - SKIN_MM * normals, -normals)
    face_normals = igl.per_face_normals(vertices, faces)
    near = np.flatnonzero((across >= 0) & (np.sum(normals * face_normals[across], axis=1) < -FACING))
    corners, shares = faces[across[near]], np.column_stack([1 - shares[near].sum(1), shares[near]])
    fields = np.concatenate([vertices[None], motions])
    walls = np.einsum("cnki,nk->cni", fields[:, corners], shares) - fields[:, near]
    thickness = np.einsum("cni,ni->cn", walls, face_normals[across[near]])
    edges = np.subtract(*fields[:, igl.edges(faces).T].swapaxes(0, 1))
    measures = np.hstack([thickness, np.einsum("cni,ni->cn", edges, edges[0])])
    limits = -measures[1:] / measures[0] / LOST
    limits = limits[:, np.linalg.norm(limits, axis=0) > 0.1]  # the others are ten standard deviations away
    # Only those are kept that are the first to be broken in some direction.
    directions = np.random.default_rng(0).normal(size=(4000, LATENTS))
    limits = np.hstack([limits, np.zeros((LATENTS, 1))])
    return limits[:, np.unique((directions @ limits).argmax(1))].astype(np.float32)
