"""Spectral synchronization: any mesh's spectrum in its template's harmonics, whatever its own connectivity."""

import numpy as np
from scipy.linalg import solve

from ..model.pairing import Scan, paired
from ..model.reference_mesh import ReferenceMesh, along

STIFFNESS = (3e-4, 1e-4, 3e-5, 1e-5, 1e-5)  # by round, against bending away from the start
ANCHOR = 0.1  # per mm⁴: holds even the lowest harmonics where the scan is silent
REACH_MM = 1.0


def synchronized(scan: Scan, template: ReferenceMesh, start: np.ndarray) -> np.ndarray:
    """The spectrum (k, 3) whose surface lies on `scan`, which is in the template's frame, from a spectrum near it.

    Like the paper's equations 5 and 6, this alternates between the correspondence and the coefficients. It starts from
    a spatial fit, so no orders and signs of the scan's own harmonics need trying, and those are never computed.
    """
    change = np.zeros(start.size)
    bending = np.repeat(template.eigenvalues**2 + ANCHOR, 3)
    for stiffness in STIFFNESS:
        vertices = template.vertices(start + change.reshape(-1, 3))
        pairs = paired(scan, vertices, template.mesh.faces, REACH_MM)
        root = np.sqrt(pairs.weight)
        jacobian = along(template.basis[pairs.vertex], pairs.normal * root[:, None])
        slope = (pairs.miss_mm * root).astype(np.float32) @ jacobian - stiffness * bending * change
        change += solve(jacobian.T @ jacobian + np.diag(stiffness * bending), slope, assume_a="pos")
    return start + change.reshape(-1, 3)
