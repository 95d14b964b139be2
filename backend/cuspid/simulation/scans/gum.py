"""A random gum through given gum lines, as a sheet over the bench."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

from cuspid.segmentation.training import smooth_noise
from cuspid_shared.mesh import Mesh

CELL_MM, CELLS = 0.5, 192
PLACES = CELL_MM * (np.mgrid[:CELLS, :CELLS].astype(np.float32) - CELLS / 2)  # x and y


@dataclass(frozen=True, eq=False)
class Sheet:
    heights: np.ndarray  # (CELLS, CELLS)
    lean: np.ndarray  # (2, CELLS, CELLS) how far each point is moved sideways, which makes undercuts
    scanned: np.ndarray  # (CELLS, CELLS)

    def height_at(self, points: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(self.heights, _cells(points).T, order=1, mode="nearest")

    def mesh(self) -> Mesh:
        index = np.arange(CELLS**2, dtype=np.int32).reshape(CELLS, CELLS)
        a, b, c, d = (
            part[self.scanned[:-1, :-1]] for part in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:])
        )
        vertices = np.dstack([*(PLACES + self.lean), self.heights]).reshape(-1, 3)
        return Mesh(vertices, np.column_stack([a, b, c, a, c, d]).reshape(-1, 3))


def gum_through(rings: np.ndarray, has_tooth: np.ndarray, random: np.random.Generator) -> Sheet:
    """`rings` (T, N, 3) lie in the order of the arch. Where there is no tooth, the gum rounds into a ridge or a pad."""
    between = random.uniform

    def noise(mm: float) -> np.ndarray:
        return smooth_noise(random, (CELLS, CELLS), mm / CELL_MM)

    sockets, bare = _filled(list(rings)), _filled(list(rings[~has_tooth]))
    ridge = ndimage.gaussian_filter(sockets, between(0.4, 3)) > 0.42
    away = CELL_MM * ndimage.distance_transform_edt(~ridge).astype(np.float32)
    middles = rings.mean(1)
    inner = ndimage.gaussian_filter(_filled([middles[ConvexHull(middles[:, :2], qhull_options="QJ").vertices]]), 3)
    line = _carried_outward(rings.reshape(-1, 3), away)
    line += ndimage.gaussian_filter(bare, between(2, 4)) * (between(-2.5, 2) + 0.7 * noise(6))

    def fall(shelf_mm: float, gentle: float, steep: float) -> np.ndarray:
        shelf = shelf_mm * (1 + 0.5 * noise(14)).clip(min=0) - 0.3
        return gentle * away + steep * (1 + 0.3 * noise(20)).clip(min=0.2) * np.logaddexp(0, 3 * (away - shelf)) / 3

    drop = inner * fall(*between(0, [3, 1, 2.5])) + (1 - inner) * fall(between(0, 1.5) ** 2, *between(0, [1.5, 5]))
    bumps = between(0, 0.22) * noise(1.5) + between(0, 0.5) * noise(3) + between(0, 1) * noise(7)
    bumps += inner * between(0, 1) * np.exp(-np.square(2 * noise(4))) * (noise(20) > 0)  # rugae
    bumps += between(0, 3.5) * (noise(7) - 1.3).clip(0, 1) * (random.random() < 0.4)  # tori, and bubbles in plaster
    groove = between(-0.3, 0.5) * np.exp(-np.square(away / 0.5)) * (1 - bare)
    heights = line - drop - groove + (away / 2.5 + 0.15).clip(max=1) * bumps

    is_cast = random.random() < 0.35
    floor = (
        np.median(rings[..., 2])
        - between(3, 17)
        + (random.random() < 0.6) * (between(0, 2) * noise(12) + between(0, 0.4) * noise(3))
    )
    if random.random() < 0.3:  # the cheek, the tongue or a cast's rim rises again
        floor += (between(0, 1.5) * (away - between(4, 9))).clip(0, between(2, 12)) * (1 + 0.4 * noise(15))
    heights = np.logaddexp(heights, floor)

    if is_cast:
        outline = (
            middles.mean(0) + between(1.25, 1.8) * (middles - middles.mean(0)) + random.normal(0, 1.5, middles.shape)
        )
        scanned = (_filled([outline[ConvexHull(outline[:, :2], qhull_options="QJ").vertices]]) > 0) | (away < 2)
    else:
        reach = inner * between(1.5, 22) + (1 - inner) * between(1, 7)
        scanned = away <= (reach * (1 + between(0, 0.35) * noise(6) + between(0, 0.15) * noise(2))).clip(min=0.5)
    scanned &= (noise(3) < between(1.8, 5)) | ridge  # holes
    outward = np.array(np.gradient(ndimage.gaussian_filter(away, 4), CELL_MM))
    lean = -outward * (line - heights).clip(0, 10) * (between(0, 0.35) * (1 + noise(25))).clip(min=0) * (1 - inner)
    return Sheet(heights, lean * (away / 2).clip(max=1), scanned)


def _carried_outward(points: np.ndarray, away: np.ndarray) -> np.ndarray:
    """The height of the nearest of `points`, smoothed more the further `away` it is."""
    known = np.full((CELLS, CELLS), np.nan, np.float32)
    known[tuple(_cells(points).round().clip(0, CELLS - 1).astype(int).T)] = points[:, 2]
    nearest = known[tuple(ndimage.distance_transform_edt(np.isnan(known), return_distances=False, return_indices=True))]
    near, far = ndimage.gaussian_filter(nearest, 1.0), ndimage.uniform_filter(ndimage.uniform_filter(nearest, 11), 11)
    return near + (far - near) * (away / 2.5).clip(max=1)


def _filled(outlines: list[np.ndarray]) -> np.ndarray:
    pen = ImageDraw.Draw(image := Image.new("F", (CELLS, CELLS)))
    for outline in outlines:
        pen.polygon(_cells(outline)[:, ::-1].round().ravel().tolist(), fill=1)
    return np.asarray(image)


def _cells(points: np.ndarray) -> np.ndarray:
    return points[:, :2] / CELL_MM + CELLS / 2
