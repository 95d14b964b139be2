"""Spectral synchronization: any mesh's spectrum in its template's harmonics, whatever its own connectivity."""

import numpy as np
from scipy.linalg import solve

from cuspid.anatomy.fitting import Fit
from cuspid.geometry.sampling import Cloud
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from ..model import network
from ..model.crown_model import CrownModel
from ..model.encode import crown_points
from ..model.pairing import paired
from ..model.reference_mesh import ReferenceMesh, along

STIFFNESS = (3e-4, 1e-4, 3e-5, 1e-5, 1e-5)  # by round, against bending away from the start
ANCHOR = 0.1  # per mm⁴: holds even the lowest harmonics where the scan is silent
REACH_MM = 1.0
SYNCHRONIZED_POINTS = 4000


def spectrum_of(surface: Mesh, fit: Fit, crowns: CrownModel) -> np.ndarray:
    """The surface's synchronized spectrum (k, 3), as a right-side tooth in the frame and at the scale of its `fit`."""
    generator = crowns.generator
    scan = crown_points(surface, SYNCHRONIZED_POINTS, crowns.tooth, fit)
    scan = scan.moved(rigid.inverse(fit.pose)).stretched(1 / (fit.scale * crowns.from_kind))
    start = network.spectra_of(generator.weights, network.latents_of(generator.weights, fit.code[None]))[0]
    return synchronized(scan, generator.template, start)


def surface_of(spectrum: np.ndarray, fit: Fit, crowns: CrownModel) -> Mesh:
    """The inverse of `spectrum_of`, for a coarse `crowns`: the template's connectivity, lying where the mesh lies."""
    vertices = crowns.generator.template.vertices(spectrum) * crowns.from_kind * fit.scale
    return Mesh(vertices, crowns.faces).moved(fit.pose)


def synchronized(scan: Cloud, template: ReferenceMesh, start: np.ndarray) -> np.ndarray:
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
