"""From a real crown, open or closed and lying anywhere, to its code, pose and size."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial import cKDTree

from cuspid.anatomy.fitting import rough_match
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.sampling import surface_samples, thinned
from cuspid.geometry.surface import open_surface
from cuspid.teeth.frames import CUBE_TURNS
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh, require_within_limits

from ..training.synchronize import synchronized
from . import network
from .crown_model import LEEWAY, CrownModel
from .network import LATENTS
from .pairing import Scan, paired, scan_of

# The misfit is weighed against the priors as if a scan were 150 independent measurements, each good to 0.05 mm.
EVIDENCE = 150 / 0.05**2
SIZE_SPREAD, PROPORTION_SPREAD = 0.1, 0.04
SIZE_PRECISION = np.linalg.inv(SIZE_SPREAD**2 + PROPORTION_SPREAD**2 * np.eye(3))
PRECISION = block_diag(np.zeros((6, 6)), SIZE_PRECISION, np.eye(LATENTS))
# Each round's share of the evidence and its reach: the pose settles while the shape is still stiff.
FIRST_ROUNDS = ((0.003, 2.0), (0.01, 1.5), (0.03, 1.0), (0.1, 1.0), (0.3, 0.7), (1, 0.7))
LAST_ROUND = (1, 1.5)
LIMIT_STIFFNESS = 100.0
FEW_POINTS, POINTS, SYNCHRONIZED_POINTS = 400, 1500, 4000
# Rough poses that differ are followed up in turn, the more of them the longer none convinces.
FEWEST_RIVALS, MOST_RIVALS, DISTINCT, CONVINCING_MM = 6, 30, np.radians(25), 0.09
ROOTED = 1.6  # times the mean crown's height
TOOTH_SPANS_MM = (3.0, 45.0)


@dataclass(frozen=True, eq=False)
class Fit:
    """The crown `pose @ (scale * decoded code)`."""

    pose: np.ndarray  # (4, 4)
    scale: np.ndarray  # (3,)
    code: np.ndarray  # (16,)
    cost: float = 0.0


def fitted(mesh: Mesh, crowns: CrownModel, frame: np.ndarray | None = None, rounds: int = 8) -> Fit:
    """The code, pose and size that bring coarse `crowns` closest to the mesh. With no `frame`, all poses are tried."""
    surface = surface_to_fit(mesh)
    starts = _rough_fits(surface, crowns.tooth) if frame is None else [Fit(frame, np.ones(3), np.zeros(LATENTS))]
    few = scan_of(surface, FEW_POINTS)
    rivals: list[Fit] = []
    for start in starts:
        rivals.append(_refined(crowns, few, start, FIRST_ROUNDS))
        fit = min(rivals, key=lambda rival: rival.cost)
        if len(rivals) >= FEWEST_RIVALS and fit.cost < CONVINCING_MM:
            break
    return _refined(crowns, crown_scan(surface, POINTS, crowns, fit), fit, (LAST_ROUND,) * rounds)


def spectrum_of(surface: Mesh, fit: Fit, crowns: CrownModel) -> np.ndarray:
    """The surface's synchronized spectrum (k, 3), as a right-side tooth in the frame and at the scale of its `fit`."""
    generator = crowns.generator
    scan = crown_scan(surface, SYNCHRONIZED_POINTS, crowns, fit)
    scan = scan.moved(rigid.inverse(fit.pose)).scaled(1 / (fit.scale * crowns.from_kind))
    start = network.spectra_of(generator.weights, network.latents_of(generator.weights, fit.code[None]))[0]
    return synchronized(scan, generator.template, start)


def surface_of(spectrum: np.ndarray, fit: Fit, crowns: CrownModel) -> Mesh:
    """The inverse of `spectrum_of`, for a coarse `crowns`: the template's connectivity, lying where the mesh lies."""
    vertices = crowns.generator.template.vertices(spectrum) * crowns.from_kind * fit.scale
    return Mesh(vertices, crowns.faces).moved(fit.pose)


def surface_to_fit(mesh: Mesh) -> Mesh:
    """The mesh welded and facing outward, if it can be a tooth."""
    require_within_limits({"The crown": len(mesh.faces)})
    if mesh.flaw:
        raise BadInput(f"The crown {mesh.flaw}. Repair it.")
    surface = open_surface(mesh)[0]
    area = surface_samples(surface)[:, 6].sum()
    span = np.ptp(np.percentile(scan_of(surface, FEW_POINTS).points, (1, 99), axis=0), axis=0).max() if area else 0
    if not TOOTH_SPANS_MM[0] <= span <= TOOTH_SPANS_MM[1]:
        raise BadInput(f"The mesh is {span:.3g} mm across, which no tooth is. Give one tooth, in millimetres.")
    return surface


def _rough_fits(surface: Mesh, tooth: int) -> list[Fit]:
    """The best poses of the mean crown that differ. A molar fits nearly as well a quarter turn round, until refined."""
    samples = thinned(surface_samples(surface))
    axes, mean_axes = (np.linalg.eigh(np.cov(own.T))[1] for own in (samples[:, :3], mean_crown(tooth).points))
    # A round crown's own axes are arbitrary, so the turns between them are tried too.
    twists = rigid.rotation_of(np.pi / 4 * np.eye(4, 3, -1))[:, None]
    starts = (axes @ twists @ CUBE_TURNS @ mean_axes.T * np.linalg.det(axes @ mean_axes)).reshape(-1, 3, 3)
    fits: list[Fit] = []
    for match in sorted(rough_match(tooth, samples, starts, starts), key=lambda match: match.cost):
        if all(np.sum(fit.pose[:3, :3] * match.frame[:3, :3]) < 1 + 2 * np.cos(DISTINCT) for fit in fits):
            fits.append(Fit(match.frame, np.exp(match.log_size), np.zeros(LATENTS)))
        if len(fits) == MOST_RIVALS:
            break
    return fits


def crown_scan(surface: Mesh, count: int, crowns: CrownModel, fit: Fit) -> Scan:
    """Points on the surface, leaving out a root."""
    scan, crown = scan_of(surface, count), crowns.decode(fit.code[None])[0] * fit.scale
    points = rigid.move(rigid.inverse(fit.pose), scan.points)
    if np.ptp(np.percentile(points[:, 2], (2, 98))) < ROOTED * np.ptp(crowns.fields[0, :, 2]):
        return scan
    near = cKDTree(crown).query(points)[0] < 0.5
    return Scan(scan.points[near], scan.normals[near]) if near.any() else scan


def _refined(crowns: CrownModel, scan: Scan, fit: Fit, rounds: tuple[tuple[float, float], ...]) -> Fit:
    """Gauss-Newton on the distances from the scan to the crown."""
    for share, reach_mm in rounds:
        vertices, motions = crowns.linearized(fit.code)
        vertices *= fit.scale
        pairs = paired(scan.moved(rigid.inverse(fit.pose)), vertices, crowns.faces, reach_mm)
        jacobian = sensitivity(vertices[pairs.vertex], motions[:, pairs.vertex] * fit.scale, pairs.normal)
        weighted = share * EVIDENCE * pairs.weight * jacobian.T
        now = np.concatenate([np.zeros(6), np.log(fit.scale), fit.code])
        normal_matrix = weighted @ jacobian + PRECISION + 1e-3 * np.eye(len(now))
        slope = weighted @ pairs.miss_mm - PRECISION @ now
        strain = fit.code @ crowns.generator.limits - 0.95 * LEEWAY
        broken = crowns.generator.limits[:, strain > 0]
        normal_matrix[9:, 9:] += LIMIT_STIFFNESS * broken @ broken.T
        slope[9:] -= LIMIT_STIFFNESS * broken @ strain[strain > 0]
        step = np.linalg.solve(normal_matrix, slope)
        misfit_mm = np.abs(pairs.miss_mm).clip(max=reach_mm).mean()
        fit = replace(stepped(fit, step), cost=misfit_mm * (1 + now @ PRECISION @ now / 300))
    return fit


def sensitivity(points: np.ndarray, motions: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """How far (N, 9 + C) a crown's points move along `normals` with its shift, turn, log scale and code."""
    return np.hstack([normals, np.cross(points, normals), points * normals, np.einsum("cni,ni->nc", motions, normals)])


def stepped(fit: Fit, step: np.ndarray) -> Fit:
    scale = (fit.scale * np.exp(step[6:9])).clip(0.2, 2.5)
    return Fit(fit.pose @ rigid.from_vector(step[:6]), scale, fit.code + step[9:])
