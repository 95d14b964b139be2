"""Where the gum meets a tooth: a scalloped line just above the crown's rim."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from cuspid.anatomy.mean_crowns import mean_crown, template_of
from cuspid.geometry.queries import first_hits
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh

from .root import Root, deepest_crown_mm

SECTORS = 48
ANGLES = np.arange(SECTORS) * 2 * np.pi / SECTORS
AROUND = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
STEP_MM = 0.2
COVER_MM = 0.3  # of the rim, so that no gap shows under it
FAR_MM = 15.0
GUM_RISE_MM = 0.5  # past the margin's highest point, under the crown


@dataclass(frozen=True, eq=False)
class Margin:
    """The gum's margin in the tooth's frame: a `height` and a `radius` (SECTORS,) at each of ANGLES about z."""

    height: np.ndarray
    radius: np.ndarray
    root_mm: float  # how far the mesh goes on under the margin

    @property
    def points(self) -> np.ndarray:
        return np.column_stack([AROUND * self.radius[:, None], self.height])


def margin_of(tooth: int, mesh: Mesh, root: Root | None = None) -> Margin:
    """`mesh` lies in the tooth's frame. It is closed, or several closed bodies that overlap."""
    bottom, top = mesh.vertices[:, 2].min(), mesh.vertices[:, 2].max()
    levels = np.arange(deepest_crown_mm(tooth) - STEP_MM, top, STEP_MM)
    radii = _radii(mesh, levels)
    if root:  # a root has no rim, so the mean crown's stands in
        rim = _rim(_radii(Mesh(mean_crown(tooth).points, template_of(tooth)[0].faces), levels), levels) - 2 * COVER_MM
    else:
        rim = _rim(radii, levels)

    # Between the lowest points on the cheek and tongue sides, the margin climbs to a papilla.
    cheek, tongue = (np.median(rim[side * AROUND[:, 1] > 0.96]) for side in (1, -1))
    zenith = (cheek + tongue) / 2 + (cheek - tongue) / 2 * AROUND[:, 1]
    papilla = (top - (cheek + tongue) / 2) * (0.42 if fdi.is_front(tooth) else 0.3)
    least = zenith + papilla * (1 - np.abs(AROUND[:, 1]))
    most = zenith + papilla * AROUND[:, 0] ** 2 + 0.5
    height = _smooth(maximum_filter1d(rim, 3, mode="wrap").clip(least, most)) + COVER_MM
    radius = [np.interp(level + STEP_MM, levels, sector) for level, sector in zip(height, radii, strict=True)]
    return Margin(height, _smooth(np.maximum(radius, 0.6 * radii.max(axis=1))), float(height.min() - bottom))


def is_shallow(tooth: int, mesh: Mesh, margin: Margin) -> bool:
    """Whether the biting surface dips to the gum's level, as on a tooth that has barely erupted or is worn down."""
    shares = np.linspace(0, 0.25 if fdi.is_front(tooth) else 0.6, 5)
    starts = (shares[:, None, None] * margin.points * (1, 1, 0) + (0, 0, FAR_MM)).reshape(-1, 3)
    heights = FAR_MM - first_hits(mesh, starts, np.tile([0, 0, -1.0], (len(starts), 1)))
    return bool(heights.min() < margin.height.max() + GUM_RISE_MM)


def _rim(radii: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Going up, the base widens fast and the wall hardly at all: the rim is where the one gives way to the other."""
    widening = np.diff(radii, axis=1, append=0) / STEP_MM
    wall = (widening < 0.9) & (radii > 0.6 * radii.max(axis=1, keepdims=True))
    return levels[wall.argmax(axis=1)]


def _radii(mesh: Mesh, levels: np.ndarray) -> np.ndarray:
    """How far the surface lies from the long axis (SECTORS, levels); 0 where the tooth has ended."""
    inward = np.repeat(np.pad(-AROUND, ((0, 0), (0, 1))), len(levels), axis=0)
    starts = -FAR_MM * inward + np.tile(levels, SECTORS)[:, None] * (0, 0, 1)
    return (FAR_MM - first_hits(mesh, starts, inward)).clip(min=0).reshape(SECTORS, -1)


def _smooth(ring: np.ndarray) -> np.ndarray:
    return gaussian_filter1d(ring, 1.5, mode="wrap")
