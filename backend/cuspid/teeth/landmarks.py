"""The few points on each crown from which clinical measurements are taken."""

from functools import cache

import numpy as np

from cuspid.anatomy.mean_crowns import mean_crown
from cuspid_shared import fdi

# Rows of a tooth's landmarks. RIGHT and LEFT are its contact points, in the order of `fdi.along_arch`. TIP is the
# middle of an incisor's edge, a canine's cusp, or the middle of a back tooth's buccal cusps.
RIGHT, LEFT, TIP, CENTRE = range(4)
SOFTNESS_MM = 0.15  # an extreme is the mean of the points about this near to it, so that no one vertex decides
CONTACT_BELOW_TIP_MM = {1: 2.0, 2: 2.0, 3: 3.3}
BACK_CONTACT_BELOW_TIP_MM = 2.5


@cache
def mean_landmarks(tooth: int) -> np.ndarray:
    return landmarks_of(tooth, mean_crown(tooth).points)


def width_mm(points: np.ndarray) -> float:
    """The mesiodistal width of the tooth that has these landmarks."""
    return float(abs(points[LEFT, 0] - points[RIGHT, 0]))


def landmarks_of(tooth: int, surface: np.ndarray) -> np.ndarray:
    """Points (4, 3), of a tooth's `surface` (V, 3) in its frame."""
    x, y, z = surface.T
    tip = _extreme(surface, z if fdi.is_front(tooth) else z - np.maximum(1 - y, 0) ** 2)
    contact_z = tip[2] - CONTACT_BELOW_TIP_MM.get(fdi.position(tooth), BACK_CONTACT_BELOW_TIP_MM)
    astray = 0.06 * (z - contact_z) ** 2  # keeps roots and the gum line out of it
    if not fdi.is_front(tooth):
        astray = astray + 0.2 * y**2  # back teeth are rhomboid: their widest corners are not where they touch
    ends = []
    for side in (1, -1) if fdi.is_lower(tooth) else (-1, 1):
        score = side * x - astray
        ends.append([side * score.max(), *_extreme(surface, score)[1:]])
    if fdi.position(tooth) != 3:
        tip[0] = (ends[RIGHT][0] + ends[LEFT][0]) / 2
    return np.array([*ends, tip, np.zeros(3)])


def _extreme(surface: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The point of the surface (V, 3) where `score` (V,) is greatest."""
    near = np.flatnonzero(score > score.max() - 10 * SOFTNESS_MM)
    weight = np.exp((score[near] - score.max()) / SOFTNESS_MM)
    return weight @ surface[near] / weight.sum()
