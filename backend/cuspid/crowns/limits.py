"""Keeping crowns from passing through themselves.

Where training crowns' vertices slide far along the surface, some samples would fold. So that sliding is evened out
before training. After it, edge length and wall thickness, which are close to linear in the code, each bound the code.
"""

import igl
import numpy as np

from .library import Generator
from .matching import vertex_normals
from .model import CrownModel
from .network import LATENTS
from .template import Template, along

LOST = 0.5  # at the limit, a wall or an edge has lost this share of what it has on the mean crown
SKIN_MM = 1e-3
FACING = 0.4  # surfaces that meet at a sharper cosine than this are a corner, not the two sides of a wall
SLIDING, STRAIN = 0.03, 0.2  # the cost of moving along the surface, and of straining it, against moving across it
USUAL_STRAIN = 0.2


def evened(spectra: np.ndarray, template: Template) -> np.ndarray:
    """The same surfaces (N, k, 3), to about 0.003 mm, with their vertices slid so that no edge varies much."""
    centre = spectra.mean(0)
    offsets = (spectra - centre).reshape(len(spectra), -1)
    vertices, faces, basis = template.vertices(centre), template.mesh.faces.astype(np.int64), template.basis
    a, b = igl.edges(faces).T
    edges = vertices[a] - vertices[b]
    strains = along(basis[a] - basis[b], edges / np.sum(edges**2, axis=1, keepdims=True))
    across = along(basis, vertex_normals(vertices, faces))
    keeping = across.T @ across / len(across) + SLIDING * np.eye(centre.size)
    emphasis = np.ones(len(edges), np.float32)
    for _ in range(5):
        weighted = strains * np.sqrt(STRAIN * emphasis / len(edges))[:, None]
        evening = np.linalg.solve(keeping + weighted.T @ weighted, keeping).T
        spread = ((offsets[:300] @ evening).astype(np.float32) @ strains.T).std(0)
        emphasis = (emphasis * (spread / USUAL_STRAIN).clip(0.5, 3) ** 2).clip(0.1, 1e4)
    return centre + (offsets @ evening).reshape(spectra.shape)


def generator_of(
    template: Template, weights: dict[str, np.ndarray], size_spread: float, size: float = 1.0
) -> Generator:
    """A trained network with its limits."""
    crowns = CrownModel(11, Generator(template, weights, size_spread, np.zeros((LATENTS, 1))), coarse=True)
    limits = _limits(*crowns.linearized(np.zeros(LATENTS)), crowns.faces)
    return Generator(template, weights, size_spread, limits, size)


def _limits(vertices: np.ndarray, motions: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """A matrix (16, L) such that `code @ limits <= 1` is safe, from a crown (V, 3) and its motions (16, V, 3)."""
    faces, normals = faces.astype(np.int64), vertex_normals(vertices, faces)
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
