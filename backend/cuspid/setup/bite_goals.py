"""A finished bite: the upper arch just outside the lower one, with a normal overjet and overbite."""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis import arch_form, bite
from cuspid.teeth.landmarks import LEFT, RIGHT, TIP, width_mm
from cuspid_shared import fdi

from . import priorities
from .arrangement import FORM, Arrangement
from .solver import Goals

OVERJET_MM = 1.6, 2.4
OVERBITE_MM = 1.6, 2.4
# From the lower arch's line of contacts out to the upper's, which puts the lower buccal cusps in the upper fossae.
UPPER_OUTSIDE_MM = 1.6, 2.6
CUSP_OVERLAP_MM = 0.2, 2.5  # the height by which buccal cusps pass each other


def bite_goals(now: Arrangement) -> Iterator[Goals]:
    numbers, points = now.dentition.numbers, now.points_on_plane
    relation = bite.incisor_relation(dict(zip(numbers, np.moveaxis(points, -3, 0), strict=True)))
    if relation:
        yield Goals(relation[0][..., None], *OVERJET_MM, priorities.OVERJET)
        yield Goals(relation[1][..., None], *OVERBITE_MM, priorities.OVERBITE)
    upper = [i for i, n in enumerate(numbers) if not fdi.is_lower(n) and (fdi.position(n) > 2 or not relation)]
    ends = [arch_form.beside(now.shapes[..., 1, FORM], points[..., upper, end, :])[0] for end in (RIGHT, LEFT)]
    yield Goals(np.mean(ends, axis=0), *UPPER_OUTSIDE_MM, priorities.ARCHES_FIT)


def rough_occlusion(now: Arrangement, opposed: np.ndarray) -> Iterator[Goals]:
    """Brings each side's `opposed` teeth (P, 2) near enough for their surfaces to take over."""
    heights, is_left = now.points_on_plane[..., TIP, 1], np.array([fdi.is_left(n) for n in now.dentition.numbers])
    for side in (True, False):
        upper, lower = opposed[is_left[opposed[:, 0]] == side].T
        if len(upper):
            overlap_mm = (heights[..., lower] - heights[..., upper]).mean(-1, keepdims=True)
            yield Goals(overlap_mm, *CUSP_OVERLAP_MM, priorities.OVERBITE)


def opposed_teeth(now: Arrangement, within_mm: float = 0.0) -> np.ndarray:
    """The pairs (P, 2) of an upper and a lower tooth, not both front teeth, that overlap along the arch."""
    dentition, middles = now.dentition, now.points_on_plane[:, [RIGHT, LEFT]].mean(1)
    lower, front = (np.array(list(map(kind, dentition.numbers))) for kind in (fdi.is_lower, fdi.is_front))
    along = arch_form.leftward(arch_form.beside(now.shapes[-1, FORM], middles)[1])
    offsets = (middles[:, None] - middles) * (1, 0, 1)
    widths = np.array([width_mm(points) for points in dentition.landmarks])
    reach = (widths[:, None] + widths) / 2
    facing = (abs((offsets * along).sum(-1)) < reach + within_mm) & (np.linalg.norm(offsets, axis=-1) < reach + 2)
    return np.argwhere(facing & ~lower[:, None] & lower & ~(front[:, None] & front))
