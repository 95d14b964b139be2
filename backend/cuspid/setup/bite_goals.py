"""A finished bite: the upper arch just outside the lower one, with a normal overjet and overbite."""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis import arch_form, bite
from cuspid.analysis.bite import OVERBITE_MM, OVERJET_MM
from cuspid.teeth.landmarks import LEFT, RIGHT, TIP
from cuspid_shared import fdi

from . import priorities
from .arrangement import FORM, Arrangement
from .solver import Goals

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


def opposed_teeth(now: Arrangement) -> np.ndarray:
    return bite.opposed_pairs(now.dentition.numbers, now.points_on_plane, now.shapes[-1, FORM])
