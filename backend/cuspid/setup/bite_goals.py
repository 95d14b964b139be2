"""A finished bite: the upper arch just outside the lower one, with a normal overjet and overbite."""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis import arch_form, bite
from cuspid.analysis.bite import OVERBITE_MM, OVERJET_MM
from cuspid.teeth.landmarks import LEFT, RIGHT, TIP
from cuspid_shared import fdi

from . import priorities
from .arrangement import FORM, Arrangement
from .solver import FAR, Goals

# From the lower arch's line of contacts out to the upper's, which puts the lower buccal cusps in the upper fossae.
UPPER_OUTSIDE_MM = 1.6, 2.6
MIDLINES_APART_MM = 1.0  # the most that making room may part them by
CUSP_OVERLAP_MM = 0.2, 2.5  # the height by which buccal cusps pass each other


def bite_goals(now: Arrangement, steady: set[int]) -> Iterator[Goals]:
    """`steady` molars have goals of their own."""
    numbers, points = now.dentition.numbers, now.points_on_plane
    after, start = (
        dict(zip(numbers, np.moveaxis(p, -3, 0), strict=True)) for p in (points, now.dentition.start.points)
    )
    if (shift_mm := bite.midline_shift_mm(after)) is not None:
        most_mm = max(abs(float(bite.midline_shift_mm(start) or 0)), MIDLINES_APART_MM)
        yield Goals(shift_mm[..., None], -most_mm, most_mm, priorities.MIDLINES_STAY)
    relation, before = bite.incisor_relation(after), bite.incisor_relation(start)
    if relation and before:
        yield Goals(relation[0][..., None], OVERJET_MM[0], max(OVERJET_MM[1], float(before[0])), priorities.OVERJET)
        yield Goals(relation[0][..., None], -FAR, OVERJET_MM[1], priorities.LESS_OVERJET)
        yield Goals(relation[1][..., None], *OVERBITE_MM, priorities.OVERBITE)
    upper = [i for i, n in enumerate(numbers) if not fdi.is_lower(n) and (fdi.position(n) > 2 or not relation)]
    upper = [index for index in upper if numbers[index] not in steady]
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
