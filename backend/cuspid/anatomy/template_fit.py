"""The mean crowns as evidence for the fitter, for many surfaces or many guesses at once.

Points are paired in the template's own space, where a table gives the nearest of its points at once.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cuspid.geometry.compiled import inlined_kernel, kernel
from cuspid.geometry.distance import Point, dot, minus, moved, row, scaled
from cuspid.geometry.sampling import Cloud
from cuspid_shared import rigid

from .fitting import Fit, Prior, Round, deviations, normal_equations, refine_fit
from .mean_crowns import LOOKUP_CELL_MM, LOOKUP_CELLS, Template, mean_crown, template_of

MODES = 40
PRIOR = Prior(size=0.12, proportion=0.04, turn=np.radians(35))
ROUGH_POINTS = 160
ROUGH_ROUNDS = [Round(30 / 0.25**2, reach_mm) for reach_mm in (2.5, 2.0, 1.5, 1.2, 1.0, 0.8, 0.8, 0.8)]
FADE_MM = 1.0  # above the floor, over which points come to count in full


class TemplateEvidence:
    """Compares each of `clouds` with the template of its entry in `teeth`. Normals of zero length face any way.

    Only what lies over `floors_mm`, which are heights on the templates, counts.
    The misfit is the share of each cloud that its crown leaves unexplained.
    """

    def __init__(
        self,
        teeth: Sequence[int],
        clouds: Sequence[Cloud],
        floors_mm: np.ndarray | float = -np.inf,
    ) -> None:
        self.templates, factors = zip(*map(template_of, teeth), strict=True)
        self.factors, self.clouds = np.array(factors), clouds
        self.floors_mm = np.broadcast_to(floors_mm, len(teeth)).tolist()

    def __call__(self, fit: Fit, round_: Round) -> tuple[np.ndarray, np.ndarray]:
        stretches = self.factors * fit.scale
        each = zip(
            self.templates, self.clouds, rigid.inverse(fit.pose), stretches, fit.code, self.floors_mm, strict=True
        )
        equations, misfits = zip(*(_compared(*own, round_.reach_mm) for own in each), strict=True)
        return round_.weight * np.array(equations), np.array(misfits)


def rough_fits(teeth: Sequence[int], clouds: Sequence[Cloud], axes: np.ndarray) -> Fit:
    """Each tooth's mean crown on its cloud of ROUGH_POINTS, from the guess `axes` (B, 3, 3). The likelier cost less."""
    start = under_the_top(teeth, np.array([cloud.points for cloud in clouds]), axes)
    fit = refine_fit(start, TemplateEvidence(teeth, clouds), ROUGH_ROUNDS, PRIOR)
    (weight, reach_mm), strays = ROUGH_ROUNDS[-1], deviations(fit, start)
    return replace(fit, cost=weight * reach_mm**2 * fit.cost + np.sum(strays @ PRIOR.precision(9) * strays, axis=1))


def under_the_top(teeth: Sequence[int], points: np.ndarray, axes: np.ndarray, share: float = 1.0) -> Fit:
    """Mean crowns with these axes, on the top of their `points` (B, N, 3), down to this `share` of a crown."""
    bottoms, tops = np.array([mean_crown(tooth).heights_mm for tooth in teeth]).T
    up = axes[:, :, 2]
    heights = (points @ up[..., None])[..., 0]
    top = heights.max(1)
    crown = heights > (top - share * (tops - bottoms))[:, None]
    centre = (crown[:, None] @ points)[:, 0] / crown.sum(1, keepdims=True)
    centre += up * (top - tops - np.sum(centre * up, axis=1))[:, None]
    return Fit(rigid.compose(axes, centre), np.ones_like(centre), np.zeros((len(teeth), 0)), np.zeros(len(teeth)))


def with_modes(fit: Fit, count: int = MODES) -> Fit:
    """The same crowns, with so many modes of their shape free to vary."""
    return Fit(fit.pose, fit.scale, np.zeros((*fit.scale.shape[:-1], count)), fit.cost)


def fitted_points(tooth: int, fit: Fit) -> np.ndarray:
    """The template's points (P, 3) as fitted, in the fit's own frame."""
    template, factors = template_of(tooth)
    rises = template.modes[:, : len(fit.code)] @ fit.code
    return (template.points + rises[:, None] * template.normals) * factors * fit.scale


@inlined_kernel
def _cell(coordinate: float) -> int:
    return int(min(max(coordinate / LOOKUP_CELL_MM + LOOKUP_CELLS / 2, 0), LOOKUP_CELLS - 1))


@inlined_kernel
def nearest_on_template(template: Template, point: Point) -> int:
    first = template.lookup[_cell(point[0]), _cell(point[1]), _cell(point[2])]
    off = minus(point, row(template.points, first))
    nearest, least = first, dot(off, off)
    for slot in range(template.neighbours.shape[1]):
        off = minus(point, row(template.points, template.neighbours[first, slot]))
        if dot(off, off) < least:
            nearest, least = template.neighbours[first, slot], dot(off, off)
    return nearest


@inlined_kernel
def divided(a: Point, b: np.ndarray) -> Point:
    return a[0] / b[0], a[1] / b[1], a[2] / b[2]


@inlined_kernel
def facing(normal: Point, own: Point) -> float:
    """From 0 to 1, how far a normal agrees with the template's `own`."""
    length = np.sqrt(dot(normal, normal))
    if length == 0:
        return 1.0
    # What faces the gum is a cap or an undercut, which one scan has and the next has not.
    agreement = min(dot(normal, own), 2.5 * (normal[2] + 0.63 * length)) / length
    return min(max(2 * (agreement - 0.2), 0.0), 1.0)


@kernel
def _compared(
    template: Template,
    cloud: Cloud,
    to_frame: np.ndarray,
    stretch: np.ndarray,
    code: np.ndarray,
    floor_mm: float,
    reach_mm: float,
) -> tuple[np.ndarray, float]:
    """Pools the cloud at the template's points, so that a fine mesh costs no more equations than a coarse one."""
    slots, count, most = np.full(len(template.points), -1), 0, min(len(cloud.points), len(template.points))
    partners, rises, heights = np.empty(most, np.int64), np.empty((most, len(code))), np.zeros(most)
    points, normals, weights, misses = np.zeros((most, 3)), np.empty((most, 3)), np.zeros(most), np.empty(most)
    counted = explained = 0.0
    for index in range(len(cloud.points)):
        point = divided(moved(to_frame, row(cloud.points, index)), stretch)
        area = cloud.areas[index] * min((point[2] - floor_mm) / FADE_MM, 1.0)
        if area <= 0:
            continue
        nearest, normal = nearest_on_template(template, point), row(cloud.normals, index)
        own = row(template.normals, nearest)
        normal = dot(row(to_frame, 0), normal), dot(row(to_frame, 1), normal), dot(row(to_frame, 2), normal)
        area *= facing(divided(normal, stretch), own) * (not template.base[nearest])
        if area <= 0:
            continue
        if slots[nearest] < 0:
            slots[nearest], partners[count] = count, nearest
            for mode in range(len(code)):
                rises[count, mode] = template.modes[nearest, mode]
                heights[count] += rises[count, mode] * code[mode]
            count += 1
        slot = slots[nearest]
        off = minus(minus(point, row(template.points, nearest)), scaled(own, heights[slot]))
        closeness = 1 / (1 + dot(off, off) / reach_mm**2)
        weight = area * closeness**2
        weights[slot], counted, explained = weights[slot] + weight, counted + weight, explained + area * closeness
        for axis in range(3):
            points[slot, axis] += weight * point[axis]
    for slot in range(count):
        point, own = scaled(row(points, slot), 1 / weights[slot]), row(template.normals, partners[slot])
        misses[slot] = dot(minus(point, row(template.points, partners[slot])), own) - heights[slot]
        weights[slot] /= counted
        for axis in range(3):  # back from the template's space, so that the misses keep their meaning
            points[slot, axis], normals[slot, axis] = point[axis] * stretch[axis], own[axis] / stretch[axis]
    equations = normal_equations(points[:count], normals[:count], rises[:count], misses[:count], weights[:count])
    return equations, 1 - explained / cloud.areas.sum()
