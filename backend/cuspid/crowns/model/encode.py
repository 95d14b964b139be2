"""From a real crown, open or closed and lying anywhere, to its code, pose and size."""

from functools import partial

import numpy as np

from cuspid.anatomy.fitting import Fit, Prior, Round, deviations, normal_equations, refine_fit
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.anatomy.template_fit import ROUGH_POINTS, rough_fits, with_modes
from cuspid.geometry.rotations import CUBE_TURNS, principal_axes
from cuspid.geometry.sampling import Cloud, areas_of, pooled
from cuspid.geometry.surface import open_surface
from cuspid.teeth.root import on_crown
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh, require_within_limits

from .crown_model import LEEWAY, CrownModel
from .network import LATENTS
from .pairing import paired, scan_points

# The misfit is weighed against the priors as if a scan were 150 independent measurements, each good to 0.05 mm.
EVIDENCE = 150 / 0.05**2
SIZE_PRIOR = Prior(size=0.1, proportion=0.04)
FIRST_ROUNDS = [
    Round(share * EVIDENCE, reach_mm)
    for share, reach_mm in ((0.003, 2), (0.01, 1.5), (0.03, 1), (0.1, 1), (0.3, 0.7), (1, 0.7))
]
LAST_ROUND = Round(EVIDENCE, 1.5)
UNUSUAL = 300  # squared standard deviations of size and code that double a fit's cost
LIMIT_STIFFNESS = 100.0
FEW_POINTS, POINTS = 400, 1500
# Rough poses that differ are followed up in turn, the more of them the longer none convinces.
FEWEST_RIVALS, MOST_RIVALS, DISTINCT, CONVINCING_MM = 6, 30, np.radians(25), 0.09
TOOTH_SPANS_MM = (3.0, 45.0)


def fit_to_mesh(mesh: Mesh, crowns: CrownModel, frame: np.ndarray | None = None, rounds: int = 8) -> Fit:
    """The code, pose and size that bring coarse `crowns` closest to the mesh. With no `frame`, all poses are tried."""
    surface = surface_to_fit(mesh)
    starts = _rough_fits(surface, crowns.tooth) if frame is None else [Fit(frame, np.ones(3), np.zeros(LATENTS))]
    few = scan_points(surface, FEW_POINTS)
    rivals: list[Fit] = []
    for start in starts:
        rivals.append(refine_fit(start, partial(_evidence, crowns, few), FIRST_ROUNDS, SIZE_PRIOR))
        fit = min(rivals, key=lambda rival: rival.cost)
        if len(rivals) >= FEWEST_RIVALS and fit.cost < CONVINCING_MM:
            break
    evidence = partial(_evidence, crowns, crown_points(surface, POINTS, crowns.tooth, fit))
    return refine_fit(fit, evidence, [LAST_ROUND] * rounds, SIZE_PRIOR)


def surface_to_fit(mesh: Mesh) -> Mesh:
    """The mesh welded and facing outward, if it can be a tooth."""
    require_within_limits({"The crown": len(mesh.faces)})
    if mesh.flaw:
        raise BadInput(f"The crown {mesh.flaw}. Repair it.")
    surface = open_surface(mesh)[0]
    area = areas_of(surface.vertices[surface.faces]).sum()
    span = np.ptp(np.percentile(scan_points(surface, FEW_POINTS).points, (1, 99), axis=0), axis=0).max() if area else 0
    if not TOOTH_SPANS_MM[0] <= span <= TOOTH_SPANS_MM[1]:
        raise BadInput(f"The mesh is {span:.3g} mm across, which no tooth is. Give one tooth, in millimetres.")
    return surface


def _rough_fits(surface: Mesh, tooth: int) -> list[Fit]:
    """The best poses of the mean crown that differ. A molar fits nearly as well a quarter turn round, until refined."""
    cloud = pooled(surface).thinned(ROUGH_POINTS)
    axes, mean_axes = principal_axes(cloud.points), principal_axes(mean_crown(tooth).points)
    # A round crown's own axes are arbitrary, so the turns between them are tried too.
    twists = rigid.rotation_of(np.pi / 4 * np.eye(4, 3, -1))[:, None]
    starts = (axes @ twists @ CUBE_TURNS @ mean_axes.T).reshape(-1, 3, 3)
    fits: list[Fit] = []
    rough = rough_fits([tooth] * len(starts), [cloud] * len(starts), starts)
    for index in np.argsort(rough.cost):
        rival = rough[index]
        if all(np.sum(fit.pose[:3, :3] * rival.pose[:3, :3]) < 1 + 2 * np.cos(DISTINCT) for fit in fits):
            fits.append(with_modes(rival, LATENTS))
        if len(fits) == MOST_RIVALS:
            break
    return fits


def crown_points(surface: Mesh, count: int, tooth: int, fit: Fit) -> Cloud:
    """Points on the surface, leaving out a root."""
    scan = scan_points(surface, count)
    kept = on_crown(tooth, rigid.move(rigid.inverse(fit.pose), scan.points))
    return scan.only(kept) if kept.any() else scan


def _evidence(crowns: CrownModel, scan: Cloud, fit: Fit, round_: Round) -> tuple[np.ndarray, float]:
    """The distances from the scan to the generated crown, and a stiff spring on each bound that its code breaks."""
    vertices, motions = crowns.linearized(fit.code)
    vertices *= fit.scale
    pairs = paired(scan.moved(rigid.inverse(fit.pose)), vertices, crowns.faces, round_.reach_mm)
    rises = np.einsum("kni,ni->nk", motions[:, pairs.vertex] * fit.scale, pairs.normal, order="C")
    equations = normal_equations(
        vertices[pairs.vertex], pairs.normal, rises, pairs.miss_mm, round_.weight * pairs.weight
    )
    strain = fit.code @ crowns.generator.limits - 0.95 * LEEWAY
    springs = np.vstack([crowns.generator.limits, -strain])[:, strain > 0]
    equations[9:, 9:] += LIMIT_STIFFNESS * springs @ springs.T
    now = deviations(fit, fit)
    misfit_mm = np.abs(pairs.miss_mm).clip(max=round_.reach_mm).mean()
    return equations, misfit_mm * (1 + now @ SIZE_PRIOR.precision(len(now)) @ now / UNUSUAL)
