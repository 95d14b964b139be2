"""The Laplace-Beltrami spectrum of a surface, and low-pass filtering with it."""

from dataclasses import dataclass

import igl
import numpy as np
from scipy.sparse import diags
from scipy.sparse.linalg import eigsh

from cuspid_shared.mesh import Mesh

BANDS = 256  # k in the paper


@dataclass(frozen=True, eq=False)
class Harmonics:
    """The lowest eigenfunctions of a mesh, orthonormal under `mass`."""

    basis: np.ndarray  # (V, k)
    mass: np.ndarray  # (V,) each vertex's share of the area, so a spectrum's norm is a root-mean-square length
    eigenvalues: np.ndarray  # (k,) per mm², rising

    def spectrum(self, vertices: np.ndarray) -> np.ndarray:
        """The coefficients (..., k, 3) of positions or offsets (..., V, 3)."""
        return (self.basis.T * self.mass) @ vertices

    def low_pass(self, vertices: np.ndarray, bands: int) -> np.ndarray:
        return self.basis[:, :bands] @ self.spectrum(vertices)[:bands]


def harmonics(mesh: Mesh, bands: int = BANDS) -> Harmonics:
    """Solves W φ = λ A φ for a welded mesh, with cotangent weights W and barycentric areas A."""
    vertices, faces = np.asarray(mesh.vertices, float), np.asarray(mesh.faces, np.int64)
    sides = igl.edge_lengths(vertices, faces)
    sides += max(0, (2 * sides.max(1) - sides.sum(1)).max() + 1e-4 * sides.mean())  # gives flat triangles an area
    area = np.bincount(faces.ravel(), np.repeat(igl.doublearea(sides, np.nan) / 6, 3), len(vertices))
    stiffness = -igl.cotmatrix_intrinsic(sides, faces)
    start = np.random.default_rng(0).normal(size=len(vertices))
    values, vectors = eigsh(stiffness, bands, diags(area), sigma=-1e-3, v0=start, tol=1e-8)
    order = np.argsort(values)
    return Harmonics(vectors[:, order] * np.sqrt(area.sum()), area / area.sum(), values[order].clip(0))
