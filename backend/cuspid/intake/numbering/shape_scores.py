"""How much a mesh looks like a given tooth.

Only the top of the crown is compared, so roots, bases and missing walls do not matter, and neither does winding.
Costs here and in the modules that use them are on the scale of negative log-likelihoods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cuspid.anatomy.fitting import Prior, Round, refine_fit
from cuspid.anatomy.mean_crowns import Template, template_of
from cuspid.anatomy.template_fit import FADE_MM, TemplateEvidence, nearest_on_template, under_the_top, with_modes
from cuspid.geometry.compiled import inlined_kernel, kernel
from cuspid.geometry.distance import Point, dot, minus, moved, row
from cuspid.geometry.sampling import Cloud
from cuspid_shared import rigid

FIRST_POINTS, BITING_POINTS, MODES = 192, 32, 20
PRIOR = Prior(size=0.2, proportion=0.01, turn=0.5)
FIRST_ROUNDS = [Round(1000, reach_mm) for reach_mm in (2.5, 2.0, 1.5, 1.2, 1.0, 1.0)]
LAST_ROUND = Round(3000, 1.2)  # lets the shape vary too, at a price: what is usual for a tooth hardly counts against it
POINT_SPACING_MM = 1.0  # an offset along the surface counts only beyond this
COMPARED_SHARE = 0.58  # of the crown's height
FLOOR_MM, FAR_MM = 0.06, 0.9  # distances say nothing more below the one, or above the other
BASE_REACH_MM, BASE_MM = 1.3, 0.25
FEWEST_POINTS = 8
SHAPE_WEIGHT = 12.0
SIZE_SPREAD, LEAN_SPREAD = 0.08, np.radians(14)
TOOTHLIKE_MM = 0.24
DOUBT, DECISIVE = 3.0, 10.0


@dataclass(frozen=True)
class ShapeScores:
    """One entry for each comparison."""

    distance_mm: np.ndarray  # root mean square, between the mesh and the mean crown
    log_size: np.ndarray  # of the mesh, relative to the mean crown
    lean: np.ndarray  # of the fitted long axis from where it began, in radians

    def __getitem__(self, which: int | slice | np.ndarray | list[int]) -> "ShapeScores":
        return ShapeScores(self.distance_mm[which], self.log_size[which], self.lean[which])

    @property
    def cost(self) -> np.ndarray:
        shape = SHAPE_WEIGHT * np.log(np.hypot(self.distance_mm, FLOOR_MM) / FLOOR_MM)
        return shape + surprise(self.log_size / SIZE_SPREAD) + surprise(self.lean / LEAN_SPREAD)


def surprise(deviations: np.ndarray) -> np.ndarray:
    """Like a normal distribution's, with heavy tails: patients are not all typical."""
    return 2.5 * np.log1p(np.square(deviations) / 4)


def compare(samples: Sequence[np.ndarray], teeth: Sequence[int], starts: np.ndarray) -> ShapeScores:
    """Fit the mean crown of `teeth[i]` to `samples[i]`, beginning with the tooth's axes at `starts[i]` (3, 3)."""
    clouds = [Cloud(points, np.zeros_like(points), np.ones(len(points))) for points in samples]
    few = [Cloud(*(part[:FIRST_POINTS] for part in cloud)) for cloud in clouds]
    cuts, biting = zip(*map(_compared_part, teeth), strict=True)
    floors = np.array(cuts) - FADE_MM / 2
    start = under_the_top(teeth, np.array(samples), starts, COMPARED_SHARE)
    fit = refine_fit(start, TemplateEvidence(teeth, few, floors), FIRST_ROUNDS, PRIOR)
    fit = refine_fit(with_modes(fit, MODES), TemplateEvidence(teeth, clouds, floors), [LAST_ROUND], PRIOR)
    squared = []
    for index, (tooth, to_frame) in enumerate(zip(teeth, rigid.inverse(fit.pose), strict=True)):
        template, factors = template_of(tooth)
        to_template = to_frame[:3] / (factors * fit.scale[index])[:, None]
        squared.append(_squared_mm(template, samples[index], to_template, fit.code[index], cuts[index], biting[index]))
    price = np.square(fit.code).sum(1) / LAST_ROUND.weight
    lean = np.arccos(np.einsum("bi,bi->b", fit.pose[:, :3, 2], starts[:, :, 2]).clip(-1, 1))
    return ShapeScores(np.sqrt(squared + price), np.log(fit.scale).mean(1), lean)


@cache
def _compared_part(tooth: int) -> tuple[float, np.ndarray]:
    """On the tooth's template: the height over which crowns are compared, and some points of its biting surface."""
    points, normals = template_of(tooth)[0][:2]
    cut = points[:, 2].max() - COMPARED_SHARE * np.ptp(points[:, 2])
    biting = np.flatnonzero((normals[:, 2] > 0.3) & (points[:, 2] > cut + 1))
    spread = Cloud(points, normals, np.ones(len(points))).only(biting).farthest(BITING_POINTS).points
    return cut, np.square(spread[:, None] - points).sum(-1).argmin(1)


@kernel
def _squared_mm(
    template: Template, points: np.ndarray, to_template: np.ndarray, code: np.ndarray, cut: float, biting: np.ndarray
) -> float:
    """The mean squared distance from the points to the crown, and from the crown's biting surface to the points.

    Without the second, a root's tip would pass for a cusp.
    """
    there, counted, back = 0.0, 0, 0.0
    least, partners = np.full(len(biting), np.inf), np.zeros(len(biting), np.int64)
    for index in range(len(points)):
        point = moved(to_template, row(points, index))
        if point[2] < cut:
            continue
        gap, squared = _apart(template, nearest_on_template(template, point), point, code)
        # The base of a short crown reaches above the cut, inside the template.
        there += BASE_MM**2 if point[2] < cut + BASE_REACH_MM and gap < -0.6 else squared
        counted += 1
        for slot in range(len(biting)):
            off = minus(point, row(template.points, biting[slot]))
            if dot(off, off) < least[slot]:
                least[slot], partners[slot] = dot(off, off), index
    for slot in range(len(biting)):
        back += _apart(template, biting[slot], moved(to_template, row(points, partners[slot])), code)[1]
    return 0.7 * there / counted + 0.3 * back / len(biting) if counted > FEWEST_POINTS else FAR_MM**2


@inlined_kernel
def _apart(template: Template, partner: int, point: Point, code: np.ndarray) -> tuple[float, float]:
    """A point's gap along the normal at a point of the shaped template, and their squared distance."""
    off = minus(point, row(template.points, partner))
    gap = dot(off, row(template.normals, partner))
    for mode in range(len(code)):
        gap -= template.modes[partner, mode] * code[mode]
    return gap, min(gap**2 + max(np.sqrt(dot(off, off)) - POINT_SPACING_MM, 0.0) ** 2, FAR_MM**2)
