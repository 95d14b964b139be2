"""The reference mesh of one kind of tooth, whose harmonics all of that kind's spectra share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cuspid_shared.mesh import Mesh


@dataclass(frozen=True, eq=False)
class ReferenceMesh:
    """A spectrum (k, 3) describes a crown's offset from `mesh`, whose finest grooves so outlive the cut at k."""

    mesh: Mesh  # a right-side crown in its tooth frame
    basis: np.ndarray  # (V, k)
    eigenvalues: np.ndarray  # (k,)

    def vertices(self, spectra: np.ndarray) -> np.ndarray:
        """(..., k, 3) to (..., V, 3)."""
        return self.mesh.vertices + self.basis @ spectra

    def spectrum(self, vertices: np.ndarray) -> np.ndarray:
        """The nearest spectrum (k, 3) to vertices (V, 3) that correspond to the template's."""
        return np.linalg.solve(self.basis.T @ self.basis, self.basis.T @ (vertices - self.mesh.vertices))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Eight bits suffice for the basis: it only ever carries offsets, which it rounds by about 0.003 mm."""
        step = np.abs(self.basis).max(0) / 127
        return {
            "vertices": self.mesh.vertices.astype(np.float32),
            "faces": self.mesh.faces.astype(np.uint16),
            "basis": np.rint(self.basis / step).astype(np.int8),
            "basis_step": step.astype(np.float32),
            "eigenvalues": self.eigenvalues.astype(np.float32),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "ReferenceMesh":
        mesh = Mesh(arrays["vertices"], arrays["faces"].astype(np.int32))
        return cls(mesh, arrays["basis"] * arrays["basis_step"], arrays["eigenvalues"])


def along(basis: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """How far (N, 3k) each coefficient moves N points along their `directions` (N, 3), from their rows of the basis."""
    return (basis[:, :, None].astype(np.float32) * directions[:, None].astype(np.float32)).reshape(len(basis), -1)
