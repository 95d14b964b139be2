"""A scanned gum, kept as its relief over the generated one, so that it follows the teeth in the same way."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from .field import SHORTEST_MM, Collars
from .necks import first_hits
from .rays import Rays

HIGHEST_MM = 6.0  # farther out is the cheek, or the other side of the palate
DEEPEST_MM = 3.0  # farther in is a socket


class Relief:
    """How far the scan (on the bench) stands out from the generated gum of stage 0, along each ray."""

    def __init__(self, scan: Mesh, rays: Rays, lengths: np.ndarray, collars: Collars) -> None:
        self.rays, self.starts = rays, np.linalg.inv(collars.to_tooth)
        points, directions = self._points(lengths), rays.directions.reshape(-1, 3)
        out, back = first_hits(scan, np.vstack([points, points]), np.vstack([directions, -directions])).reshape(2, -1)
        heights = np.where(out < HIGHEST_MM, out, -back)

        # Under a crown the generated gum stays, because it is sure to hold the tooth.
        local = rigid.move(collars.to_tooth, points)
        inner = np.linalg.norm(local[..., :2], axis=-1) < 0.8 * collars.radius.min(axis=1)[:, None]
        covered = (inner & (local[..., 2] > collars.height.min(axis=1)[:, None] - 1)).any(axis=0)
        known = (covered | (heights > -DEEPEST_MM)).reshape(lengths.shape)
        self.heights = _filled(np.where(covered, 0, heights).reshape(lengths.shape), known).ravel()
        self.tree = KDTree(points)

    def laid_on(self, lengths: np.ndarray, collars: Collars, fullness: np.ndarray) -> np.ndarray:
        """`lengths` (columns, rows) of any stage, with the relief that the nearest teeth have carried there."""
        points = self._points(lengths)
        local = rigid.move(collars.to_tooth, points)
        weights = (fullness[:, None] + 1e-9) / ((local[..., :2] ** 2).sum(axis=-1) + 4) ** 3
        at_start = np.einsum("tn,tnk->nk", weights / weights.sum(axis=0), rigid.move(self.starts, local))
        distances, nearest = self.tree.query(at_start, k=4)
        heights = np.average(self.heights[nearest], weights=1 / (distances**2 + 1e-3), axis=1)
        return (lengths + heights.reshape(lengths.shape)).clip(min=SHORTEST_MM)

    def _points(self, lengths: np.ndarray) -> np.ndarray:
        return (self.rays.origins + self.rays.directions * lengths[..., None]).reshape(-1, 3)


def _filled(heights: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known heights, spread smoothly over the rest of the grid."""
    filled = np.zeros(heights.shape)
    for blur in np.geomspace(12, 0.5, 24):
        filled = gaussian_filter(np.where(known, heights, filled), (blur, blur / 2), mode=("wrap", "nearest"))
    return filled
