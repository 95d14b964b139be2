"""Cuts that mend a segmentation, whether a person asks for them or a check does."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from .finding import Found
from .patches import Patches

SEED_MM, WIDEST_MM, DEEPEST_MM = 1.0, 9.5, 11.0  # from the point on a tooth
FIRST_RATIO = 0.2
PEN_MM = 0.5
PULL, SLACK_MM = 0.12, 2.5  # toward a parting plane, for each millimetre from it; and how far a crease may lie


def tooth_at(found: Found, point: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The patches (P,) round a point that hold the most surface within the cheapest border. None are `taken` (P,)."""
    patches = found.patches
    away = patches.centres - point
    squared, height = np.einsum("pk,pk->p", away, away), away @ found.up
    first = int(np.where(taken, np.inf, squared).argmin())
    if piece := found.pieces[first]:  # the network found it after all
        return _joined_to(patches, (found.pieces == piece) & ~taken, first)
    seed = ~taken & (squared <= max(SEED_MM**2, squared[first]))
    chosen = ~taken & (squared - height**2 < WIDEST_MM**2) & (np.abs(height) < DEEPEST_MM)
    worth, ratio = 0.4 + expit(found.evidence.logits / 1.5 + 2) * found.evidence.seen.clip(max=1), FIRST_RATIO
    for _ in range(3):  # Dinkelbach's method, whose regions only shrink
        smaller = _joined_to(patches, patches.cut(np.where(chosen, ratio * worth, -1), chosen & ~seed), first)
        if patches.areas @ smaller < 3 * patches.areas @ seed:
            ratio *= 1.8
        else:
            chosen = smaller
            ratio = 1.15 * patches.costs @ patches.border(chosen) / ((patches.areas * worth) @ chosen)
    return chosen


def half_of(found: Found, chosen: np.ndarray, point: np.ndarray) -> np.ndarray:
    """One part (P,) of the `chosen` patches, cut off across their length, along the crease nearest to a point."""
    patches = found.patches
    flat = patches.centres[chosen] - np.outer(patches.centres[chosen] @ found.up, found.up)
    along = (patches.centres - point) @ np.linalg.eigh(np.cov(flat.T, aweights=patches.areas[chosen]))[1][:, 2]
    slack = min(SLACK_MM, 0.7 * along[chosen].max(), -0.7 * along[chosen].min())
    return patches.cut(PULL * along, np.abs(along) < slack, chosen)


def _joined_to(patches: Patches, chosen: np.ndarray, patch: int) -> np.ndarray:
    island = patches.islands(chosen)
    return island == island[patch]


def redrawn(patches: Patches, chosen: np.ndarray, stroke: np.ndarray) -> np.ndarray:
    """The choice (P,) with its nearest stretch of border moved to a dense line of points (N, 3)."""
    line, (one, other) = KDTree(stroke), patches.links.T
    chosen = _with_pockets_closed(patches, chosen, line)
    border = patches.centres[patches.links[patches.border(chosen)].ravel()]
    reach = KDTree(border).query(stroke)[0].max() + 2 * PEN_MM
    free = np.isfinite(line.query(patches.centres, distance_upper_bound=reach)[0])
    near, costs = free[one] | free[other], patches.lengths.copy()
    ends = patches.centres[one[near]], patches.centres[other[near]]
    width = np.maximum(PEN_MM, 1.5 * np.linalg.norm(ends[0] - ends[1], axis=1))
    costs[near] *= 0.01 + (line.query((ends[0] + ends[1]) / 2)[0] / width).clip(max=1) ** 2
    return patches.cut(np.where(chosen, 0.02, -0.02), free, costs=costs)


def _with_pockets_closed(patches: Patches, chosen: np.ndarray, line: KDTree) -> np.ndarray:
    """What a line cuts off, of the choice or of the rest, changes sides, however deep it is."""
    step_mm = np.median(np.linalg.norm(np.subtract(*patches.centres[patches.links[::50].T]), axis=1))
    wall = np.isfinite(line.query(patches.centres, distance_upper_bound=max(PEN_MM, 1.5 * float(step_mm)))[0])
    island = patches.islands(np.where(wall, 2, chosen))
    is_small = np.bincount(island, patches.areas) < patches.areas @ chosen / 2
    is_beside = np.bincount(island, patches.grown(wall) & ~wall) > 0
    return chosen ^ (is_small & is_beside)[island]
