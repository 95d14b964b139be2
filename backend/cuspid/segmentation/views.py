"""Depth maps of a scan, from any direction. They do not depend on its winding, welding or resolution."""

from dataclasses import dataclass

import numpy as np

from cuspid.geometry.raster import Canvas
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

PIXEL_MM = 0.4
GRAIN, MOST_PIXELS = 16, 272  # a side is a multiple of the network's coarsest cell


@dataclass(frozen=True, eq=False)
class View:
    axes: np.ndarray  # (3, 3) rows: along a row of pixels, along a column, and toward the eye
    corner: np.ndarray  # (3,) the first pixel's place, in those axes
    depth: np.ndarray  # (H, W) millimetres toward the eye; -inf where there is nothing
    faces: np.ndarray  # (H, W) the triangle seen, or -1

    @classmethod
    def of(cls, mesh: Mesh, axes: np.ndarray, framed: np.ndarray, border_mm: float = 2.0) -> "View":
        """The smallest view along `axes` that holds the points `framed` (N, 3), or their middle if none can."""
        turned = framed @ axes.T
        low, high = turned.min(0) - border_mm, turned.max(0) + border_mm
        sides = np.minimum(GRAIN * np.ceil((high - low)[:2] / PIXEL_MM / GRAIN), MOST_PIXELS).astype(int)
        corner = (low + high) / 2 - np.append(sides * PIXEL_MM / 2, 0)
        canvas = Canvas.blank(sides[1], sides[0]).draw(_in_pixels(mesh.vertices, axes, corner), mesh.faces)
        return cls(axes, corner, canvas.depth, canvas.faces)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """The column, row and depth (N, 3) of points (N, 3)."""
        return _in_pixels(points, self.axes, self.corner)

    def points(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Where these pixels lie (N, 3) on the scan."""
        return (
            np.column_stack([PIXEL_MM * columns, PIXEL_MM * rows, self.depth[rows, columns]]) + self.corner
        ) @ self.axes


def looking_from(up: np.ndarray, tilt_deg: float = 0.0, bearing_deg: float = 0.0, roll_deg: float = 0.0) -> np.ndarray:
    """A view's axes, with the eye tilted from the direction `up` toward a bearing about it."""
    across = np.cross(np.eye(3)[np.abs(up).argmin()], up)
    across /= np.linalg.norm(across)
    bearing, tilt, roll = rigid.rotation_of(np.radians([(0, 0, bearing_deg), (tilt_deg, 0, 0), (0, 0, roll_deg)]))
    return (bearing @ tilt @ roll).T @ np.array([across, np.cross(up, across), up])


def _in_pixels(points: np.ndarray, axes: np.ndarray, corner: np.ndarray) -> np.ndarray:
    scale = np.array([1 / PIXEL_MM, 1 / PIXEL_MM, 1])
    return points @ (axes.T * scale) - corner * scale
