"""A scanned gum, kept as its relief over the generated one, so that it follows the teeth in the same way."""

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter
from scipy.spatial import KDTree

from cuspid.geometry.queries import first_hits
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from .field import SHORTEST_MM, Collars
from .rays import EDGES, Rays

HIGHEST_MM = 3.5  # farther out is the cheek or the palate
CARRIED_FROM = 1.8  # times the spine's height, the relief goes wholly with the teeth
DEEPEST_MM = 4.5  # farther in is a socket


class Relief:
    """How far the scan (on the bench) stands out from the generated gum of stage 0, along each ray."""

    def __init__(self, scan: Mesh, rays: Rays, lengths: np.ndarray, collars: Collars) -> None:
        self.rays, self.starts = rays, np.linalg.inv(collars.to_tooth)
        points, directions = rays.points(lengths).reshape(-1, 3), rays.directions.reshape(-1, 3)
        self.tree = KDTree(points)
        out, back = first_hits(scan, np.vstack([points, points]), np.vstack([directions, -directions])).reshape(2, -1)
        heights = np.where(out < HIGHEST_MM, out, -back).reshape(lengths.shape)
        seen = heights > -np.minimum(DEEPEST_MM, lengths - SHORTEST_MM)

        # Under a crown the generated gum stays, because it is sure to hold the tooth.
        local = rigid.move(collars.to_tooth, points)
        inner = np.linalg.norm(local[..., :2], axis=-1) < 0.8 * collars.radius.min(axis=1)[:, None]
        covered = (inner & (local[..., 2] > collars.height.min(axis=1)[:, None] - 1)).any(axis=0).reshape(seen.shape)
        heights = _filled(np.where(covered, 0, heights), covered | seen, np.zeros(seen.shape))
        self.heights = (_walled(rays, lengths, heights, seen & ~covered) - lengths).ravel()

    def laid_on(self, lengths: np.ndarray, collars: Collars, fullness: np.ndarray) -> np.ndarray:
        """`lengths` (columns, rows) of any stage, with the relief that the nearest teeth have carried there."""
        points = self.rays.points(lengths)
        local = rigid.move(collars.to_tooth, points.reshape(-1, 3))
        weights = (fullness[:, None] + 1e-9) / ((local[..., :2] ** 2).sum(axis=-1) + 4) ** 3
        at_start = np.einsum("tn,tnk->nk", weights / weights.sum(axis=0), rigid.move(self.starts, local))
        # A tooth that tips would swing the base far, and that stands still as bone does.
        carried = (points[..., 2] / self.rays.origins[:, -1:, 2] / CARRIED_FROM).clip(0, 1).reshape(-1, 1) ** 2
        at_start = carried * at_start + (1 - carried) * self.tree.data
        distances, nearest = self.tree.query(at_start, k=4)
        heights = np.average(self.heights[nearest], weights=1 / (distances**2 + 1e-3), axis=1)
        return (lengths + heights.reshape(lengths.shape)).clip(min=SHORTEST_MM)


def _walled(rays: Rays, lengths: np.ndarray, heights: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The scan's lengths, with a smooth wall from its ragged edge straight down to the base."""
    level = rays.level.clip(min=0.1)
    widths = (lengths + heights) * level
    under = ~np.logical_or.accumulate(seen, axis=1) & seen.any(axis=1, keepdims=True) & (level > 0.4)
    walled = _filled(widths, minimum_filter(~under, (5, 3), mode=EDGES), widths)
    near_edge = (5 * gaussian_filter(under.astype(float), (3, 1.5), mode=EDGES)).clip(max=1)
    return (walled + near_edge * (gaussian_filter(walled, (4, 1.6), mode=EDGES) - walled)) / level


def _filled(values: np.ndarray, known: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The known values, spread smoothly over the rest of the grid."""
    for blur in np.geomspace(12, 0.5, 40):
        guess = gaussian_filter(np.where(known, values, guess), (blur, blur / 2), mode=EDGES)
    return guess
